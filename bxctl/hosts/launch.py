"""Starting the service for a host that finds none."""

from __future__ import annotations

import fcntl
import os
import time

from boxmaker.bxcore import address, durable
from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.outbox import Outbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

START_SECONDS = 10.0
POLL_SECONDS = 0.02
LOG_NAME = "memoryd.log"
LONGEST_LOG = 1 << 20  # bytes; a longer one is emptied at the next start


def insist(outbox: Outbox, request: Json) -> Json:
    """Ask a service that is started if need be. Whatever goes wrong comes back as a failed reply."""
    try:
        try:
            return outbox.send(request)
        except (FileNotFoundError, ConnectionError):  # the service is gone, or its worker is restarting
            ensure_service(outbox.link)
            return outbox.send(request)
    except Failure as failure:
        return {"ok": False, "text": failure.text}
    except OSError as error:
        where = " on its machine" if outbox.link.remote else ""
        text = f"memoryd did not answer ({explain(error)}); check with `bxctl status`{where}"
        return {"ok": False, "text": text}


def ensure_service(link: Link) -> bool:
    """Have a service listening, and say whether this call started it."""
    if link.remote or _is_listening(link):
        return False
    if link.foreign:
        raise Failure(Code.NOT_RUNNING, f"memoryd is not running on {link.socket}; its owner must start it")
    deadline = time.monotonic() + START_SECONDS
    durable.make_folder(link.state)
    lock = os.open(link.state, os.O_RDONLY)
    try:
        # A host starts its hook and its MCP server together: one launches, and the other finds it done.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_listening(link):
            return False
        from boxmaker.bxctl.units import unit_for

        # A service of our own would hold the home against the unit.
        unit = unit_for(link.home)
        if not (unit and unit.start(START_SECONDS)):
            _launch(link, deadline)
        return True
    finally:
        os.close(lock)


def _launch(link: Link, deadline: float) -> None:
    import subprocess

    from boxmaker.bxcore.process.offline import python_command

    log_path = link.home.run / LOG_NAME
    config = link.home.last_config()
    options = ["--home", str(link.home.root), *(["--config", str(config)] if config else [])]
    with open(log_path, "ab", opener=lambda path, flags: os.open(path, flags, durable.FILE_MODE)) as log:
        if log.tell() > LONGEST_LOG:
            log.truncate(0)
        service = subprocess.Popen(
            [*python_command("boxmaker.supervisor"), *options],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            # A host that runs under systemd must not lend the service its own line to the manager.
            env={k: v for k, v in os.environ.items() if not k.startswith(("NOTIFY_SOCKET", "WATCHDOG_"))},
            start_new_session=True,
        )
    while not _is_listening(link):
        # Any other failure may be a lost race for the home, whose winner will soon listen.
        if service.poll() == os.EX_CONFIG or time.monotonic() > deadline:
            said = _last_line(log_path.read_bytes()) if service.returncode else "it is still starting"
            raise Failure(Code.NOT_RUNNING, f"memoryd did not start: {said} (its log is {log_path})")
        time.sleep(POLL_SECONDS)


def _last_line(log: bytes) -> str:
    return log.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("memoryd: ")


def _is_listening(link: Link) -> bool:
    try:
        address.connect(link.socket, link.patience).close()
    except (FileNotFoundError, ConnectionRefusedError):
        return False
    return True
