"""Watches the Markdown files on disk, which the owner may change at any moment."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import durable, text
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.records import Note
from boxmaker.workers.memory.rules import entries, notes

SETTLE_SECONDS = 0.2
EMPTIED_SETTLE_SECONDS = 1.5  # editors truncate or rename first, and may dawdle
SECOND_LOOK_SECONDS = 0.05
Stamp = tuple[int, int, int, int]


class OwnersFile:
    """This is a file, read again at every look."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        self.content = ""
        self.undecoded_line: int | None = None
        self.changed_at: float | None = None  # when a change that the journal may lack was first seen
        self._data: bytes | None = None
        self._empty = True

    def read(self) -> bytes:
        try:
            with open(self.path, "rb", buffering=0) as file:
                return file.readall()
        except FileNotFoundError:
            if self.path.is_symlink():  # its target may be on a disk that is away
                raise
            return b""
        except OSError as error:
            error.filename = str(self.path)
            raise

    def look(self) -> None:
        if (data := self.read()) != self._data:
            self._take(data)
            self.changed_at = time.monotonic()

    def sync(self) -> None:
        """Syncs an editor's save. If a crash took that back, it would take what we add to it too."""
        with suppress(FileNotFoundError):
            durable.sync(self.path)
        durable.sync(self.path.resolve().parent)

    def settles_in(self) -> float:
        if self.changed_at is None:
            return 0
        patience = EMPTIED_SETTLE_SECONDS if self._empty else SETTLE_SECONDS
        return max(0, self.changed_at + patience - time.monotonic())

    def _take(self, data: bytes) -> None:
        self._data, self._empty = data, not data
        self.content = self._decoded(data)

    def _decoded(self, data: bytes) -> str:
        content = text.decode(data)
        line = text.undecoded_line(content)
        if line and line != self.undecoded_line:
            log(f"line {line} of {self.name} is not UTF-8; its bytes are kept{runbook('file-not-utf-8')}")
        self.undecoded_line = line
        return content

    def wrote(self, data: bytes, seen: bytes) -> None:
        """Our own write, made on top of `seen`, has landed."""
        if seen != self._data:
            self.changed_at = time.monotonic()
        self._take(data)


class EntriesFile(OwnersFile):
    entries: list[str] = []

    def _take(self, data: bytes) -> None:
        super()._take(data)
        self.entries = entries.parse(self.content)


class NotesFile(OwnersFile):
    """This file is too large to read at every look, and is mostly appended to."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.positions: dict[str, int] = {}
        self.order: list[str] = []  # a hand-made copy of a note has the same id, and a position of its own
        self._is_utf8 = True
        self.known_ids: notes.KnownIds = {}
        self.stamp: Stamp | None = None

    def look(self) -> None:
        if (stamp := self._stat()) != self.stamp:
            self.stamp, self._empty = stamp, not stamp[1]
            self.changed_at = time.monotonic()

    def load(self) -> list[Note]:
        data, known = self.read(), notes.KnownIds()
        parsed, self.known_ids = notes.parse(self._decoded(data), known), known
        self._index(data, [note.id for note in parsed])
        return parsed

    def can_append(self) -> bool:
        return self._is_utf8 and self.changed_at is None

    def append(self, added: Sequence[Note]) -> None:
        data = "".join(map(notes.render, added)).encode()
        self.look()
        before = self.stamp
        end = durable.append(self.path, data) + len(data)
        self.stamp, self._empty = self._stat(), False
        if not before or (self.stamp[:2] != (before[0], end)):
            self.changed_at = time.monotonic()
        for note in added:
            self.positions[note.id] = len(self.order)
            self.order.append(note.id)

    def wrote(self, data: bytes, seen: bytes) -> None:
        self._index(data, notes.ids_in(self._decoded(data), self.known_ids))
        self.stamp, self._empty = self._stat(), not data
        if self.stamp[1] != len(data):
            self.changed_at = time.monotonic()

    def _stat(self) -> Stamp:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            self.read()  # raises for a link that leads nowhere
            return 0, 0, 0, 0
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _index(self, data: bytes, ids: list[str]) -> None:
        # With NULs in it, an append could change which encoding the file seems to have.
        self._is_utf8 = text.is_utf8(data) and b"\0" not in data
        self.order = ids
        self.positions = {id: at for at, id in reversed(list(enumerate(self.order)))}


class FileChange:
    """This is a change to a file, ready beside it."""

    def __init__(self, file: OwnersFile, change: Callable[[bytes], str]) -> None:
        self._file = file
        self._change = change
        self._prepare(file.read())

    def finish(self) -> None:
        """Put it in place, after another look: the owner may have saved meanwhile."""
        deadline = time.monotonic() + EMPTIED_SETTLE_SECONDS
        self._file.look()
        while (data := self._file.read()) != self._seen:
            late = time.monotonic() > deadline
            if not late:
                time.sleep(SECOND_LOOK_SECONDS)  # so as not to build on half a save
            if late or (data and data == self._file.read()):
                self._prepare(data)
            if late:
                break
        self._replacement.commit()
        self._file.wrote(self._new, self._seen)

    def discard(self) -> None:
        self._replacement.discard()

    def _prepare(self, data: bytes) -> None:
        self._seen, self._new = data, text.encode(self._change(data))
        self._replacement = durable.Replacement(self._file.path, [self._new])
