"""Reads the ledger's file, appends to it, and blanks the digests of forgotten texts."""

from pathlib import Path

import msgspec
import trio

from boxmaker.bxcore import durable, formats, times
from boxmaker.bxcore.errors import Misconfigured, explain
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.workers.honcho_sync.ledger.records import AnyLine, Began, Decided
from boxmaker.workers.honcho_sync.ledger.state import Damage, LedgerState

_decode = msgspec.json.Decoder(AnyLine).decode


class Ledger(LedgerState):
    """A line counts from `add` on, and is on disk after `commit`. Nothing is sent before its commit."""

    def __init__(self, path: Path) -> None:
        """Reads the ledger, and changes nothing."""
        super().__init__()
        self.next_line = trio.lowlevel.ParkingLot()  # who parks here is woken by it
        self._log = durable.LineLog(path)
        self._upgrade = formats.Upgrade(path.with_name("VERSION"))
        self._unwritten: list[bytes] = []
        pointer, number = runbook("honcho-ledger-damaged"), 0
        try:
            for _, raw in self._log.scan():
                number += 1
                self.apply(_decode(raw))
        except OSError as error:
            raise Misconfigured(f"cannot read {explain(error)}{pointer}") from None
        except Damage as damage:
            raise Misconfigured(f"{path}: line {number}: {damage}{pointer}") from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            cause = formats.explain_bad_line(error, pointer)
            raise Misconfigured(f"{path}: line {number}: the line does not parse: {cause}") from None

    def begin(self) -> None:
        durable.Replacement.discard_leftover(self._log.path)
        if self.began:
            durable.sync(self._log.path)  # a killed process may have left it unsynced
        else:
            self.commit(Began(times.now()))

    def add(self, *lines: AnyLine) -> None:
        for line in lines:
            self.apply(line)
            self._unwritten.append(wire.encode(line))
            self.next_line.unpark_all()

    def decide(self, decided: Decided) -> None:
        """Adds a decision, unless its item has one: the logs may be read more than once."""
        if decided.item not in self.decided:
            self.add(decided)

    def commit(self, *lines: AnyLine) -> None:
        """Adds `lines`, and writes all that are new. After a failure, the next commit writes them anew."""
        self.add(*lines)
        if self._unwritten:
            self._upgrade.ensure()
            self._log.append(b"".join(self._unwritten))
            self._unwritten.clear()

    def scrub(self) -> None:
        """Blanks forgotten texts' digests, which would confirm a guess, unless a deletion needs them."""
        if not self.unscrubbed:
            return
        needed = {self.subject(item).decided.digests for item in self.waiting.values()}
        if ripe := {item.id for item in self.unscrubbed if item.decided.digests not in needed}:
            self.commit()
            self._log.check()
            lines = (_blanked(raw, ripe) for _, raw in durable.LineLog(self._log.path).scan())
            self._log.adopt(durable.Replacement(self._log.path, lines))
            self.unscrubbed = [item for item in self.unscrubbed if item.id not in ripe]


def _blanked(raw: bytes, items: set[str]) -> bytes:
    if b'"digests"' in raw and isinstance(line := _decode(raw), Decided) and line.item in items:
        for digest in line.digests:
            raw = raw.replace(f'"{digest}"'.encode(), f'"{"0" * len(digest)}"'.encode())
    return raw
