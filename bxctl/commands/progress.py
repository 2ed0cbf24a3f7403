"""Shows that a long command is at work."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxctl.link.admin import fetch

ON_A_TERMINAL, IN_A_LOG = 0.5, 5.0  # seconds between two lines
CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """Tell standard error how far the service is. A quick command says nothing."""
    is_terminal, started, done = sys.stderr.isatty(), time.monotonic(), threading.Event()

    def report() -> None:
        while not done.wait(ON_A_TERMINAL if is_terminal else IN_A_LOG):
            said = doing
            with suppress(Failure):
                said = fetch(Status()).doing or doing
            line = f"{said} ({time.monotonic() - started:.0f} s)"
            print(CLEAR_LINE + line if is_terminal else line + "\n", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        if is_terminal:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
