"""Adds what Honcho holds to the memory worker's answers, so that the owner needs only one call."""

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.owner import Forget, Why
from boxmaker.bxcore.protocol.sync import ItemView, SyncItems, sessions_holding
from boxmaker.bxcore.protocol.views import Forgetting, Provenance
from boxmaker.supervisor.child import Child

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
        try:
            plan.honcho_sessions = sessions_holding(await self._items(plan.records))
        except Failure as failure:
            if failure.code != Code.OFF:
                plan.honcho_caveat = f"what Honcho holds is unknown: {failure.text}"
            elif plan.records and self._home.ledger.exists():
                plan.honcho_caveat = "sync is off, so Honcho keeps what it has until sync is on again"
        deletes = request.delete_honcho_sessions and not request.dry_run
        plan.honcho_sessions_deleted = deletes and bool(plan.honcho_sessions)
        return plan

    async def _explained(self, found: list[Provenance]) -> list[Provenance]:
        items, unsent = [], "not sent"
        try:
            items = await self._items([edit.seq for it in found if (edit := it.restored_by or it.edit)])
        except Failure as failure:
            unsent = "no: sync is off" if failure.code == Code.OFF else f"unknown: {failure.text}"
        for it in found:
            it.honcho = "no: notes are never sent" if it.note else _state(it, items) or unsent
        return found

    async def _items(self, seqs: list[int]) -> list[ItemView]:
        process, request = await self._sync_worker.wait_running(), SyncItems(seqs)
        return wire.result_of(request, await process.call(request))


def _state(entry: Provenance, items: list[ItemView]) -> str | None:
    if not (edit := entry.restored_by or entry.edit):
        return None
    places = [at for at, other in enumerate(edit.items()) if other.text == entry.text]
    own = [item for item in items if item.seq == edit.seq and item.place in places]
    return ": ".join(filter(None, (own[-1].state, own[-1].reason))) if own else None
