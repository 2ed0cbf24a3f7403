"""Binds the three listening sockets. The supervisor holds them, so they outlast any worker."""

import grp
import os
import socket
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import address, durable
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log
from boxmaker.bxcore.settings import SocketSettings

NAMES = ("agent", "admin", "workers")
GROUP_SOCKET_MODE = 0o660
GROUP_FOLDER_MODE = 0o710
BACKLOG = 4096


class Listeners:
    """These are made unbound, so that workers can inherit them before anything exists under the home."""

    def __init__(self, home: Home, settings: SocketSettings) -> None:
        self.sockets = {name: socket.socket(socket.AF_UNIX) for name in NAMES}
        self._home = home
        self._paths = {name: home.socket(name) for name in NAMES}
        self._made: dict[Path, os.stat_result] = {}
        self._group = _group_id(settings.agent_group) if settings.agent_group else None
        if agent := settings.agent_path:
            self._paths["agent"] = Path(agent)
            # Outside the home the lock proves nothing: another home's service may be listening there.
            with suppress(OSError), address.connect(agent, timeout=1):
                raise Misconfigured(f"`sockets.agent_path`: another service is listening on {agent}")
        elif settings.agent_group:
            log("`sockets.agent_group` cannot reach a socket inside the home; set `sockets.agent_path` too")
        if len({_place(path) for path in self._paths.values()}) < len(NAMES):
            raise Misconfigured("`sockets.agent_path` names another of the service's own sockets")
        for path in self._paths.values():
            if path.exists() and not path.is_socket():
                raise Misconfigured(f"{path} is in the way and is not a socket; move it elsewhere")

    def bind(self) -> None:
        durable.make_folder(self._home.run)
        agent, usual = self._paths["agent"], self._home.socket("agent")
        for folder in reversed(agent.parents):
            if not folder.is_dir():
                durable.make_folder(folder)
                self._open_to_group(folder, GROUP_FOLDER_MODE)
        for name, path in self._paths.items():
            path.unlink(missing_ok=True)  # left by a dead service: we hold the home's lock
            with address.short_address(path) as short:
                self.sockets[name].bind(short)
            self._made[path] = path.lstat()
            path.chmod(durable.FILE_MODE)
        self._open_to_group(agent, GROUP_SOCKET_MODE)
        if _place(agent) != _place(usual):
            # Clients that know only the home find the socket without reading the settings.
            usual.unlink(missing_ok=True)
            usual.symlink_to(agent)
            self._made[usual] = usual.lstat()
        for listener in self.sockets.values():
            listener.listen(BACKLOG)

    def close(self) -> None:
        for path, made in self._made.items():
            with suppress(OSError):
                if os.path.samestat(made, path.lstat()):  # and not another service's, in a replaced home
                    path.unlink()
        for listener in self.sockets.values():
            listener.close()

    def _open_to_group(self, path: Path, mode: int) -> None:
        if self._group is not None:
            if path.stat().st_gid != self._group:  # the system unit forbids the call, and needs none
                os.chown(path, -1, self._group)
            path.chmod(mode)


def _place(path: Path) -> Path:
    """Gives one form to all spellings of a path. Its last part may be our own link, so is not followed."""
    return path.parent.resolve() / path.name


def _group_id(name: str) -> int:
    try:
        group = int(name) if name.isdecimal() else grp.getgrnam(name).gr_gid
    except (KeyError, ValueError):
        raise Misconfigured(f"`sockets.agent_group`: there is no group named {name}") from None
    if os.geteuid() != 0 and group not in (os.getegid(), *os.getgroups()):
        raise Misconfigured(f"`sockets.agent_group`: the service's user must be in the group {name}")
    return group
