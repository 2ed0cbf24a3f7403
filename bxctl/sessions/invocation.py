"""Finds how a host was started, since most do not tell a hook whether a person is there."""

import os
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import system

MOST_ANCESTORS = 3  # a shell or two may stand between a host and its hook


def options_of(program: str) -> set[str] | None:
    """Gives the arguments of the nearest process above this one that runs `program`, without `=VALUE`."""
    process = os.getppid()
    with suppress(OSError, ValueError):
        for _ in range(MOST_ANCESTORS):
            process, words = system.parent_and_command(process)
            for at, word in enumerate(words):
                if Path(word).stem == program:
                    return {option.partition("=")[0] for option in words[at + 1 :]}
                if at and not word.startswith("-"):  # past an interpreter's script
                    break
    return None


def has_option(program: str, *options: str) -> bool:
    return not (options_of(program) or set()).isdisjoint(options)


def has_screen() -> bool:
    """Tells whether a program is taking single keys from this terminal, as a host's own interface does."""
    import termios

    with suppress(OSError, termios.error), open("/dev/tty", "rb", buffering=0) as terminal:
        return not termios.tcgetattr(terminal)[3] & termios.ICANON
    return False
