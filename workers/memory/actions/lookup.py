"""Finding an edit, a staged write, a note or a session by what the owner calls it."""

from collections.abc import Collection

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.records import Edit, Meant, Note, Staged
from boxmaker.workers.memory.rules import lineage
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.state import Session

SHORTEST_ID = 4  # characters of a note's id that may stand for it


def find_edit(store: Store, id: str) -> Edit:
    if id not in store.state.edits:
        raise Failure(Code.NOT_FOUND, f"there is no edit {id}; `bxctl memory log` lists them")
    return store.logs.edits([store.state.edits[id]])[0]


def find_staged(store: Store, id: str) -> Staged:
    if id not in store.state.staged:
        raise Failure(
            Code.NOT_FOUND, f"no write {id} is waiting; `bxctl memory pending` lists those that are"
        )
    return store.state.staged[id]


def find_note(store: Store, id: str) -> Note:
    notes = store.state.notes
    matches = [id] if id in notes else [it for it in notes if len(id) >= SHORTEST_ID and it.startswith(id)]
    if len(matches) > 1:
        raise Failure(Code.BAD_REQUEST, f"the ids of {len(matches)} notes start with {id}; give more of it")
    if not matches:
        raise Failure(Code.NOT_FOUND, f"there is no note {id}; `bxctl memory notes` lists them")
    return notes[matches[0]]


def find_session(store: Store, id: str) -> Session:
    if id not in store.state.sessions:
        raise Failure(Code.NOT_FOUND, f"there is no session {id}; `bxctl session list` lists them")
    return store.state.sessions[id]


def origin(store: Store, file: str, text: str) -> Edit | None:
    seq = store.state.entry_origins.get((file, text))
    return store.logs.edits([seq])[0] if seq else None


def footprint(store: Store, sessions: Collection[str]) -> lineage.Footprint:
    if not sessions:
        return lineage.Footprint()
    state = store.state
    own = (state.sessions[id].edits for id in sessions if id in state.sessions)
    seqs = set(state.retirements).union(*own, *state.promotions.values())
    return lineage.trace(sessions, store.logs.edits(sorted(seqs)), state.notes)


def footprint_of(store: Store, id: str) -> lineage.Footprint:
    trace = footprint(store, [id])
    if not trace.note_ids:  # a session may be known from notes.md alone
        find_session(store, id)
    return trace


def meant_for(store: Store, id: str) -> Meant | None:
    edits = store.logs.edits([store.state.meant[id]]) if id in store.state.meant else []
    return next((meant for edit in edits for meant in edit.meant if meant.note == id), None)
