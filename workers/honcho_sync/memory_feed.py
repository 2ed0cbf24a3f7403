"""Fetches from the memory worker, which holds every text."""

from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

import trio

from boxmaker.bxcore.client.asynchronous import AsyncClient
from boxmaker.bxcore.errors import Failure, ServiceUnavailable, explain
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Call
from boxmaker.bxcore.protocol.owner import ListSessions
from boxmaker.bxcore.protocol.peers import Fetch, FetchTurns, Pull, Pulled, ShowIdentity
from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.protocol.views import Identity
from boxmaker.workers.honcho_sync.decide import Standing
from boxmaker.workers.honcho_sync.ledger.item import Item

T = TypeVar("T")

PAGE = 200  # records in one request
LONG_POLL_SECONDS = 25
PAUSE_SECONDS = 1


class MemoryFeed:
    def __init__(self, socket: Path) -> None:
        self._client = AsyncClient(socket=socket)
        self._watcher = AsyncClient(socket=socket, timeout=2 * LONG_POLL_SECONDS)

    async def wait_for_more(self, after: int) -> None:
        """Returns once the log's end is anywhere but at `after`."""
        request = Pull(after, limit=1, wait=LONG_POLL_SECONDS)
        while wire.result_of(request, await self._watcher.request(request)).head == after:
            pass

    async def pull(self, after: int) -> Pulled:
        return await self._ask(Pull(after))

    async def fetch(self, seqs: Iterable[int]) -> list[Edit | Turn]:
        records, wanted = [], sorted(set(seqs))
        for start in range(0, len(wanted), PAGE):
            records += await self._ask(Fetch(wanted[start : start + PAGE]))
        return records

    async def records_of(self, items: list[Item]) -> dict[Item, Edit | Turn]:
        """Returns each item's record as it stands. One whose place another record has taken is left out."""
        found = {record.delivery: record for record in await self.fetch(item.decided.seq for item in items)}
        return {item: found[item.delivery] for item in items if item.delivery in found}

    async def turns(self, session: str, first: int, last: int) -> list[Turn]:
        turns = []
        for start in range(first, last + 1, PAGE):
            turns += await self._ask(FetchTurns(session, start, min(start + PAGE - 1, last)))
        return turns

    async def standings(self, records: Iterable[Edit | Turn]) -> dict[str, Standing]:
        sessions = sorted({record.session for record in records})
        views = await self._ask(ListSessions(sessions)) if sessions else []
        known = {view.id: Standing(view.class_ == "secret", view.quarantined, view.rewound) for view in views}
        return {session: known.get(session, Standing()) for session in sessions}

    async def identity(self) -> Identity:
        return await self._ask(ShowIdentity())

    async def _ask(self, request: Call[T]) -> T:
        return wire.result_of(request, await self._client.request(request))


class Loop:
    """Steps and waits for ever. A full disk or an absent memory worker pauses it, for one log line."""

    def __init__(self, step: Callable[[], Awaitable[None]], wait: Callable[[], Awaitable[None]]) -> None:
        self._step = step
        self._wait = wait
        self.error: str | None = None

    async def run(self) -> None:
        while True:
            try:
                await self._step()
                self.error = None
                await self._wait()
            except (Failure, ServiceUnavailable) as error:
                await self._pause(f"the memory worker does not answer: {error}")
            except OSError as error:
                await self._pause(f"cannot write {explain(error)}")

    async def _pause(self, cause: str) -> None:
        if not self.error:
            log(f"Honcho sync is paused: {cause}{runbook('honcho-sync-paused')}")
        self.error = cause
        await trio.sleep(PAUSE_SECONDS)
