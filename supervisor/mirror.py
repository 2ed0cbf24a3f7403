"""Adds what Honcho holds to the memory worker's answers, so that the owner needs only one call."""

from typing import TypeVar

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Call, Reply
from boxmaker.bxcore.protocol.owner import Forget, Why
from boxmaker.bxcore.protocol.sync import FindHonchoSessions, ItemView, SyncItems
from boxmaker.bxcore.protocol.views import Forgetting, Provenance
from boxmaker.supervisor.child import Child

T = TypeVar("T")

Mirrored = Forget | Why


class Mirror:
    def __init__(self, home: Home, sync_worker: Child) -> None:
        self._home = home
        self._sync_worker = sync_worker

    async def add_to(self, request: Mirrored, reply: Reply) -> Reply:
        if isinstance(request, Why):
            reply.data = await self._explained(wire.result_of(request, reply))
        else:
            reply.data = await self._planned(request, wire.result_of(request, reply))
        return reply

    async def _planned(self, request: Forget, plan: Forgetting) -> Forgetting:
        if not (seqs := [*plan.records, *plan.earlier]):
            return plan
        try:
            plan.honcho_sessions = await self._ask(FindHonchoSessions(seqs))
        except Failure as failure:
            if failure.code != Code.OFF:
                plan.honcho_caveat = f"what Honcho holds is unknown: {failure.text}"
            elif self._home.ledger.exists():
                plan.honcho_caveat = "sync is off, so Honcho keeps what it has until sync is on again"
        # The wish is in the journal, so it holds even where the sessions cannot be named now.
        deletes = request.delete_honcho_sessions and not request.dry_run
        plan.honcho_sessions_deleted = deletes and bool(plan.honcho_sessions or plan.honcho_caveat)
        return plan

    async def _explained(self, found: list[Provenance]) -> list[Provenance]:
        items, unsent = [], "not sent"
        try:
            items = await self._ask(
                SyncItems([edit.seq for it in found if (edit := it.restored_by or it.edit)])
            )
        except Failure as failure:
            unsent = "no: sync is off" if failure.code == Code.OFF else f"unknown: {failure.text}"
        for it in found:
            it.honcho = "no: notes are never sent" if it.note else _state(it, items) or unsent
        return found

    async def _ask(self, request: Call[T]) -> T:
        process = await self._sync_worker.wait_running()
        return wire.result_of(request, await process.call(request))


def _state(entry: Provenance, items: list[ItemView]) -> str | None:
    if not (edit := entry.restored_by or entry.edit):
        return None
    places = [at for at, other in enumerate(edit.items()) if other.text == entry.text]
    own = [item for item in items if item.seq == edit.seq and item.place in places]
    return ": ".join(filter(None, (own[-1].state, own[-1].reason))) if own else None
