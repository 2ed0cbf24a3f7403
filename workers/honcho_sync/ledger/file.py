"""Reads the ledger's file, appends to it, and blanks the digests of forgotten texts."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from boxmaker.bxcore import durable, formats, times
from boxmaker.bxcore.errors import Misconfigured, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.workers.honcho_sync.ledger import snapshot
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import AnyLine, Began, Decided, Retried
from boxmaker.workers.honcho_sync.ledger.state import Damage, LedgerState

SNAPSHOT_EVERY = 50_000  # lines, which take about a tenth of a second to replay

_decode = msgspec.json.Decoder(AnyLine).decode


def snapshot_of(home: Home) -> Path:
    return home.run / "honcho-ledger.snapshot"


class Ledger(LedgerState):
    """A line counts from `add` on, and is on disk after `commit`. Nothing is sent before its commit."""

    def __init__(self, path: Path, snapshot_path: Path | None = None) -> None:
        """Read the ledger, changing nothing."""
        super().__init__()
        self.on_waiting: Callable[[Item], None] = lambda item: None
        self._log = durable.LineLog(path)
        self._upgrade = formats.Upgrade(path.with_name("VERSION"))
        self._unwritten: list[bytes] = []
        self._snapshot_path = snapshot_path
        self._extent = snapshot.load(snapshot_path, self, path) if snapshot_path else snapshot.Extent()
        self._lines_in_snapshot = self._extent.lines
        try:
            self._replay()
        except OSError as error:
            raise Misconfigured(f"cannot read {explain(error)}{runbook('honcho-ledger-damaged')}") from None

    def begin(self) -> None:
        durable.Replacement.discard_leftover(self._log.path)
        if not self._lines_in_snapshot:  # one of another ledger would keep that one's digests
            self._drop_snapshot()
        if not self.began:
            self.add(Began(times.now()))
            self.commit()
        else:  # a killed process may have left it unsynced
            durable.sync(self._log.path)
            self._keep_snapshot()

    def add(self, *lines: AnyLine) -> None:
        for line in lines:
            self.apply(line)
            self._unwritten.append(wire.encode(line))
            if isinstance(line, Decided | Retried) and line.item in self.waiting:
                self.on_waiting(self.waiting[line.item])

    def decide(self, decided: Decided) -> None:
        """Add a decision, unless its item has one: the logs may be read more than once."""
        if not self.is_decided(decided.item, decided.seq):
            self.add(decided)

    def commit(self) -> None:
        """Writes the new lines. After a failure they are kept, and the next commit writes them anew."""
        if self._unwritten:
            self._upgrade.ensure()
            offset = self._log.append(lines := b"".join(self._unwritten))
            # The log has ended a last line that lacked its newline.
            self._extent.add(b"\n" * (offset > self._extent.size) + lines, len(self._unwritten))
            self._unwritten.clear()
            self._keep_snapshot()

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
            self._drop_snapshot()  # it holds the digests too
            extent = snapshot.Extent(self._extent.lines)
            self._log.replace(self._without_digests(ripe, extent))
            self.unscrubbed = [item for item in self.unscrubbed if item.id not in ripe]
            self._extent = extent
            self._keep_snapshot()

    def _without_digests(self, items: dict[str, Item], extent: snapshot.Extent) -> Iterator[bytes]:
        """Returns the log's content, which is also added to `extent`."""
        self._log.check()
        with self._log.path.open("rb") as file:
            while left := self._log.size - extent.size:
                if not (chunk := (file.read(snapshot.CHUNK) + file.readline())[:left]):
                    break
                if b'"digests"' in chunk:
                    chunk = b"".join(_blanked(raw, items) for raw in io.BytesIO(chunk))
                extent.add(chunk, 0)
                yield chunk

    def _drop_snapshot(self) -> None:
        self._lines_in_snapshot = 0
        if self._snapshot_path:
            durable.Replacement.discard_leftover(self._snapshot_path)
            durable.remove(self._snapshot_path)

    def _keep_snapshot(self) -> None:
        # Items that are not settled are saved whole, so a long backlog is saved less often.
        due = self._lines_in_snapshot + max(SNAPSHOT_EVERY, len(self.items))
        if self._snapshot_path and self._extent.lines >= due:
            self._lines_in_snapshot = self._extent.lines
            with suppress(OSError):  # without it, the next start only takes longer
                snapshot.save(self._snapshot_path, self, self._extent)

    def _replay(self) -> None:
        pointer = runbook("honcho-ledger-damaged")
        for _, raw in self._log.scan(self._extent.size):
            self._extent.add(raw, 1)
            try:
                self.apply(_decode(raw))
            except Damage as damage:
                raise Misconfigured(
                    f"{self._log.path}: line {self._extent.lines}: {damage}{pointer}"
                ) from None
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                cause = f"the line does not parse: {formats.explain_bad_line(error, pointer)}"
                raise Misconfigured(f"{self._log.path}: line {self._extent.lines}: {cause}") from None


def _blanked(raw: bytes, items: dict[str, Item]) -> bytes:
    if b'"digests"' in raw and isinstance(line := _decode(raw), Decided) and line.item in items:
        for digest in line.digests:
            raw = raw.replace(f'"{digest}"'.encode(), f'"{"0" * len(digest)}"'.encode())
    return raw
