"""Lets a note that is saved already supersede an older one."""

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import NOTES, Reply, Retire
from boxmaker.workers.memory.actions import writing
from boxmaker.workers.memory.rules import write_rules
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
    if not new or new.session != session.id or new is old or state.successor(new.id):
        raise Failure(Code.STALE, f"this session has no newer note to put in its place; {ADVICE}")
    if new.supersedes == old.id:
        return Reply(ok=True, text=f"the note {new.id} names that note already; nothing changed")
    if new.supersedes:
        raise Failure(Code.CONFLICT, f"the note {new.id} replaces another already; {ADVICE}")
    # A note from before the session read something must not carry out what it wants now.
    read = write_rules.taint(session.class_, session.untrusted)
    if read != write_rules.taint(new.class_, new.untrusted) and not new.untrusted:
        raise Failure(Code.NOT_ALLOWED, f"nothing changed: {read}; {ADVICE}")
    if new.class_ == "secret" and old.class_ != "secret":
        raise Failure(
            Code.NOT_ALLOWED, "nothing changed: a secret note supersedes only one that is secret too"
        )
    draft = store.draft(session, "retire", key)
    draft.to, draft.notes_removed, draft.notes_added = NOTES, [new], [replace(new, supersedes=old.id)]
    fate = "is marked as disputed until the owner trusts" if new.untrusted else "is superseded by"
    draft.answer = f"the note {old.id} {fate} the note {new.id}"
    return writing.commit(store, draft)
