"""Writes the service's log. A line never holds a stored text, a query or a key."""

import os
from contextlib import suppress

from boxmaker.bxcore.text import one_line

STANDARD_ERROR = 2


def runbook(anchor: str) -> str:
    """Ends a message about a fail-closed state. A test checks that the runbook has `anchor`."""
    return f"; see docs/runbook.md#{anchor}"


def log(message: str) -> None:
    # One write, so that lines of several processes do not mix. A closed or full log must not stop memory.
    with suppress(OSError):
        os.write(STANDARD_ERROR, f"memoryd: {one_line(message)}\n".encode())


def log_bug(error: BaseException) -> None:
    """Says what was raised and where. The exception's own message could quote a stored text."""
    error = first_of(error)
    place, frame = "", error.__traceback__
    while frame:
        place = f" at {os.path.basename(frame.tb_frame.f_code.co_filename)}:{frame.tb_lineno}"
        frame = frame.tb_next
    log(f"internal error: {type(error).__name__}{place}{runbook('internal-error')}")


def first_of(error: BaseException) -> BaseException:
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
