"""Decides which waiting item goes next, and what becomes of one that meets trouble."""

import math
from collections.abc import Iterator
from itertools import takewhile

import trio

from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync.delivery.attempts import Delivery, WriteFailed
from boxmaker.workers.honcho_sync.delivery.conclusions import ConclusionDelivery
from boxmaker.workers.honcho_sync.delivery.deletions import DeletionDelivery
from boxmaker.workers.honcho_sync.delivery.messages import MessageDelivery
from boxmaker.workers.honcho_sync.delivery.outages import Outages, Route, pause
from boxmaker.workers.honcho_sync.honcho import CONTENT_REFUSALS, KEY_REFUSALS, Honcho, Trouble
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import Failed
from boxmaker.workers.honcho_sync.memory_feed import MemoryFeed

BATCH = 50  # turns: two messages each fill a request
MOST_ERRORS = 8  # answers of 500 in a row, after which an item fails if others get through
STAND_IN_EVERY = 4  # errors


class Sender:
    def __init__(self, ledger: Ledger, memory: MemoryFeed, honcho: Honcho, settings: HonchoSettings) -> None:
        self.outages = Outages()
        self._ledger = ledger
        self._honcho = honcho
        self._messages = MessageDelivery(ledger, memory, honcho, settings)
        self._conclusions = ConclusionDelivery(ledger, memory, honcho, settings)
        self._deletions = DeletionDelivery(ledger, memory, honcho, settings)
        self._stand_ins: dict[Item, Item] = {}

    async def step(self) -> None:
        self._ledger.commit()
        if head := self._next():
            await self._serve(head)
            self._ledger.commit()

    async def wait(self) -> None:
        await trio.lowlevel.checkpoint()
        while not self._next():
            with trio.move_on_at(min(map(self._due, self._heads()), default=math.inf)):
                await self._ledger.next_line.park()

    def _heads(self) -> Iterator[Item]:
        return (lane[0] for lane in self._ledger.lanes.values())

    def _next(self) -> Item | None:
        now = trio.current_time()
        return next((head for head in self._heads() if self._due(head) <= now), None)

    async def _serve(self, head: Item) -> None:
        item, lane = self._in_place_of(head), self._ledger.lane_of(head)
        items = self._ledger.lanes[lane][:BATCH] if item is head else [item]
        looks = item.progress.looks
        try:
            await self._delivery(item).advance(items)
        except WriteFailed as failure:
            self._stand_ins.pop(head, None)
            self._write_failed(head, failure.trouble, failure.items)
        except Trouble as trouble:
            self._call_failed(trouble, item)
        else:
            if item.state == "sent" or item.progress.looks > looks:
                self.outages.worked(_route(item), self._is_in_use)
            elif item.state == "waiting":
                return  # a step on the way: its lane keeps the turn
        if lane in self._ledger.lanes:
            self._ledger.lanes.move_to_end(lane)

    def _due(self, head: Item) -> float:
        item = self._in_place_of(head)
        for other in self._ledger.deletions() if item.kind == "rebuild" else ():
            if other.kind != "rebuild" and other.decided.workspace == item.decided.workspace:
                return math.inf  # or Honcho could derive it all again
        return max(item.progress.due, self.outages.open_at(_route(item)))

    def _in_place_of(self, head: Item) -> Item:
        stand_in = self._stand_ins.get(head)
        return stand_in if stand_in and stand_in.state == "waiting" else head

    def _call_failed(self, trouble: Trouble, item: Item) -> None:
        """Handles trouble before a write: in making its session, in looking for it, or in a deletion."""
        has_no_key = trouble.status in KEY_REFUSALS and not self._honcho.knows(item.decided.workspace)
        is_too_old = trouble.status == 405 and item.kind == "rebuild"  # a Honcho that cannot set a card
        if has_no_key or is_too_old or (trouble.status in CONTENT_REFUSALS and not item.unknown_since):
            self._fail(item, trouble.cause)
        elif trouble.status == 404:  # Honcho is still deleting a session of this name
            self._back_off(item, trouble)
        else:
            self.outages.failed(_route(item), trouble)

    def _write_failed(self, head: Item, trouble: Trouble, items: list[Item]) -> None:
        item, progress = items[0], items[0].progress
        if trouble.status in CONTENT_REFUSALS:
            for each in items:
                each.progress.alone = True
            if len(items) == 1:
                self._fail(item, trouble.cause)
        elif trouble.status in (404, 500):
            self._back_off(item, trouble)
            if trouble.status == 500 and progress.errors >= MOST_ERRORS:
                self._judge(item, head)
        else:
            progress.errors = 0
            self.outages.failed(_route(item), trouble)

    def _back_off(self, item: Item, trouble: Trouble) -> None:
        """Pauses after trouble. It may be this item's alone, so when it recurs, only its lane waits."""
        progress = item.progress
        progress.errors += 1
        progress.due = trio.current_time() + pause(progress.errors)
        if progress.errors == 1:
            progress.delivered_before = self._delivery(item).delivered
            self.outages.failed(_route(item), trouble)
        else:
            self.outages.obey(trouble)

    def _judge(self, item: Item, head: Item) -> None:
        """Finds out by another write whether a 500 meant an outage, or a text that Honcho cannot take."""
        progress = item.progress
        if self._delivery(item).delivered > progress.delivered_before:
            self._fail(item, "Honcho keeps answering 500 to it, while it takes others")
        elif item is head and progress.errors % STAND_IN_EVERY == 0:
            behind = self._ledger.lanes.get(self._ledger.lane_of(head), [])[1:BATCH]
            if others := list(takewhile(lambda other: other.kind in ("turn", "share"), behind)):
                self._stand_ins[head] = min(others, key=lambda other: other.progress.errors)

    def _fail(self, item: Item, cause: str) -> None:
        if item.state == "waiting":
            self._ledger.add(Failed(item.id, cause))
            log(f"an item ({item.kind}) cannot be sent to Honcho: {cause}{runbook('honcho-item-failed')}")

    def _is_in_use(self, route: Route) -> bool:
        return any(_route(head) == route and self._due(head) < math.inf for head in self._heads())

    def _delivery(self, item: Item) -> Delivery:
        if item.kind in ("purge", "rebuild"):
            return self._deletions
        return self._messages if item.decided.honcho_session else self._conclusions


def _route(item: Item) -> Route:
    return item.decided.workspace, bool(item.decided.honcho_session)
