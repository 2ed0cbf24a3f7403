"""Adds what Honcho holds to the memory worker's answers, so that the owner needs only one call."""

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.owner import Forget
from boxmaker.bxcore.protocol.sync import FindHonchoSessions, ItemView, SyncItems
from boxmaker.bxcore.protocol.views import Forgetting, Provenance
from boxmaker.supervisor.child import Child


async def add_to_forget(plan: Forgetting, request: Forget, sync_worker: Child, home: Home) -> Forgetting:
    if not (seqs := [*plan.records, *plan.earlier]):
        return plan
    try:
        plan.honcho_sessions = await sync_worker.fetch(FindHonchoSessions(seqs))
    except Failure as failure:
        if failure.code != Code.OFF:
            plan.honcho_caveat = f"what Honcho holds is unknown: {failure.text}"
        elif home.ledger.exists():
            plan.honcho_caveat = "sync is off, so Honcho keeps what it has until sync is on again"
    # The wish is in the journal, so it holds even where the sessions cannot be named now.
    deletes = request.delete_honcho_sessions and not request.dry_run
    plan.honcho_sessions_deleted = deletes and bool(plan.honcho_sessions or plan.honcho_caveat)
    return plan


async def add_to_why(found: list[Provenance], sync_worker: Child) -> list[Provenance]:
    items, unsent = [], "not sent"
    seqs = [edit.seq for text in found if (edit := text.restored_by or text.edit)]
    try:
        items = await sync_worker.fetch(SyncItems(seqs))
    except Failure as failure:
        unsent = "no: sync is off" if failure.code == Code.OFF else f"unknown: {failure.text}"
    for text in found:
        text.honcho = "no: notes are never sent" if text.note else _state(text, items) or unsent
    return found


def _state(entry: Provenance, items: list[ItemView]) -> str | None:
    if not (edit := entry.restored_by or entry.edit):
        return None
    places = [at for at, other in enumerate(edit.items()) if other.text == entry.text]
    own = [item for item in items if item.seq == edit.seq and item.place in places]
    return ": ".join(filter(None, (own[-1].state, own[-1].reason))) if own else None
