"""The journal and the session log as one sequence of records."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import get_args

import msgspec

from boxmaker.bxcore import durable, formats
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.records import AnyRecord, Edit, Turn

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

    @property
    def head(self) -> int:
        return len(self.kinds) - 1

    def load(self, tell: Callable[[AnyRecord], None]) -> None:
        """Read and check both logs, changing nothing."""
        self._load(self._sessions, tell)
        self._load(self._journal, tell)

    def _load(self, log: durable.LineLog, tell: Callable[[AnyRecord], None]) -> None:
        previous = 0
        for number, (offset, line) in enumerate(log.scan(), 1):
            try:
                record = _any_record.decode(line)
                seq = record.seq
                if isinstance(record, Edit) != (log is self._journal):
                    raise ValueError("its `type` belongs in the other log")
                if not previous < seq < previous + LONGEST_GAP or (seq <= self.head and self.kinds[seq]):
                    raise ValueError("its `seq` is out of order")
                self._place(record, offset)
                tell(record)
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                if line.isspace():
                    continue
                cause = formats.explain_bad_line(error, runbook("log-damaged"))
                raise Misconfigured(f"{log.path}: line {number} is damaged: {cause}") from None
            previous = seq

    def sync(self) -> None:
        """A killed process may have left its last line unsynced, and we are about to build on it."""
        for log in (self._journal, self._sessions):
            if log.path.exists():
                durable.sync(log.path)
                durable.sync(log.path.parent)

    def append(self, record: AnyRecord) -> None:
        """The commit point of every write."""
        self._upgrade.ensure()
        record.seq = self.head + 1
        log = self._journal if isinstance(record, Edit) else self._sessions
        other = self._sessions if log is self._journal else self._journal
        other.disown_failed_append()  # that line has the same `seq`
        self._place(record, log.append(wire.encode(record)))

    def lines(self, seqs: Iterable[int]) -> list[bytes]:
        """The lines of those of `seqs` that exist, in the order asked for."""
        seqs = [seq for seq in seqs if 0 < seq <= self.head and self.kinds[seq]]
        found: dict[int, bytes] = {}
        for log in (self._journal, self._sessions):
            if own := [seq for seq in seqs if self._log_of(seq) is log]:
                found.update(zip(own, log.read(self._offsets[seq] for seq in own), strict=True))
        return [found[seq] for seq in seqs]

    def read(self, seqs: Iterable[int]) -> list[AnyRecord]:
        return [_any_record.decode(line) for line in self.lines(seqs)]

    def edits(self, seqs: Iterable[int]) -> list[Edit]:
        return [record for record in self.read(seqs) if isinstance(record, Edit)]

    def turns(self, seqs: Iterable[int]) -> list[Turn]:
        return [record for record in self.read(seqs) if isinstance(record, Turn)]

    def sizes(self) -> dict[str, int]:
        return {str(log.path): log.size for log in (self._journal, self._sessions) if log.size}

    def rewrite(self, records: Mapping[int, AnyRecord]) -> None:
        """Put `records` in place of their namesakes. Only a forget does this."""
        for log in (self._sessions, self._journal):
            own = [seq for seq, kind in enumerate(self.kinds) if kind and self._log_of(seq) is log]
            changed = {self._offsets[seq]: wire.encode(records[seq]) for seq in own if seq in records}
            if not changed:
                continue
            replacement = durable.Replacement(log.path, _substituted(log, changed))
            try:
                replacement.commit()
            finally:
                self._find_again(log, own)

    def _find_again(self, log: durable.LineLog, seqs: list[int]) -> None:
        try:
            offsets = [offset for offset, line in log.scan() if not line.isspace()]
        except OSError as error:
            raise SystemExit from error  # with unknown offsets nothing is safe, and a restart finds them
        for seq, offset in zip(seqs, offsets, strict=False):
            self._offsets[seq] = offset
        if len(offsets) > len(seqs):
            log.size = offsets[len(seqs)]  # what a failed append left

    def _log_of(self, seq: int) -> durable.LineLog:
        return self._journal if self.kinds[seq] == EDIT else self._sessions

    def _place(self, record: AnyRecord, offset: int) -> None:
        if (lacking := record.seq - self.head) > 0:
            self.kinds.extend(bytes(lacking))
            self._offsets.frombytes(bytes(lacking * self._offsets.itemsize))
        self.kinds[record.seq], self._offsets[record.seq] = _KINDS[type(record)], offset


def _substituted(log: durable.LineLog, changed: Mapping[int, bytes]) -> Iterator[bytes]:
    for offset, line in durable.LineLog(log.path).scan():
        if offset < log.size:
            yield changed.get(offset, line)
