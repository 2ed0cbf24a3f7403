"""Reaches Unix sockets at addresses of any length. It keeps to the standard library, for the hooks."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from boxmaker.bxcore import system

LONGEST_ADDRESS = 103  # bytes; macOS allows the fewest
RETRY_SECONDS = 0.02


@contextmanager
def short_address(path: str | os.PathLike[str]) -> Iterator[str]:
    """Returns an address for `path` that fits a socket call, valid inside the block."""
    if len(os.fsencode(path)) <= LONGEST_ADDRESS:
        yield os.fspath(path)
        return
    import tempfile

    folder, name = os.path.split(os.path.abspath(path))
    # Not $TMPDIR, which may be as long as the home. Changing directory would disturb other threads.
    with tempfile.TemporaryDirectory(prefix="bx", dir="/tmp") as detour:
        os.symlink(folder, f"{detour}/d")
        yield f"{detour}/d/{name}"


def connect(path: str | os.PathLike[str], timeout: float | None) -> socket.socket:
    """Connects to a socket. ConnectionRefusedError means that nothing listens, and not that it is busy."""
    deadline = time.monotonic() + system.refusal_seconds()
    while time.monotonic() < deadline:
        with suppress(ConnectionRefusedError):
            return _connect_once(path, timeout)
        time.sleep(RETRY_SECONDS)
    return _connect_once(path, timeout)


def _connect_once(path: str | os.PathLike[str], timeout: float | None) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        with short_address(path) as address:
            connection.connect(address)
    except BaseException:
        connection.close()
        raise
    return connection
