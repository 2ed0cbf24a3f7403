"""Keeps `memory/recalls/`: a line for each recall, a file for each day."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import trio

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import explain
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.records import LoggedRecall

_decoder = msgspec.json.Decoder(LoggedRecall)
LINES_AT_ONCE = 500
FAVOURITES = 100


class Uses(msgspec.Struct, gc=False):
    total: int = 0
    trusted: int = 0  # by sessions that were trusted
    last: str = ""


class RecallLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._failing = False
        self.uses: dict[str, Uses] = {}  # by note id; whole once `count_past` has returned
        self._used_in: defaultdict[str | None, set[str]] = defaultdict(set)
        self._counting = trio.Lock()
        self._past = {path: path.stat().st_size for path in self.paths() if path.is_file()}

    async def count_past(self) -> None:
        """Count what was logged before this start, a little at a time."""
        async with self._counting:
            while self._past:
                path, size = self._past.popitem()
                with suppress(OSError), path.open("rb") as file:
                    for number, line in enumerate(file):
                        if (size := size - len(line)) >= 0 and (recall := parse(line)):
                            self._count(recall)
                        if not number % LINES_AT_ONCE:
                            await trio.lowlevel.checkpoint()

    def _count(self, recall: LoggedRecall) -> None:
        for id in () if recall.unasked else {hit.id for hit in recall.hits if hit.id}:
            uses = self.uses.setdefault(id, Uses())
            uses.total += 1
            uses.trusted += not recall.untrusted
            uses.last = max(uses.last, recall.time)
            if not recall.untrusted:
                self._used_in[recall.project].add(id)

    def most_used(self, projects: Iterable[str | None]) -> list[str]:
        """Returns the ids of the notes that trusted sessions in these projects have recalled most."""
        ids = {id for project in projects for id in self._used_in.get(project, ())}
        return heapq.nlargest(FAVOURITES, ids, key=lambda id: (self.uses[id].trusted, self.uses[id].last))

    def append(self, recall: LoggedRecall) -> None:
        """Logs a recall, unsynced, and never fails it: these are statistics, and no memory."""
        self._count(recall)
        try:
            durable.make_folder(self._folder)
            durable.append(self._folder / f"{recall.time[:10]}.jsonl", wire.encode(recall), synced=False)
        except OSError as error:
            if not self._failing:
                log(f"recalls are not being logged: {explain(error)}{runbook('storage-error')}")
            self._failing = True
        else:
            self._failing = False

    def paths(self) -> list[Path]:
        return sorted(self._folder.glob("*.jsonl"))

    def lines(self) -> Iterator[tuple[str, int, bytes]]:
        """Yields each line, after its file's name and its number from 0."""
        for path in self.paths():
            with path.open("rb") as file:
                for number, line in enumerate(file):
                    yield path.name, number, line

    def recalls(self) -> Iterator[LoggedRecall]:
        return filter(None, (parse(line) for _, _, line in self.lines()))

    def blank_queries(self, places: Mapping[str, list[int]]) -> None:
        """Takes the queries out of some lines. The lines stay, so that hits still count."""
        for name, numbers in places.items():
            path = self._folder / name
            if path.exists():
                chosen = set(numbers)
                with path.open("rb") as file:
                    lines = [_blanked(line) if number in chosen else line for number, line in enumerate(file)]
                durable.replace(path, b"".join(lines))


def parse(line: bytes) -> LoggedRecall | None:
    try:
        return _decoder.decode(line)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def _blanked(line: bytes) -> bytes:
    recall = parse(line)
    return wire.encode(msgspec.structs.replace(recall, query=None)) if recall else b"\n"
