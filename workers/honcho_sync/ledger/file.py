"""The ledger's file: reading it, appending to it, and blanking the digests of forgotten texts."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from boxmaker.bxcore import durable, formats, times
from boxmaker.bxcore.errors import Misconfigured, explain
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.workers.honcho_sync.ledger.records import AnyLine, Began, Decided, Retried
from boxmaker.workers.honcho_sync.ledger.state import Damage, Item, LedgerState

_decode = msgspec.json.Decoder(AnyLine).decode


class Ledger(LedgerState):
    """A line counts from `add` on, and is on disk after `commit`. Nothing is sent before its commit."""

    def __init__(self, path: Path) -> None:
        """Read the whole ledger, changing nothing."""
        super().__init__()
        self.on_waiting: Callable[[Item], None] = lambda item: None
        self._log = durable.LineLog(path)
        self._upgrade = formats.Upgrade(path.with_name("VERSION"))
        self._unwritten: list[bytes] = []
        try:
            self._replay()
        except OSError as error:
            raise Misconfigured(f"cannot read {explain(error)}{runbook('honcho-ledger-damaged')}") from None

    def begin(self) -> None:
        durable.Replacement.discard_leftover(self._log.path)
        if not self.began:
            self.add(Began(times.now()))
            self.commit()
        else:  # a killed process may have left it unsynced
            durable.sync(self._log.path)

    def add(self, *lines: AnyLine) -> None:
        for line in lines:
            self.apply(line)
            self._unwritten.append(wire.encode(line))
            if isinstance(line, Decided | Retried) and line.item in self.waiting:
                self.on_waiting(self.waiting[line.item])

    def decide(self, decided: Decided) -> None:
        """Add a decision, unless its item has one: the logs may be read more than once."""
        if decided.item not in self.items:
            self.add(decided)

    def commit(self) -> None:
        """After a failure the lines are kept, and the next commit writes them anew."""
        if self._unwritten:
            self._upgrade.ensure()
            self._log.append(b"".join(self._unwritten))
            self._unwritten.clear()

    def scrub(self) -> None:
        """Blank the digests of forgotten texts, which would confirm a guess, unless a deletion needs them.

        Every line keeps its length, so the log's end stays where it is.
        """
        if not self.unscrubbed:
            return
        needed = {self.subject(item).decided.digests for item in self.waiting.values()}
        ripe = {item.id: item for item in self.unscrubbed if item.decided.digests not in needed}
        if ripe:
            self.commit()
            durable.Replacement(self._log.path, self._without_digests(ripe)).commit()
            self.unscrubbed = [item for item in self.unscrubbed if item.id not in ripe]

    def _without_digests(self, items: dict[str, Item]) -> Iterator[bytes]:
        for _, raw in durable.LineLog(self._log.path).scan():
            if b'"digests"' in raw and isinstance(line := _decode(raw), Decided) and line.item in items:
                for digest in line.digests:
                    raw = raw.replace(f'"{digest}"'.encode(), f'"{"0" * len(digest)}"'.encode())
            yield raw

    def _replay(self) -> None:
        pointer = runbook("honcho-ledger-damaged")
        for number, (_, raw) in enumerate(self._log.scan(), 1):
            try:
                self.apply(_decode(raw))
            except Damage as damage:
                raise Misconfigured(f"{self._log.path}: line {number}: {damage}{pointer}") from None
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                cause = f"the line does not parse: {formats.explain_bad_line(error, pointer)}"
                raise Misconfigured(f"{self._log.path}: line {number}: {cause}") from None
