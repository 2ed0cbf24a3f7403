"""Lets only one service run on a home."""

import fcntl
import os
import time
from contextlib import suppress

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import runbook

# The workers of a supervisor that was just killed hold the lock for a moment longer.
PATIENCE_SECONDS = 1.0
POLL_SECONDS = 0.02


def lock_home(home: Home) -> int:
    """Returns a descriptor that holds the lock, for as long as this process or any worker keeps it open."""
    durable.make_folder(home.root)
    descriptor = os.open(home.root, os.O_RDONLY | os.O_DIRECTORY)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        time.sleep(POLL_SECONDS)
    os.close(descriptor)
    raise Failure(
        Code.BUSY, f"another memoryd is already running on {home.root}; `bxctl service stop` ends it"
    )


def check_lock(home: Home, descriptor: int) -> None:
    """Fails if another folder has taken the locked one's place, since a second service may use that."""
    with suppress(OSError):
        if os.path.samestat(os.fstat(descriptor), os.stat(home.root)):
            return
    cause = f"{home.root} was moved or replaced while memoryd ran; start memoryd again"
    raise Failure(Code.FAILED, cause + runbook("log-changed"))
