"""Keeps what all deliveries have in common: the record of each write, and its doubt."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import trio

from boxmaker.bxcore import times
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync.delivery.outages import pause
from boxmaker.workers.honcho_sync.honcho import Honcho, Trouble
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import AnyLine, Attempted, Declined
from boxmaker.workers.honcho_sync.memory_feed import MemoryFeed

GONE = "the record is no longer in the logs"


@dataclass
class Attempts:
    """This is what this process knows of a waiting item, beyond the ledger."""

    due: float = 0  # on trio's clock, as is the next: leave it until then
    settled: float | None = None  # from then on, a write that has not landed is taken for lost
    errors: int = 0  # in a row, that may be the item's own fault
    delivered_before: int = 0  # how many writes of its sort had succeeded at the first of them
    looks: int = 0  # that found Honcho still at work on it
    alone: bool = False  # it was in a batch that was refused
    parts: dict[int, str] = field(default_factory=dict)  # Honcho's ids of the parts known to be stored


class WriteFailed(Exception):
    """The very request that carried `items` has met trouble."""

    def __init__(self, trouble: Trouble, items: list[Item]) -> None:
        self.trouble = trouble
        self.items = items


class Delivery:
    """Each call of `advance` takes one step. A write comes straight after the fetch of its text."""

    def __init__(self, ledger: Ledger, memory: MemoryFeed, honcho: Honcho, settings: HonchoSettings) -> None:
        self.ledger = ledger
        self.memory = memory
        self.honcho = honcho
        self.settings = settings
        self.delivered = 0  # writes that succeeded
        self._progress: dict[Item, Attempts] = {}

    async def advance(self, items: list[Item]) -> None:
        """Bring the first of `items` nearer to its end. Those behind it may go along."""
        raise NotImplementedError

    def progress(self, item: Item) -> Attempts:
        return self._progress.get(item) or self._progress.setdefault(item, Attempts())

    def release(self, item: Item) -> None:
        self._progress.pop(item, None)

    def record(self, item: Item, line: AnyLine) -> None:
        if item.state == "waiting":  # a forget may have cancelled it during a request
            self.ledger.add(line)

    def has_settled(self, item: Item, since: str, patience: float = 1) -> bool:
        """Tells whether a write that went out at `since` has had its time to land."""
        progress = self.progress(item)
        if progress.settled is None:
            try:
                age = max((datetime.now(UTC) - times.parse(since)).total_seconds(), 0)
            except ValueError:
                age = 0
            progress.settled = trio.current_time() + patience * self.settings.settle_seconds - age
        return trio.current_time() >= progress.settled

    def wait_until_settled(self, item: Item) -> None:
        progress = self.progress(item)
        progress.due = progress.settled or 0

    def look_again(self, item: Item) -> None:
        progress = self.progress(item)
        progress.looks += 1
        progress.due = trio.current_time() + pause(progress.looks)

    def take_absence(self, item: Item, settled: bool) -> None:
        """Notes that a look found nothing, which proves something only after the settling time."""
        if settled:
            item.unknown_since = None
        else:
            self.wait_until_settled(item)

    async def write(self, items: list[Item], path: str, rows: list[dict[str, Any]]) -> list[str]:
        now = times.now()
        self.ledger.add(*(Attempted(item.id, now) for item in items))
        self.ledger.commit()
        try:
            ids = await self.honcho.create(items[0].decided.workspace, path, rows)
        except Trouble as trouble:
            for item in items:
                if trouble.unknown:
                    # Counted from now: a timeout has used up much of the time since the attempt.
                    self.progress(item).settled = trio.current_time() + self.settings.settle_seconds
                else:
                    self.record(item, Declined(item.id))
            raise WriteFailed(trouble, items) from None
        self.delivered += 1
        return ids
