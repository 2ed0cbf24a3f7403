"""Cleaning up after a poisoned session, in one edit."""

from dataclasses import dataclass

import trio
from msgspec.structs import replace

from boxmaker.bxcore import views, wire
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.messages import JOB_PREFIX, NOTES, OWNER, Reply
from boxmaker.bxcore.records import Edit, Entry
from boxmaker.workers.memory import inspection, reversal, review, writing
from boxmaker.workers.memory.recall_log import RecallLog
from boxmaker.workers.memory.store import Store


@dataclass
class Footprint:
    """What one session put into memory, itself or through promotions of its notes."""

    note_ids: set[str]
    edits: list[tuple[Edit, list[Entry]]]  # newest first, each with the entries that came from the session

    @property
    def entry_texts(self) -> set[str]:
        return {entry.text for _, added in self.edits for entry in added}


def footprint(store: Store, id: str) -> Footprint:
    history = store.history
    own = store.logs.edits(history.sessions[id].edits) if id in history.sessions else []
    note_ids = {note.id for edit in own for note in edit.notes_added if note.how == "noted"}
    note_ids |= {note.id for note in history.notes.values() if note.session == id and note.how == "noted"}
    if not note_ids:
        inspection.find_session(store, id)
    promotions = store.logs.edits({seq for note in note_ids for seq in history.promotions.get(note, ())})
    edits = []
    for edit in sorted({edit.seq: edit for edit in (*own, *promotions)}.values(), key=lambda edit: -edit.seq):
        # One run of a job may have promoted other sessions' notes too.
        clean = {history.notes[n].text for n in edit.promotes if n in history.notes and n not in note_ids}
        if edit.added or edit.removed:
            edits.append((edit, [entry for entry in edit.added if entry.text and entry.text not in clean]))
    return Footprint(note_ids, edits)


async def quarantine(store: Store, id: str, dry_run: bool) -> Reply:
    if id == OWNER or id.startswith(JOB_PREFIX):
        raise Failure("bad-request", f"{id} is the service's own session; take its edits back with `undo`")
    readers = await trio.to_thread.run_sync(_readers, store.recalls, id)
    await writing.settle(store, store.files)
    history, trace, memory = store.history, footprint(store, id), review.standing(store)

    earlier = [other.id for other in history.sessions.values() if other.quarantined and other.id != id]
    barred = {text for other in earlier for text in footprint(store, other).entry_texts}
    conflicts = []
    for edit, poisoned in trace.edits:
        if edit.id not in history.undone:
            conflicts += reversal.take_back(edit, poisoned, memory, barred)
    texts = trace.entry_texts
    # A moved entry is a note of whoever moved it, yet its text is still this session's.
    tainted = [
        note
        for note in history.notes.values()
        if note.session == id or (note.how != "noted" and note.text in texts)
        if note.id not in memory.note_changes and not note.untrusted
    ]
    memory.note_changes |= {note.id: replace(note, untrusted=True) for note in tainted}

    draft = memory.fill(store.owners_draft("quarantine"))
    draft.to = next((entry.file for entry in (*draft.removed, *draft.added)), NOTES)
    draft.quarantines, draft.reverts, draft.answer = id, memory.taken_back, f"quarantined the session {id}"
    draft.drops = [
        staged.id
        for staged in history.staged.values()
        if staged.session == id or not trace.note_ids.isdisjoint(staged.promotes)
    ]
    report = views.Quarantine(
        session=id,
        undone=draft.reverts,
        entries_removed=[entry.text for entry in draft.removed],
        entries_restored=[entry.text for entry in draft.added],
        conflicts=conflicts,
        dropped=draft.drops,
        notes=len(tainted),
        turns=len(history.sessions[id].turns) if id in history.sessions else 0,
        readers=readers,
    )
    return wire.report(report) if dry_run else replace(writing.commit(store, draft), data=report)


def _readers(log: RecallLog, id: str) -> list[str]:
    readers = {recall.session for recall in log.recalls() if any(hit.session == id for hit in recall.hits)}
    return sorted(readers - {id})
