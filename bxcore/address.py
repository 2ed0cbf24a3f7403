"""Reaches Unix sockets at addresses of any length. It keeps to the standard library, for the hooks."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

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
    while True:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(timeout)
            with short_address(path) as address:
                connection.connect(address)
            return connection
        except BaseException as error:
            connection.close()
            if not isinstance(error, ConnectionRefusedError) or time.monotonic() >= deadline:
                raise
        time.sleep(RETRY_SECONDS)
