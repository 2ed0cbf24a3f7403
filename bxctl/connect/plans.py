"""Describes what `bxctl connect` means to do to a host's files, before any is touched."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from boxmaker.bxcore import durable


@dataclass
class Change:
    path: Path
    content: bytes | None  # None deletes the file
    lines: list[str]  # for the owner; never a diff, whose context could show a key

    def is_needed(self) -> bool:
        return self.content != (self.path.read_bytes() if self.path.is_file() else None)

    def apply(self) -> None:
        if self.content is None:
            durable.remove(self.path)
        else:
            durable.make_folder(self.path.parent)
            durable.replace(self.path, self.content)


@dataclass
class RivalMemory:
    """This is a host's built-in memory that is still on. With `replace`, a plan turns it off."""

    warning: str
    remedy: str  # in words, starting with a verb
    command: str  # which carries that out
    paths: list[Path]  # to import first


@dataclass
class ConnectionPlan:
    changes: list[Change] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    rival: RivalMemory | None = None


def bxctl_path() -> str:
    """Returns this program, by a path that needs none of the host's environment."""
    started_as = Path(os.path.abspath(sys.argv[0]))
    return str(started_as if started_as.name == "bxctl" else Path(sys.executable).with_name("bxctl"))
