"""Saves what the start of a long ledger adds up to, so that only the rest is replayed.

It is a cache. It counts only while the ledger's first bytes are those that it was made from.
"""

import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from boxmaker.bxcore import durable
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import Doubted
from boxmaker.workers.honcho_sync.ledger.settled import SettledTurns, TurnOutcome
from boxmaker.workers.honcho_sync.ledger.state import LONG_AGO, LedgerState

LAYOUT = b"ledger snapshot 1\n"  # raise it when a rule of the state changes
CHUNK = 1 << 16


class Extent(Struct):
    """This is the first lines of a ledger."""

    lines: int = 0
    size: int = 0
    crc: int = 0

    def add(self, data: bytes, lines: int) -> None:
        self.lines += lines
        self.size += len(data)
        self.crc = zlib.crc32(data, self.crc)

    def begins(self, ledger: Path) -> bool:
        found, chunk = Extent(self.lines), b""
        with ledger.open("rb") as file:
            while more := file.read(min(CHUNK, self.size - found.size)):
                found.add(chunk := more, 0)
        return found == self and chunk.endswith(b"\n")


class LedgerSnapshot(Struct, kw_only=True):
    extent: Extent
    began: str
    count: int
    sent: int
    cancelled: int
    skips: dict[str, int]
    newest: Item | None
    walked: dict[str, int]
    doubt: Doubted | None
    abandoned_at: str
    purged: list[tuple[tuple[str, str], int]]
    items: list[Item]
    unscrubbed: list[str]
    outcomes: list[TurnOutcome]
    blocks: dict[int, bytearray]


AS_THEY_ARE = ("began", "count", "sent", "cancelled", "newest", "walked", "doubt", "abandoned_at")


def save(path: Path, state: LedgerState, extent: Extent) -> None:
    unscrubbed = {item.id for item in state.unscrubbed}
    fields = {name: getattr(state, name) for name in AS_THEY_ARE}
    fields["newest"] = state.newest and _as_replayed(state.newest, unscrubbed)
    snapshot = LedgerSnapshot(
        **fields,
        extent=extent,
        skips=dict(state.skips),
        purged=list(state.purged.items()),
        items=[_as_replayed(item, unscrubbed) for item in state.items.values()],
        unscrubbed=[item.id for item in state.unscrubbed],
        outcomes=state.settled.outcomes,
        blocks=state.settled.blocks,
    )
    body = msgspec.msgpack.encode(snapshot)
    durable.make_folder(path.parent)
    durable.Replacement(path, [_header(body), body]).commit()


def load(path: Path, state: LedgerState, ledger: Path) -> Extent:
    """Fill an empty state from the snapshot, if there is one that fits. Returns how far that reaches."""
    if not (snapshot := _fitting(path, ledger)):
        return Extent()
    for name in AS_THEY_ARE:
        setattr(state, name, getattr(snapshot, name))
    for item in snapshot.items:
        state.hold(item)
    state.skips, state.purged = Counter(snapshot.skips), dict(snapshot.purged)
    state.unscrubbed = [state.items[name] for name in snapshot.unscrubbed]
    state.settled = SettledTurns(snapshot.outcomes, snapshot.blocks)
    return snapshot.extent


def _fitting(path: Path, ledger: Path) -> LedgerSnapshot | None:
    with suppress(OSError, msgspec.DecodeError), path.open("rb") as file:
        if file.read(len(_header(b""))) == _header(body := file.read()):
            snapshot = msgspec.msgpack.decode(body, type=LedgerSnapshot)
            return snapshot if snapshot.extent.begins(ledger) else None
    return None


def _header(body: bytes) -> bytes:
    return LAYOUT + zlib.crc32(body).to_bytes(4)


def _as_replayed(item: Item, unscrubbed: set[str]) -> Item:
    """Drops what only this process knows of an item: a blanked digest, or that a write needs no look."""
    if item.forgotten and item.id not in unscrubbed:
        blanks = tuple("0" * len(digest) for digest in item.decided.digests)
        item = replace(item, decided=replace(item.decided, digests=blanks))
    if item.writes and not item.unknown_since and item.state in ("waiting", "failed"):
        item = replace(item, unknown_since=LONG_AGO)
    return item
