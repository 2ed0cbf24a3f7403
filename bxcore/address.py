"""Reaches Unix sockets at addresses of any length. It keeps to the standard library, for the hooks."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_ADDRESS = 103  # bytes; macOS allows the fewest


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
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        with short_address(path) as address:
            connection.connect(address)
    except BaseException:
        connection.close()
        raise
    return connection
