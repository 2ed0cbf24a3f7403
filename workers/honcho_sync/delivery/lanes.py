"""Keeps the waiting items in order: a lane for each session, and for each entry."""

from bisect import insort
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from itertools import islice

import trio

from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.item import Item


class Lanes:
    def __init__(self, ledger: Ledger, on_done: Callable[[Item], None]) -> None:
        self._ledger = ledger
        self._on_done = on_done
        self._lanes: OrderedDict[Hashable, deque[Item]] = OrderedDict()
        self._arrived = trio.Event()
        ledger.on_waiting = self._add
        for item in ledger.waiting.values():
            self._add(item)

    def first(self, test: Callable[[Item], bool]) -> Item | None:
        """Returns the first item at the head of a lane that passes `test`."""
        found, empty = None, []
        for key, lane in self._lanes.items():
            while lane and lane[0].state != "waiting":
                self._on_done(lane.popleft())
            if not lane:
                empty.append(key)
            elif test(lane[0]):
                found = lane[0]
                break
        for key in empty:
            del self._lanes[key]
        return found

    def heads(self) -> list[Item]:
        return [lane[0] for lane in self._lanes.values() if lane and lane[0].state == "waiting"]

    def starting_with(self, head: Item, most: int) -> list[Item]:
        return list(islice((item for item in self._lanes[self._key(head)] if item.state == "waiting"), most))

    def send_to_back(self, item: Item) -> None:
        self._lanes.move_to_end(self._key(item))

    async def wait_for_arrival(self) -> None:
        self._arrived = trio.Event()
        await self._arrived.wait()

    def _add(self, item: Item) -> None:
        lane = self._lanes.setdefault(self._key(item), deque())
        if not lane or lane[-1].order < item.order:
            lane.append(item)
        elif item not in lane:  # a retried item takes its old place
            insort(lane, item, key=lambda other: other.order)
        self._arrived.set()

    def _key(self, item: Item) -> Hashable:
        if item.kind == "sweep":
            return item.id  # it waits long, and nothing depends on it
        if item.kind == "rebuild":
            return item.kind, item.decided.workspace
        return item.decided.honcho_session or self._ledger.subject(item).decided.digests
