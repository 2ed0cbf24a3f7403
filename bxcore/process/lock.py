"""One service a home."""

import fcntl
import os
import time

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home

# The workers of a supervisor that was just killed hold the lock for a moment longer.
PATIENCE_SECONDS = 1.0
POLL_SECONDS = 0.02


def lock_home(home: Home) -> int:
    """A descriptor that holds the lock, for as long as this process or any worker keeps it open."""
    durable.make_folder(home.root)
    descriptor = os.open(home.root, os.O_RDONLY | os.O_DIRECTORY)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(POLL_SECONDS)
        else:
            return descriptor
    os.close(descriptor)
    raise Failure(
        Code.BUSY, f"another memoryd is already running on {home.root}; `bxctl service stop` ends it"
    )
