"""Finds an edit, a staged write, a note or a session by what the owner calls it."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.likeness import topic_words
from boxmaker.bxcore.protocol.records import Edit, Note, Staged
from boxmaker.bxcore.text import short_name
from boxmaker.bxcore.words import terms
from boxmaker.workers.memory.rules.lineage import Footprint, Ref
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store

T = TypeVar("T")

SHORTEST_ID = 4  # characters of an id that may stand for it


def find_edit(store: Store, id: str) -> Edit:
    if id not in store.state.history.edits:
        raise Failure(Code.NOT_FOUND, f"there is no edit {id}; `bxctl memory log` lists them")
    return store.logs.edits([store.state.history.edits[id]])[0]


def find_staged(store: Store, id: str) -> Staged:
    if id not in store.state.queue.staged:
        raise Failure(
            Code.NOT_FOUND, f"no write {id} is waiting; `bxctl memory pending` lists those that are"
        )
    return store.state.queue.staged[id]


def find_note(store: Store, id: str) -> Note:
    return _by_start(store.state.notes, id, "note", "bxctl memory notes")


def find_session(store: Store, id: str) -> Session:
    return _by_start(store.state.sessions, id, "session", "bxctl session list")


def _by_start(known: Mapping[str, T], id: str, kind: str, listing: str) -> T:
    matches = [id] if id in known else [key for key in known if len(id) >= SHORTEST_ID and key.startswith(id)]
    if len(matches) > 1:
        raise Failure(Code.BAD_REQUEST, f"the ids of {len(matches)} {kind}s start with {id}; give more of it")
    if not matches:
        raise Failure(Code.NOT_FOUND, f"there is no {kind} {id}; `{listing}` lists them")
    return known[matches[0]]


def whole_session_id(store: Store, id: str) -> str:
    """Completes a session's id, also for a session that is known from notes.md alone."""
    is_whole = id in store.state.sessions or any(note.session == id for note in store.state.notes.values())
    return id if is_whole else find_session(store, id).id


def projects_called(store: Store, name: str, aliases: Collection[str] = ()) -> frozenset[str]:
    """Lists what the owner's name for a project stands for: a short one may be that of several."""
    alike = {id for id in store.state.projects if id and short_name(id) == name}
    return store.state.names_of(name, aliases) | alike


def find_project(store: Store, name: str) -> str:
    matches = sorted(projects_called(store, name) - store.state.names_of(name))
    if len(matches) > 1:
        raise Failure(Code.BAD_REQUEST, f"several projects are called {name}; name one: {', '.join(matches)}")
    return matches[0] if matches else name


def entries_about(store: Store, query: str) -> list[tuple[str, str]]:
    """Lists the entries that hold half of a query's topic or more, in whole words or their starts."""
    wanted, found = topic_words(query), []
    for name, file in store.identity.items():
        file.look()
        for entry in file.entries:
            own = terms(entry)
            held = [word for word in wanted if any(term.startswith(word) for term in own)]
            if held and 2 * len(held) >= len(wanted):
                found.append((str(name), entry))
    return found


def origin(store: Store, file: str, text: str) -> Edit | None:
    seq = store.state.entries.origins.get((file, text))
    return store.logs.edits([seq])[0] if seq else None


def footprint(store: Store, sessions: Collection[str], batch: str | None = None) -> Footprint:
    """Finds all that rests on some sessions, or on an import."""
    state = store.state
    own: list[Ref] = [*state.history.batches.get(batch or "", ())]
    for session in filter(None, map(state.sessions.get, sessions)):
        own += [*session.turns, *session.edits]
    if sessions:  # a header may name a session that the logs do not know
        own += (note.id for note in state.notes.values() if note.session in sessions and not note.source)
        own += (staged.seq for staged in state.queue.staged.values() if staged.session in sessions)
    return set(state.lineage.resting_on(own))
