"""A quarantine and a rewind each take back, in one edit, all that rests on what was said."""

import trio
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import views, wire
from boxmaker.bxcore.protocol.messages import NOTES, Reply, is_reserved
from boxmaker.bxcore.protocol.owner import QuarantineSession
from boxmaker.bxcore.protocol.records import Edit
from boxmaker.workers.memory.actions import lookup, review, writing
from boxmaker.workers.memory.rules import reversal
from boxmaker.workers.memory.rules.lineage import Footprint, has_write
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.recall_log import RecallLog


async def quarantine(store: Store, request: QuarantineSession) -> Reply:
    await store.settle()
    id = request.session
    if is_reserved(id) or is_reserved(id := lookup.whole_session_id(store, id)):
        raise Failure(Code.BAD_REQUEST, f"{id} is the service's own session; take its edits back with `undo`")
    readers = await trio.to_thread.run_sync(_readers, store.recalls, id, lookup.footprint(store, [id]))
    return await store.change(_quarantine, id, readers, request)


def rewind(store: Store, turns: list[int]) -> None:
    """Takes out what rests on the turns that the user took back. An undo brings it back."""
    trace, memory = set(store.state.lineage.resting_on(turns)), review.standing(store)
    draft = store.owners_draft("rewind", "took back what was saved in turns that were rewound")
    _take_back(store, draft, memory, trace)
    memory.note_changes |= {id: None for id in trace if isinstance(id, str) and id in memory.notes}
    if _filled(draft, memory).items() or draft.drops or draft.reverts:
        writing.commit(store, draft)


def _take_back(
    store: Store, draft: Edit, memory: reversal.Reversal, trace: Footprint
) -> list[views.Conflict]:
    state, conflicts = store.state, []
    seqs = {state.seq_of(ref) for ref in trace if not isinstance(ref, str)}
    for edit in store.logs.edits(sorted(seqs, reverse=True)):
        if (edit.added or edit.removed or edit.withdraws) and edit.id not in state.history.undone:
            reverted, in_the_way = reversal.take_back(edit, memory, trace, state.lineage.reworded)
            draft.reverts += [edit.id] if reverted or (edit.withdraws and not edit.added) else []
            conflicts += in_the_way
    draft.drops = [staged.id for staged in state.queue.staged.values() if has_write(trace, staged)]
    return conflicts


def _filled(draft: Edit, memory: reversal.Reversal) -> Edit:
    memory.fill(draft)
    draft.to = next((entry.file for entry in (*draft.removed, *draft.added)), NOTES)
    return draft


def _quarantine(store: Store, id: str, readers: list[str], request: QuarantineSession) -> Reply:
    state, trace = store.state, lookup.footprint(store, [id])
    draft = store.owners_draft("quarantine", f"quarantined the session {id}", quarantines=id)
    memory = review.standing(store, but_for=id)
    conflicts = _take_back(store, draft, memory, trace)
    tainted = [
        note
        for note in state.notes.values()
        if (note.session == id or note.id in trace) and not note.untrusted
        if note.id not in memory.note_changes
    ]
    memory.note_changes |= {note.id: replace(note, untrusted=True) for note in tainted}
    memory.note_changes |= {note.id: None for note in state.notes.values() if note.kind and note.id in trace}
    _filled(draft, memory)
    session = state.sessions.get(id) or Session(id)  # it may be known from notes.md alone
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
    request.require(report.effects)
    return wire.report(report) if request.dry_run else replace(writing.commit(store, draft), data=report)


def _readers(log: RecallLog, id: str, trace: Footprint) -> list[str]:
    hits = ((recall.session, hit) for recall in log.recalls() for hit in recall.hits)
    return sorted({reader for reader, hit in hits if hit.session == id or hit.id in trace} - {id})
