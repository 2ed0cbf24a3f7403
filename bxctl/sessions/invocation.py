"""Finds how a host was started, since most do not tell a hook whether a person is there."""

import os
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import system

MOST_ANCESTORS = 3  # a shell or two may stand between a host and its hook


def options_of(program: str) -> set[str]:
    """Gives `program` and its arguments, without `=VALUE`, if a process just above this one runs it."""
    process = os.getppid()
    with suppress(OSError, ValueError):
        for _ in range(MOST_ANCESTORS):
            process, words = system.parent_and_command(process)
            for at, word in enumerate(words):
                if Path(word).stem == program:
                    return {program, *(option.partition("=")[0] for option in words[at + 1 :])}
                if at and not word.startswith("-"):  # past an interpreter's script
                    break
    return set()


def is_unattended(program: str, *for_editors: str) -> bool:
    """Tells whether a host was given its prompt by `-p`, or has neither an editor nor a screen."""
    import termios

    options = options_of(program)
    if not options or options.intersection(for_editors):
        return False
    with suppress(OSError, termios.error), open("/dev/tty", "rb", buffering=0) as terminal:
        # A host's own interface takes single keys.
        return bool(options & {"-p", "--prompt"} or termios.tcgetattr(terminal)[3] & termios.ICANON)
    return True
