"""Cleaning up after a poisoned session, in one edit."""

import trio
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import views, wire
from boxmaker.bxcore.protocol.messages import NOTES, Reply, is_reserved
from boxmaker.workers.memory.actions import lookup, review, writing
from boxmaker.workers.memory.rules import reversal
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.recall_log import RecallLog
from boxmaker.workers.memory.store.sessions import Session


async def quarantine(store: Store, id: str, dry_run: bool) -> Reply:
    await store.settle()
    if is_reserved(id) or is_reserved(id := lookup.whole_session_id(store, id)):
        raise Failure(Code.BAD_REQUEST, f"{id} is the service's own session; take its edits back with `undo`")
    note_ids = lookup.footprint(store, [id]).note_ids
    readers = await trio.to_thread.run_sync(_readers, store.recalls, id, note_ids)
    return await store.change(_quarantine, id, readers, dry_run)


def _quarantine(store: Store, id: str, readers: list[str], dry_run: bool) -> Reply:
    state, trace = store.state, lookup.footprint(store, [id])
    memory = review.standing(store, but_for=id)
    draft, conflicts = store.owners_draft("quarantine"), []
    for edit, poisoned in reversed(trace.edits):
        if edit.id not in state.undone:
            reverted, in_the_way = reversal.take_back(edit, poisoned, memory, trace.reworded)
            draft.reverts += [edit.id] if reverted else []
            conflicts += in_the_way
    tainted = [
        note
        for note in state.notes.values()
        if (note.session == id or note.id in trace.note_ids) and not note.untrusted
        if note.id not in memory.note_changes
    ]
    memory.note_changes |= {note.id: replace(note, untrusted=True) for note in tainted}
    memory.fill(draft)
    draft.to = next((entry.file for entry in (*draft.removed, *draft.added)), NOTES)
    draft.quarantines, draft.answer = id, f"quarantined the session {id}"
    draft.drops = [
        staged.id
        for staged in state.staged.values()
        if staged.session == id or not trace.note_ids.isdisjoint(staged.promotes)
    ]
    session = state.sessions.get(id) or Session(id, "private")  # it may be known from notes.md alone
    report = views.Quarantine(
        session=id,
        undone=draft.reverts,
        entries_removed=[entry.text for entry in draft.removed],
        entries_restored=[entry.text for entry in draft.added],
        conflicts=conflicts,
        dropped=draft.drops,
        notes=len(tainted),
        turns=len(session.turns),
        readers=readers,
        shares=sum(bool(edit.shared) for edit in store.logs.edits(session.edits)),
    )
    return wire.report(report) if dry_run else replace(writing.commit(store, draft), data=report)


def _readers(log: RecallLog, id: str, note_ids: set[str]) -> list[str]:
    hits = ((recall.session, hit) for recall in log.recalls() for hit in recall.hits)
    return sorted({reader for reader, hit in hits if hit.session == id or hit.id in note_ids} - {id})
