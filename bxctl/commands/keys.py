"""Takes one key as one answer."""

import os
import select
import sys
import termios
import tty

QUIET_SECONDS = 0.4
END_OF_INPUT = (b"", b"\x04")


def read_key() -> str:
    """Reads the next key, or from a pipe the first letter of the next line, or "" at the end."""
    if not sys.stdin.isatty():
        line = sys.stdin.readline()
        return line.strip()[:1].lower() or line
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal)  # which also drops what was typed ahead
        key = os.read(terminal, 1)
        # Somebody who types "accept" must not promote and trust the next two items with its p and its t.
        while select.select([terminal], [], [], QUIET_SECONDS)[0] and os.read(terminal, 1024):
            pass
    except KeyboardInterrupt:
        return ""
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
    return "" if key in END_OF_INPUT else key.decode(errors="replace").lower()
