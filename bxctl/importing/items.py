"""Holds what a source is given, and what it gives back."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from boxmaker.bxcore import Client, text, times
from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.protocol.owner import PutBack
from boxmaker.bxctl.capture import projects
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.trust.policy import Policy

NOTES_SESSION = "import:notes"
OPENING = 1 << 16  # characters by which a file's kind is told


@dataclass
class ImportItem:
    """This is an entry, a note or a turn, as a request for the agent socket."""

    place: str  # FILE:LINE
    request: dict[str, Any]
    cause: str | None = None  # what its session read from outside
    labelled: bool = False  # it comes from an export, and its labels stand
    put_back: PutBack | None = None  # the owner's call that stores it, in place of `request`
    day: str = ""  # that a note gives for itself
    body: str = ""  # of a note, without its headings
    folders: str = ""  # with which its text starts, such as `ana > `
    note: str | None = None  # the id under which it is stored, once it has been taken

    def set_apart(self) -> None:
        """Puts its folders into its key, where nothing else differs: its file may be named alone later."""
        self.request["key"] = (
            self.request["key"].partition(".")[0] + f".{text.digest(self.folders, length=6)}"
        )

    @property
    def is_turn(self) -> bool:
        return bool(self.request["op"] == "turn")

    @property
    def kind(self) -> str:
        return "turn" if self.is_turn else "entry" if self.request["args"]["action"] == "add" else "note"

    @property
    def texts(self) -> list[str]:
        request = self.request
        return [request["user"], request.get("reply") or ""] if self.is_turn else [request["args"]["text"]]


class LeftOut(Struct):
    place: str
    what: str


class SideRequest(NamedTuple):
    """Makes a change that is no item, such as a session's labels. It takes the client, and may remark."""

    run: Callable[[Client], str | None]


class WholeFile(NamedTuple):
    """This follows a file's notes, so that those which it held at an earlier import can be withdrawn."""

    path: Path
    project: str | None
    items: list[ImportItem]

    def request(self) -> dict[str, Any]:
        fields = {"op": "file", "session": notes_session(self.project), "project": self.project}
        is_inside = self.project and self.project == projects.project_of(self.path.parent)
        return fields | {
            "project_aliases": projects.aliases_of(self.path.parent) if is_inside else [],
            "file": projects.file_id(self.path, self.project),
            "notes": [item.note for item in self.items if item.note],
        }


Finding = ImportItem | LeftOut | SideRequest | WholeFile | str  # a text is a remark for the owner
Findings = Iterator[Finding]


@dataclass
class ImportRun:
    """Holds what all the sources of one import share."""

    link: Link
    policy: Policy
    folder: Path | None = None  # of the project that the owner has named
    lenient: bool = False  # a path may hold nothing to import
    kinds: list[str] = field(default_factory=list)  # of the sources met
    faults: list[str] = field(default_factory=list)  # of files that could not be read
    tops: set[Path] = field(default_factory=set)  # the paths that the owner gave
    seen: set[str] = field(default_factory=set)
    prefixes: dict[Path, str] = field(default_factory=dict)  # the folders that say what a file is about
    first_prefix: dict[tuple[str | None, str], str] = field(default_factory=dict)  # by project and key

    def is_new(self, path: Path) -> bool:
        """Is true once for a file, however many paths, links and includes lead to it."""
        is_new = (real := os.path.realpath(path)) not in self.seen
        self.seen.add(real)
        return is_new

    def each(self, read: Callable[[Path, "ImportRun"], Findings], paths: Iterable[Path]) -> Findings:
        """Reads paths one by one, so that a bad one holds up no other."""
        for path in paths:
            try:
                yield from read(path, self)
            except (Failure, OSError) as error:
                yield self.passed_over(path, error)

    def passed_over(self, path: Path, error: Failure | OSError) -> LeftOut:
        """Records a bad file, so that the rest goes on. A barred one is a fault only if it was named."""
        cause = error.text if isinstance(error, Failure) else explain(error)
        is_barred = isinstance(error, Failure) and error.code == Code.NOT_ALLOWED
        self.faults += [cause] if path in self.tops or not is_barred else []
        return LeftOut(str(path), cause)


def notes_session(project: str | None) -> str:
    """Names a session for each project, since a request that names no project takes its session's latest."""
    if not project:
        return NOTES_SESSION
    name = re.sub(r"[^A-Za-z0-9._-]", "", text.short_name(project))[:64]
    return f"{NOTES_SESSION}:{name}-{text.digest(project, length=6)}"


def key_of(kind: str, words: str) -> str:
    # By the words alone, so that a file which was moved, reordered or saved anew adds nothing.
    return f"{kind}-{text.digest(text.comparable(words))}"


def note_item(
    place: str, words: str, project: str | None, when: date | str | None = None, wording: str | None = None
) -> ImportItem:
    """Makes a note's item. `when` is the day that it gives for itself, or a time that is our best guess."""
    key, day = key_of("note", wording or words), ""
    if isinstance(when, date):  # the same words on another day are another note
        key, day = f"{key}-{when}", str(when)
        when = min(times.stamp(datetime.combine(when, time(12))), times.now())
    request = {"op": "memory", "session": notes_session(project), "project": project, "key": key}
    return ImportItem(place, request | {"time": when, "args": {"action": "note", "text": words}}, day=day)


def opening_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with text.open_text(path.open("rb")) as file:
        return file.read(OPENING)


def changed_at(path: Path) -> str:
    return min(times.stamp(datetime.fromtimestamp(path.stat().st_mtime)), times.now())
