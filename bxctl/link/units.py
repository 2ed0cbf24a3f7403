"""Finds and starts the systemd unit that is installed for a home."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.text import decode

SYSTEM_TEMPLATE = Path("/etc/systemd/system/memoryd@.service")
SYSTEM_HOMES = Path("/var/lib/boxmaker")


class Unit(NamedTuple):
    name: str  # with `.service`
    system: bool = False

    def command(self, verb: str) -> str:
        """Returns what the owner types to `start` or `restart` it."""
        return f"{'sudo systemctl' if self.system else 'systemctl --user'} {verb} {self.name}"

    def start(self, seconds: float) -> bool:
        """Start it and wait until it serves. False if no systemd runs here that knows it."""
        try:
            if self._show("LoadState", seconds) != "loaded":
                return False
            self._systemctl(seconds, "reset-failed")  # it may have a start limit, and have met it
            if self._systemctl(seconds, "start").returncode == 0:
                return True
            cause = self._show("StatusText", seconds) or "it failed"
        except FileNotFoundError:
            return False
        except subprocess.TimeoutExpired:
            cause = "it is still starting"
        log = f"journalctl --user -u {self.name}"
        raise Failure(Code.NOT_RUNNING, f"{self.name} did not start: {cause} (see `{log}`)")

    def _show(self, name: str, seconds: float) -> str:
        return os.fsdecode(self._systemctl(seconds, "show", f"--property={name}", "--value").stdout).strip()

    def _systemctl(self, seconds: float, *words: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            ["systemctl", "--user", *words, self.name],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            env={"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ},  # a host may pass on little
        )


def user_units() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "systemd", "user").expanduser()


def unit_for(home: Home) -> Unit | None:
    """Returns the unit that runs memoryd on `home`. It only reads files, and asks nothing of systemd."""
    root = os.path.realpath(home.root)
    for path in sorted(user_units().glob("*.service")):
        with suppress(OSError, ValueError):  # another program's unit may be anything
            if (served := _home_served(path)) and os.path.realpath(served) == root:
                return Unit(path.name)
    if home.root.parent == SYSTEM_HOMES and SYSTEM_TEMPLATE.exists():
        return Unit(f"memoryd@{home.root.name}.service", system=True)
    return None


def _home_served(unit: Path) -> str | None:
    *_, command = "", *_commands(unit)  # the last one counts
    user = os.path.expanduser("~")
    command = re.sub(r"%%|\$\$|%h", lambda found: user if found[0] == "%h" else found[0][0], command)
    words = shlex.split(command.replace("--home=", "--home "))
    if not any(os.path.basename(word) == "memoryd" for word in words[:2]):
        return None
    return dict(pairwise(words)).get("--home", f"{user}/.local/share/boxmaker")


def _commands(unit: Path) -> Iterator[str]:
    for path in (unit, *sorted(Path(f"{unit}.d").glob("*.conf"))):
        text = decode(path.read_bytes()).replace("\\\n", " ")
        yield from re.findall(r"(?m)^[ \t]*ExecStart[ \t]*=(.*)", text)
