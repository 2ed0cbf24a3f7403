"""Keeps the number of a home's format, in `memory/VERSION`. docs/formats.md tells what each has added.

A format only adds fields, so an older home needs no rewriting. Its number rises before the first new line
is written, and from then on an older release refuses the home instead of misreading it.
"""

import fcntl
import os
from pathlib import Path

from boxmaker.bxcore import durable
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol.wire import LONGEST_CAUSE
from boxmaker.bxcore.text import read_text

CURRENT = 3
VERSION_FILE = f"{CURRENT}\n".encode()


def is_known(written: str) -> bool:
    return written.strip() in map(str, range(1, CURRENT + 1))


class Upgrade:
    """Each writer of a log has one, and calls `ensure` before it appends."""

    def __init__(self, version: Path) -> None:
        self._version = version
        self._is_due = version.exists() and read_text(version).strip() != str(CURRENT)

    def ensure(self) -> None:
        if self._is_due:
            lock = os.open(self._version.parent, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)  # the memory worker and the sync worker may both be here
                durable.replace(self._version, VERSION_FILE)
            finally:
                os.close(lock)
            self._is_due = False


def explain_bad_line(error: Exception, pointer: str) -> str:
    """Says why a line cannot be read. One with an unknown field is most likely sound, and no damage."""
    cause = str(error)[:LONGEST_CAUSE]
    if "unknown field" in cause or cause.endswith("`$.type`"):
        return f"{cause}; a newer memoryd may have written it, so keep it{runbook('format-too-new')}"
    return cause + pointer
