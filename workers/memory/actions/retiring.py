"""Takes notes out of use: one that a saved note replaces, or nothing does, or that has left its file."""

from msgspec.structs import replace

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import ListFile, Reply, Retire
from boxmaker.bxcore.protocol.records import Edit, Listed, Note
from boxmaker.bxcore.text import count
from boxmaker.workers.memory.actions import lookup, writing
from boxmaker.workers.memory.rules import claims, write_rules
from boxmaker.workers.memory.rules.excerpts import topics
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store

ADVICE = "save a new note with `supersedes` instead"


def retire(store: Store, session: Session, request: Retire) -> Reply:
    key, state = writing.stored_key(session, request.key), store.state
    if reply := writing.first_answer(store, key):
        return reply
    old, new = state.notes.get(request.id), state.notes.get(request.by or session.last_note or "")
    if not old:
        raise Failure(Code.STALE, "no note has that id, so nothing changed")
    draft, read = store.draft(session, "retire", key), write_rules.taint(session.class_, session.untrusted)
    copies = state.copies_of(old, state.names_of(session.project, request.project_aliases))
    if not request.by and not (new and _may_replace(new, old, copies) and not state.successor(new.id)):
        if session.untrusted or (read and old.class_ != "secret"):
            raise Failure(Code.NOT_ALLOWED, f"nothing changed: {read}; {ADVICE}")
        return _withdraw(store, draft, copies)
    if not new or new.session != session.id or new is old or state.successor(new.id):
        raise Failure(Code.STALE, f"this session has no newer note to put in its place; {ADVICE}")
    if old.id in new.replaces:
        return Reply(ok=True, text=f"the note {new.id} names that note already; nothing changed")
    # A note from before the session read something must not carry out what it wants now.
    if read != write_rules.taint(new.class_, new.untrusted) and not new.untrusted:
        raise Failure(Code.NOT_ALLOWED, f"nothing changed: {read}; {ADVICE}")
    if new.class_ == "secret" and old.class_ != "secret":
        raise Failure(
            Code.NOT_ALLOWED, "nothing changed: a secret note supersedes only one that is secret too"
        )
    first, *others = (id for id in dict.fromkeys([*new.replaces, *copies]) if id != new.id)
    draft.notes_removed = [new]
    draft.notes_added = [replace(new, supersedes=first, also_supersedes=others)]
    fate = "is marked as disputed until the owner trusts" if new.untrusted else "is superseded by"
    draft.answer = f"the note {old.id} {fate} the note {new.id}"
    return writing.commit(store, draft)


def withdraw(store: Store, id: str) -> Reply:
    return _withdraw(store, store.owners_draft("retire"), store.state.copies_of(lookup.find_note(store, id)))


def list_file(store: Store, session: Session, request: ListFile) -> Reply:
    """Records which of the session's notes a file holds now. The answer counts those that it has lost."""
    if read := write_rules.taint(session.class_, session.untrusted):
        raise Failure(Code.NOT_ALLOWED, f"nothing changed: {read}")
    state, listings = store.state, store.state.withdrawals.listings[request.file]
    held = {
        note.id for note in filter(None, map(state.notes.get, request.notes)) if note.session == session.id
    }
    # Under a former name of the project, the file was imported by another session.
    former = [each.session for each in listings.values() if each.project in request.project_aliases]
    lost = 0
    for id, notes in ({id: set[str]() for id in former} | {session.id: held}).items():
        if notes != (before := {*listings[id].notes} if id in listings else set()):
            stamp = state.sessions[id].stamp(times.now())
            store.commit(Listed(**stamp, batch=request.batch, file=request.file, notes=sorted(notes)))
            lost += sum(note in state.withdrawals for note in before - notes)
    return Reply(ok=True, text=f"withdrew {count(lost, 'note')} that it no longer holds" if lost else "")


def _may_replace(new: Note, old: Note, copies: list[str]) -> bool:
    return (
        new.id not in copies and new.time >= old.time and claims.are_alike(topics(new.text), topics(old.text))
    )


def _withdraw(store: Store, draft: Edit, copies: list[str]) -> Reply:
    draft.withdraws = [id for id in copies if id not in store.state.withdrawals]
    draft.answer = f"the note {copies[0]} is withdrawn"
    if not draft.withdraws:
        return Reply(ok=True, text=f"{draft.answer} already; nothing changed")
    return writing.commit(store, draft)
