"""Holds what a source is given, and what it gives back."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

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
    put_back: PutBack | None = None  # the owner's call that stores one from an export, whose labels stand
    day: str = ""  # that a note gives for itself
    body: str = ""  # of a note, without its headings
    folders: str = ""  # with which its text starts, such as `ana > `
    note: str | None = None  # the id under which it is stored, once it has been taken

    def set_apart(self) -> None:
        """Puts its folders into its key, where nothing else differs: its file may be named alone later."""
        plain = self.request["key"].partition(".")[0]
        self.request["key"] = f"{plain}.{text.digest(self.folders, length=6)}"

    @property
    def kind(self) -> str:
        action = self.request.get("args", {}).get("action")
        return {"add": "entry", "note": "note"}.get(action, "turn")

    @property
    def texts(self) -> list[str]:
        args = self.request.get("args")
        return [args["text"]] if args else [self.request["user"], self.request.get("reply") or ""]


class LeftOut(Struct):
    place: str
    what: str


# A change that is no item, such as a session's labels. It takes the client, and may give a remark.
SideRequest = Callable[[Client], str | None]
Findings = Iterator[ImportItem | LeftOut | SideRequest]


@dataclass
class ImportRun:
    """Holds what all the sources of one import share."""

    link: Link
    policy: Policy
    folder: Path | None = None  # of the project that the owner has named
    lenient: bool = False  # a path may hold nothing to import
    batch: str = field(default_factory=lambda: f"{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}")
    kinds: list[str] = field(default_factory=list)  # of the sources met
    faults: list[str] = field(default_factory=list)  # of files that could not be read
    remarks: list[str] = field(default_factory=list)  # for the owner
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

    def report_file(self, path: Path, project: str | None, notes: list[ImportItem], client: Client) -> str:
        """Says which notes a file holds, so that those of an earlier import which it lost are withdrawn."""
        path = path.absolute()
        is_inside = project and project == projects.project_of(path.parent)
        request = {
            "op": "file",
            "session": notes_session(project),
            "project": project,
            "project_aliases": projects.aliases_of(path.parent) if is_inside else [],
            "file": projects.file_id(path, project),
            "notes": [item.note for item in notes if item.note],
            "batch": self.batch,
        }
        remark = client.request(request).text
        return remark and f"{path}: {remark}"


def notes_session(project: str | None) -> str:
    """Names a session for each project, since a request that names no project takes its session's latest."""
    if not project:
        return NOTES_SESSION
    name = re.sub(r"[^A-Za-z0-9._-]", "", text.short_name(project))[:64]
    return f"{NOTES_SESSION}:{name}-{text.digest(project, length=6)}"


def key_of(kind: str, words: str) -> str:
    # By the words alone, so that a file which was moved, reordered or saved anew adds nothing.
    return f"{kind}-{text.digest(text.comparable(words))}"


def entry_item(place: str, session: str, file: str, words: str) -> ImportItem:
    args = {"action": "add", "file": file, "text": words}
    return ImportItem(place, {"op": "memory", "session": session, "key": key_of(file, words), "args": args})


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
