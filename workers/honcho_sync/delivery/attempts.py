"""Keeps what all deliveries have in common: the record of each write, and its doubt."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import trio

from boxmaker.bxcore import times
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync.honcho import Honcho, Trouble
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import AnyLine, Attempted, Declined
from boxmaker.workers.honcho_sync.memory_feed import MemoryFeed

GONE = "the record is no longer in the logs"


@dataclass(eq=False)
class WriteFailed(Exception):
    """The very request that carried `items` has met trouble."""

    trouble: Trouble
    items: list[Item]


class Delivery:
    """Each call of `advance` takes one step. A write comes straight after the fetch of its text."""

    def __init__(self, ledger: Ledger, memory: MemoryFeed, honcho: Honcho, settings: HonchoSettings) -> None:
        self.ledger = ledger
        self.memory = memory
        self.honcho = honcho
        self.settings = settings
        self.delivered = 0  # writes that succeeded

    async def advance(self, items: list[Item]) -> None:
        """Bring the first of `items` nearer to its end. Those behind it may go along."""
        raise NotImplementedError

    def record(self, item: Item, line: AnyLine) -> None:
        if item.state == "waiting":  # a forget may have cancelled it during a request
            self.ledger.add(line)

    def let_settle(self, item: Item, since: str, patience: float = 1) -> bool:
        """Puts an item off until a write made at `since` has had its time to land. Tells whether it has."""
        progress = item.progress
        if progress.settled is None:
            try:
                age = max((datetime.now(UTC) - times.parse(since)).total_seconds(), 0)
            except ValueError:
                age = 0
            progress.settled = trio.current_time() + patience * self.settings.settle_seconds - age
        progress.due = progress.settled
        return trio.current_time() >= progress.settled

    async def write(self, items: list[Item], path: str, rows: list[dict[str, Any]]) -> list[str]:
        now = times.now()
        self.ledger.commit(*(Attempted(item.id, now) for item in items))
        try:
            ids = await self.honcho.create(items[0].decided.workspace, path, rows)
        except Trouble as trouble:
            for item in items:
                if trouble.unknown:
                    # Counted from now: a timeout has used up much of the time since the attempt.
                    item.progress.settled = trio.current_time() + self.settings.settle_seconds
                else:
                    self.record(item, Declined(item.id))
            raise WriteFailed(trouble, items) from None
        self.delivered += 1
        return ids
