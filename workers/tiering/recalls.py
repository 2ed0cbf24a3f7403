"""Reading `recalls/`. Only counts and times are kept, and only in memory."""

import codecs
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.records import LoggedRecall
from boxmaker.bxcore.protocol.views import NoteView

TAIL_BYTES = 256

NoteKey = str | tuple[str, int]  # a note's id; or, for a hit logged without one, its session and position

_decode = msgspec.json.Decoder(LoggedRecall).decode


class NoteUsage(NamedTuple):
    hits: int
    last: datetime


class Sighting(NamedTuple):
    """One recall that found a note."""

    time: datetime
    rank: int  # 0 for the best hit
    session: str
    project: str | None
    untrusted: bool


def keys_of(view: NoteView) -> tuple[NoteKey, NoteKey]:
    return view.note.id, (view.note.session, view.position)


@dataclass
class _Progress:
    """How far one file has been counted."""

    status: os.stat_result
    offset: int = 0
    tail: int = hash(b"")  # of the bytes before `offset`
    latest: datetime | None = None


class RecallLogs:
    """Each line is read once. Only a file that was changed or deleted makes the count start over."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._progress: dict[Path, _Progress] = {}
        self._usage: dict[NoteKey, NoteUsage] = {}

    def usage(self) -> dict[NoteKey, NoteUsage]:
        with self._lock:
            self._catch_up()
            return dict(self._usage)

    def sightings(self, since: datetime) -> dict[NoteKey, list[Sighting]]:
        with self._lock:
            self._catch_up()
            recent = [path for path, read in self._progress.items() if read.latest and read.latest >= since]
        found: dict[NoteKey, list[Sighting]] = {}
        for path in recent:
            with path.open("rb") as file:
                for time, recall in filter(None, map(_parse, file)):
                    if time >= since:
                        for key, rank in _ranks(recall).items():
                            sighting = Sighting(time, rank, recall.session, recall.project, recall.untrusted)
                            found.setdefault(key, []).append(sighting)
        return found

    def _catch_up(self) -> None:
        files = {path: path.stat() for path in self._paths()}
        if not all(_only_grew(path, read, files.get(path)) for path, read in self._progress.items()):
            self._progress, self._usage = {}, {}
        try:
            for path, status in files.items():
                if path not in self._progress or _mark(self._progress[path].status) != _mark(status):
                    self._count(path, self._progress.setdefault(path, _Progress(status)), status)
        except BaseException:
            self._progress, self._usage = {}, {}  # some lines of that file may have been counted
            raise

    def _paths(self) -> Iterator[Path]:
        try:
            names = os.listdir(self._folder)
        except FileNotFoundError:
            names = []
        return (self._folder / name for name in names if name.endswith(".jsonl") and name[0] != ".")

    def _count(self, path: Path, read: _Progress, status: os.stat_result) -> None:
        with path.open("rb") as file:
            file.seek(read.offset)
            for line in file:
                if parsed := _parse(line):
                    time, recall = parsed
                    read.latest = max(time, read.latest or time)
                    for key in _ranks(recall):
                        hits, last = self._usage.get(key, (0, time))
                        self._usage[key] = NoteUsage(hits + 1, max(last, time))
                elif not line.endswith(b"\n"):
                    break  # still being written
                read.offset += len(line)
            read.status, read.tail = status, _tail(file.fileno(), read.offset)


def _parse(line: bytes) -> tuple[datetime, LoggedRecall] | None:
    try:
        recall = _decode(line.removeprefix(codecs.BOM_UTF8))
        return times.parse(recall.time), recall
    except (ValueError, RecursionError):
        return None


def _ranks(recall: LoggedRecall) -> dict[NoteKey, int]:
    """Each note that a recall found, once, with its best place among the results."""
    ranks: dict[NoteKey, int] = {}
    for rank, hit in enumerate(recall.hits):
        if hit.kind == "noted":
            ranks.setdefault(hit.id or (hit.session, hit.record), rank)
    return ranks


def _mark(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_ctime_ns


def _only_grew(path: Path, read: _Progress, status: os.stat_result | None) -> bool:
    if status and _mark(status) == _mark(read.status):
        return True
    if not status or status.st_ino != read.status.st_ino or status.st_size <= read.status.st_size:
        return False
    with path.open("rb") as file:  # an editor may have written more over it in place
        return _tail(file.fileno(), read.offset) == read.tail


def _tail(descriptor: int, end: int) -> int:
    size = min(end, TAIL_BYTES)
    return hash(os.pread(descriptor, size, end - size))
