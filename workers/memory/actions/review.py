"""Carries out the owner's decisions on one edit, staged write or note. `Store.change` runs each."""

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import Add, IdentityFile, Replace, Reply, TakeNote
from boxmaker.bxcore.protocol.records import HAND_EDIT, Edit
from boxmaker.workers.memory.actions import lookup, writing
from boxmaker.workers.memory.rules import entries, reversal, write_rules
from boxmaker.workers.memory.rules.quoting import inline
from boxmaker.workers.memory.store.commit import Store


def standing(store: Store, but_for: str | None = None) -> reversal.Reversal:
    """Gets memory ready to have edits taken back. The quarantine of the session `but_for` does not count."""
    state = store.state
    quarantined = {id for id, session in state.sessions.items() if session.quarantined and id != but_for}
    files = {name: file.entries for name, file in store.identity.items()}
    return reversal.Reversal(files, state.entries.authors, state.notes, lookup.footprint(store, quarantined))


def undo(store: Store, id: str) -> Reply:
    edit = lookup.find_edit(store, id)
    if by := store.state.history.undone.get(id):
        raise Failure(Code.CONFLICT, f"edit {id} was already undone, by edit {by}")
    if edit.trusts and store.state.sessions[edit.trusts.session].vouched != edit.trusts.through:
        raise reversal.cannot_undo(edit, "a later edit has changed its session's trust")
    memory = standing(store, but_for=edit.quarantines)
    draft, queue = store.owners_draft("undo"), store.state.queue
    draft.drops = [id for id in edit.restages if id in queue.staged]
    rejected = filter(None, map(queue.turned_down.get, edit.turned_down))
    draft.restages = [write.id for write in rejected if not store.state.sessions[write.session].quarantined]
    reversal.undo(draft, edit, memory)
    for name, after in memory.after.items():
        size, limit = entries.size(after), store.limits[name]
        # A hand edit may have started from a file that was past its limit.
        if size > max(limit, entries.size(memory.files[name])) and edit.action != HAND_EDIT:
            raise Failure(
                Code.FULL, f"undoing {id} would make {name} {size} of {limit} characters; make room first"
            )
    return writing.commit(store, draft)


def accept(store: Store, id: str) -> Reply:
    staged = lookup.find_staged(store, id)
    assert staged.args and not isinstance(staged.args, TakeNote)
    writing.check_promotion(store, staged.promotes)
    draft = store.draft(store.state.sessions[staged.session], str(staged.args.__struct_config__.tag))
    draft.class_, draft.untrusted, draft.project = staged.class_, staged.untrusted, staged.project
    draft.after_turn, draft.approved, draft.batch = staged.after_turn, staged.approved, staged.batch
    draft.accepts, draft.promotes, draft.imported = id, staged.promotes, staged.imported
    return _commit_write(store, draft, staged.args)


def reject(store: Store, id: str) -> Reply:
    args = lookup.find_staged(store, id).args
    assert args and not isinstance(args, TakeNote)
    return writing.commit(store, store.owners_draft("reject", f"rejected {id}", to=args.file, undoes=id))


def promote(store: Store, id: str, file: IdentityFile | None) -> Reply:
    note = lookup.find_note(store, id)
    meant = store.state.queue.meant.get(note.id)
    # Naming the file asks for a plain entry: the way on when the entry that it was to replace is gone.
    old = meant.old if meant and not file else None
    file = file or (meant.file if meant else note.source) or "memory.md"
    args = Replace(file, old, note.text) if old else Add(file, note.text)
    try:
        return _commit_write(store, store.owners_draft("promote", promotes=[note.id]), args)
    except Failure as failure:
        if failure.code != Code.STALE:
            raise
        advice = f"`bxctl memory promote {note.id} {file}` adds it as a new entry"
        raise Failure(Code.STALE, f"the entry that this note was to replace has changed; {advice}") from None


def pin(store: Store, id: str, pinned: bool) -> Reply:
    note, said = lookup.find_note(store, id), "pinned" if pinned else "not pinned"
    if note.pinned == pinned:
        return Reply(ok=True, text=f"the note {note.id} is {said}; nothing changed")
    if pinned and (note.untrusted or note.class_ == "secret"):
        raise Failure(Code.NOT_ALLOWED, f"the note {note.id} is untrusted or secret, so no brief shows it")
    draft = store.owners_draft("pin" if pinned else "unpin", f"the note {note.id} is now {said}")
    draft.notes_removed, draft.notes_added = [note], [replace(note, pinned=pinned)]
    return writing.commit(store, draft)


def discard(store: Store, id: str) -> Reply:
    note = lookup.find_note(store, id)
    draft = store.owners_draft("discard", f"removed the note {note.id}", notes_removed=[note])
    retired = list(filter(store.state.successor, store.state.notes.claims.behind([note], store.state.notes)))
    reply = writing.commit(store, draft)
    # Only in the reply: a forget would not find these words in the journal's answer.
    back = {store.state.notes[id].text: id for id in reversed(retired) if not store.state.successor(id)}
    lines = (
        f'"{inline(text, 200)}" holds again; `bxctl memory withdraw {id}` drops it'
        for text, id in back.items()
    )
    return replace(reply, text="\n".join([reply.text, *lines]))


def leave(store: Store, id: str) -> Reply:
    id = lookup.find_note(store, id).id
    return writing.commit(store, store.owners_draft("leave", f"left the note {id} as it is", reviews=id))


def leave_replies(store: Store, session: str) -> Reply:
    answer = f"the replies of {session} stay withheld; review asks again only if it goes on"
    return writing.commit(store, store.owners_draft("leave", answer, reviews=session))


def _commit_write(store: Store, draft: Edit, args: write_rules.IdentityArgs) -> Reply:
    outcome = writing.decide(store, draft, args, review=False)
    if isinstance(outcome, write_rules.Unchanged):  # journalled all the same, which takes it off the queue
        draft.to, draft.answer = args.file, outcome.answer
    return writing.commit(store, draft)
