"""Keeps the journal and the session log as one sequence of records."""

import heapq
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, takewhile
from pathlib import Path
from typing import get_args

import msgspec
import trio

from boxmaker.bxcore import durable, formats
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.records import AnyRecord, Edit, Erasure, Turn
from boxmaker.workers.memory.rules import erasure

ABSENT, EDIT, TURN, OTHER = range(4)
LONGEST_GAP = 100_000_000  # a `seq` further ahead than this is damage, and would exhaust memory

_KINDS: dict[type, int] = dict.fromkeys(get_args(AnyRecord), OTHER) | {Edit: EDIT, Turn: TURN}
_any_record = msgspec.json.Decoder(AnyRecord)


class Logs:
    def __init__(self, home: Home) -> None:
        self._journal = durable.LineLog(home.journal)
        self._sessions = durable.LineLog(home.session_log)
        self._upgrade = formats.Upgrade(home.version)
        # Both by `seq`, which starts at 1. Texts stay on disk.
        self.kinds = bytearray([ABSENT])
        self._offsets = array("q", [0])
        # A forget holds from its commit: until the files are rewritten, it is applied to whatever is read.
        self.unscrubbed: list[Erasure] = []
        self._scrubbing = trio.Lock()

    @property
    def head(self) -> int:
        return len(self.kinds) - 1

    def load(self, tell: Callable[[AnyRecord], None]) -> None:
        """Reads and checks both logs in the order of `seq`, changing nothing."""
        logs = self._sessions, self._journal
        for seq, is_journal, number, offset, record in heapq.merge(*map(_records_in, logs, (False, True))):
            try:
                if (type(record) is Edit) != is_journal:
                    raise ValueError("its `type` belongs in the other log")
                if not 0 <= seq - len(self.kinds) < LONGEST_GAP:
                    raise ValueError("its `seq` is out of order")
                self._place(record, offset)
                tell(record)
            except (ValueError, IndexError) as error:
                raise _damaged(logs[is_journal], number, error) from None

    def sync(self) -> None:
        """Syncs both logs. A killed process may have left its last line unsynced, and we will build on it."""
        for log in (self._journal, self._sessions):
            if log.path.exists():
                durable.sync(log.path)
                durable.sync(log.path.parent)

    def check(self) -> None:
        self._journal.check()
        self._sessions.check()

    def append(self, record: AnyRecord) -> None:
        """Appends a record. This is the commit point of every write."""
        self._upgrade.ensure()
        record.seq = self.head + 1
        log = self._journal if isinstance(record, Edit) else self._sessions
        other = self._sessions if log is self._journal else self._journal
        other.check()
        other.disown_failed_append()  # that line has the same `seq`
        self._place(record, log.append(wire.encode(record)))

    def lines(self, seqs: Iterable[int]) -> list[bytes]:
        """Returns the lines of those of `seqs` that exist, in the order asked for."""
        seqs = [seq for seq in seqs if 0 < seq <= self.head and self.kinds[seq]]
        found: dict[int, bytes] = {}
        for log in (self._journal, self._sessions):
            if own := [seq for seq in seqs if self._log_of(seq) is log]:
                found.update(zip(own, log.read(self._offsets[seq] for seq in own), strict=True))
        return [_scrubbed_line(seq, found[seq], self.unscrubbed) for seq in seqs]

    def read(self, seqs: Iterable[int]) -> list[AnyRecord]:
        return [_any_record.decode(line) for line in self.lines(seqs)]

    def edits(self, seqs: Iterable[int]) -> list[Edit]:
        return [record for record in self.read(seqs) if isinstance(record, Edit)]

    def turns(self, seqs: Iterable[int]) -> list[Turn]:
        return [record for record in self.read(seqs) if isinstance(record, Turn)]

    def sizes(self) -> dict[str, int]:
        return {str(log.path): log.size for log in (self._journal, self._sessions) if log.size}

    def holds_text_of(self, erased: Erasure) -> bool:
        """Tells whether a forget is unfinished. A log is rewritten whole, so one record of each tells."""
        samples = {self._log_of(seq): seq for seq in _reach(erased) if seq <= self.head and self.kinds[seq]}
        records = zip(self.read(samples.values()), self.read(samples.values()), strict=True)
        return any(record != erasure.scrubbed(copy, erased) for record, copy in records)

    async def scrub(self) -> None:
        """Rewrite the logs without what was forgotten. A thread copies them, and writes go on meanwhile."""
        async with self._scrubbing:
            due = self.unscrubbed[:]
            for log in (self._sessions, self._journal) if due else ():
                if places := self._places(log, due):
                    copy = await trio.to_thread.run_sync(_ScrubbedCopy, log.path, log.size, places, due)
                    self._adopt(log, copy)
            del self.unscrubbed[: len(due)]

    def scrub_nowait(self) -> None:
        for log in (self._sessions, self._journal):
            if places := self._places(log, self.unscrubbed):
                self._adopt(log, _ScrubbedCopy(log.path, log.size, places, self.unscrubbed))
        self.unscrubbed.clear()

    def _places(self, log: durable.LineLog, due: list[Erasure]) -> dict[int, int]:
        """Returns the `seq` of each record to change, by its offset."""
        seqs = (seq for erased in due for seq in _reach(erased) if seq <= self.head and self.kinds[seq])
        return {self._offsets[seq]: seq for seq in seqs if self._log_of(seq) is log}

    def _adopt(self, log: durable.LineLog, copy: "_ScrubbedCopy") -> None:
        try:
            if log.size > copy.size:
                copy.file.extend(log.read_from(copy.size))
            log.adopt(copy.file)
        finally:
            if copy.file.is_in_place:
                shift, is_journal = 0, log is self._journal
                for seq, kind in enumerate(self.kinds):
                    if kind and (kind == EDIT) == is_journal:
                        self._offsets[seq] += shift
                        shift += copy.growth.get(seq, 0)
            else:
                copy.file.discard()

    def _log_of(self, seq: int) -> durable.LineLog:
        return self._journal if self.kinds[seq] == EDIT else self._sessions

    def _place(self, record: AnyRecord, offset: int) -> None:
        if gap := record.seq - len(self.kinds):
            self.kinds.extend(bytes(gap))
            self._offsets.frombytes(bytes(gap * self._offsets.itemsize))
        self.kinds.append(_KINDS[type(record)])
        self._offsets.append(offset)


class _ScrubbedCopy:
    """Holds the first `size` bytes of a log without what was forgotten, ready beside it."""

    def __init__(self, path: Path, size: int, places: Mapping[int, int], due: list[Erasure]) -> None:
        self.size = size
        self.growth: dict[int, int] = {}  # of each changed line, by its `seq`
        self.file = durable.Replacement(path, self._lines(path, places, due))

    def _lines(self, path: Path, places: Mapping[int, int], due: list[Erasure]) -> Iterator[bytes]:
        for offset, line in takewhile(lambda it: it[0] < self.size, durable.LineLog(path).scan()):
            new = _scrubbed_line(places.get(offset, 0), line, due)
            if new is not line:
                self.growth[places[offset]] = len(new) - len(line)
            yield new


def _records_in(log: durable.LineLog, is_journal: bool) -> Iterator[tuple[int, bool, int, int, AnyRecord]]:
    for number, (offset, line) in enumerate(log.scan(), 1):
        try:
            record = _any_record.decode(line)
        except (ValueError, RecursionError) as error:
            if not line.isspace():
                raise _damaged(log, number, error) from None
        else:
            yield record.seq, is_journal, number, offset, record


def _damaged(log: durable.LineLog, line: int, error: Exception) -> Misconfigured:
    cause = formats.explain_bad_line(error, runbook("log-damaged"))
    return Misconfigured(f"{log.path}: line {line} is damaged: {cause}")


def _reach(erased: Erasure) -> Iterator[int]:
    return chain(erased.records, erased.meant)


def _scrubbed_line(seq: int, line: bytes, due: list[Erasure]) -> bytes:
    for erased in due:
        if seq in erased.records or seq in erased.meant:
            line = wire.encode(erasure.scrubbed(_any_record.decode(line), erased))
    return line
