"""Starts the service for a host that finds none, or finds an older release."""

import fcntl
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import address, durable
from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.link.connection import PATIENCE_SECONDS, Link, Outdated
from boxmaker.bxctl.link.outbox import Outbox

START_SECONDS, STOP_SECONDS = 10.0, 60
POLL_SECONDS = 0.02
LONGEST_LOG = 1 << 20  # bytes; a longer one is emptied at the next start


def ask_or_start(outbox: Outbox, request: Json) -> Json:
    """Ask a service that is started if need be. Whatever goes wrong comes back as a failed reply."""
    try:
        try:
            return outbox.send(request)
        except (FileNotFoundError, ConnectionError):  # it is gone or old, or its worker is restarting
            ensure_service(outbox.link)
            return outbox.send(request)
    except (Failure, Outdated) as error:
        cause = error.text if isinstance(error, Failure) else explain(error)
    except OSError as error:
        where = " on its machine" if outbox.link.remote else ""
        cause = f"memoryd did not answer ({explain(error)}); check with `bxctl status`{where}"
    return {"ok": False, "text": cause}


def ensure_service(link: Link) -> bool:
    """Has a service of this release listen, and says whether this call started it."""
    if link.remote or (state := _state_of(link)) == "running":
        return False
    if link.foreign:
        raise Failure(Code.NOT_RUNNING, f"memoryd is {state} on {link.socket}; its owner must start it anew")
    from boxmaker.bxctl.link.units import LaunchdUnit, unit_for

    durable.make_folder(link.state)
    lock, unit = os.open(link.state, os.O_RDONLY), unit_for(link.home)
    try:
        # A host starts its hook and its MCP server together: one launches, and the other finds it done.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (state := _state_of(link)) == "running":
            return False
        if unit and unit.is_roots:
            verb = "restart" if state == "out of date" else "start"
            raise Failure(Code.NOT_RUNNING, f"memoryd is {state}; run `{unit.command(verb)}`")
        if state == "out of date":
            stop_service(link.home.socket("admin"))
        # A service of our own would hold the home against the unit.
        if not (unit and unit.start(START_SECONDS)):
            _launch(link)
        elif isinstance(unit, LaunchdUnit):
            _wait_for_start(link, unit.log)
        return True
    finally:
        os.close(lock)


def stop_service(admin_socket: Path) -> bool:
    """Ends the service, whatever its release, and says whether one was running."""
    import signal

    from boxmaker.bxcore.client.blocking import Client
    from boxmaker.bxcore.process.lock import lock_home

    if not is_listening(admin_socket):
        return False
    with Client(socket=admin_socket) as client:
        status = client.request({"op": "status"}).data
    os.kill(status["pid"], signal.SIGTERM)
    # By the lock and not the pid, which stays in use until the host that started it has reaped it.
    deadline = time.monotonic() + STOP_SECONDS
    while time.monotonic() < deadline:
        with suppress(Failure):
            os.close(lock_home(Home(status["home"])))
            return True
    raise Failure(Code.FAILED, f"memoryd has not ended after {STOP_SECONDS} seconds; its log may say why")


def _state_of(link: Link) -> str:
    try:
        Link(link.home.root, link.socket).ask({"op": "block"})
    except Outdated:
        return "out of date"
    except (FileNotFoundError, ConnectionRefusedError):
        return "not running"
    except (TimeoutError, ConnectionError):
        pass  # it is busy, or its worker is restarting
    return "running"


def _launch(link: Link) -> None:
    import subprocess

    from boxmaker.bxcore.process.offline import python_command

    log_path = link.home.run / "memoryd.log"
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
    # Any other failure may be a lost race for the home, whose winner will soon listen.
    _wait_for_start(link, log_path, lambda: service.poll() == os.EX_CONFIG)


def _wait_for_start(link: Link, log: Path, has_failed: Callable[[], bool] = lambda: False) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not is_listening(link.socket):
        if has_failed() or time.monotonic() > deadline:
            raise Failure(Code.NOT_RUNNING, f"memoryd did not start: {_last_words(log)} (its log is {log})")
        time.sleep(POLL_SECONDS)


def _last_words(log: Path) -> str:
    with suppress(OSError, IndexError):
        if time.time() - log.stat().st_mtime < 2 * START_SECONDS:  # and not those of an earlier run
            return log.read_text(errors="replace").strip().splitlines()[-1].removeprefix("memoryd: ")
    return "it is still starting"


def is_listening(socket: Path) -> bool:
    try:
        address.connect(socket, PATIENCE_SECONDS).close()
    except (FileNotFoundError, ConnectionRefusedError):
        return False
    return True
