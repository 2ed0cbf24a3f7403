"""Carries out the owner's trust in one note, and decisions on a whole session."""

from collections.abc import Collection

import trio
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import NOTES, Add, Replace, Reply
from boxmaker.bxcore.protocol.owner import DecideSession, Trust
from boxmaker.bxcore.protocol.records import Edit, Note, Vouching
from boxmaker.bxcore.text import count
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import lookup, review, writing
from boxmaker.workers.memory.rules import entries, write_rules
from boxmaker.workers.memory.store.commit import Store


def trust(store: Store, request: Trust) -> Reply:
    note, state, finish = lookup.find_note(store, request.id), store.state, request.finish
    if request.through is not None and state.notes.last_change(note.id) > request.through:
        raise Failure(Code.STALE, f"the note {note.id} has changed since it was shown; look at it again")
    meant = state.queue.diverted.get(note.id)
    finishing = bool(meant and (finish or (meant.old and note.class_ != "secret")))
    if not (note.untrusted or finishing):
        return Reply(ok=True, text=f"the note {note.id} is trusted already; nothing changed")
    draft, failures = _trusting(store, [note], [note.id] * finishing)
    if failures and finish:
        advice = f"`bxctl memory promote {note.id} FILE` adds it as a new entry"
        raise Failure(failures[0].code, f"{_cause(failures[0])}; {advice}")
    draft.answer = f"the note {note.id} is now trusted"
    if draft.promotes:
        draft.answer += ", and the change that it was meant to be is made"
    elif failures:
        draft.answer += f", but the change that it was meant to be is not made: {_cause(failures[0])}"
    return writing.commit(store, draft)


async def decide_session(store: Store, request: DecideSession) -> Reply:
    await store.settle()
    id = lookup.whole_session_id(store, request.id)
    if request.verdict == "trust":
        return await store.change(_trust_session, id, request.through)
    through = store.logs.head if request.through is None else request.through
    staged = [it.id for it in store.state.queue.staged.values() if it.session == id and it.seq <= through]
    left = []
    for write in staged:
        await trio.lowlevel.checkpoint()
        try:
            await store.change(review.accept if request.verdict == "accept" else review.reject, write)
        except Failure as failure:
            if failure.code == Code.STORAGE:
                raise
            left.append(f"{write} still waits: {_cause(failure)}")
    decided = count(len(staged) - len(left), "write")
    if request.verdict == "accept":
        return Reply(ok=True, text="; ".join([f"accepted {decided}", *left]))
    return await store.change(_discard_notes, id, through, decided)


def _notes_of(store: Store, session: str, through: int | None) -> list[Note]:
    """Lists the notes that rest on a session; with `through`, only those that a review has shown."""
    state = store.state
    ids = (
        state.notes
        if through is None
        else [id for id in state.queue.unreviewed if state.notes.last_change(id) <= through]
    )
    own = lookup.footprint(store, [session])
    return [note for id in ids if (note := state.notes[id]).session == session or id in own]


def _trust_session(store: Store, id: str, shown: int | None) -> Reply:
    """Trusts a session so far. What it says later stays untrusted: the outside text is in its context."""
    state, session = store.state, store.state.sessions.get(id)
    if session and session.quarantined:
        raise Failure(Code.NOT_ALLOWED, f"the session {id} is in quarantine; trust its notes one by one")
    through = store.logs.head if shown is None else min(shown, store.logs.head)
    quarantined = [id for id, other in state.sessions.items() if other.quarantined]
    poison = lookup.footprint(store, quarantined)
    notes = (note for note in _notes_of(store, id, shown) if note.id not in poison)
    doubted = [note for note in notes if note.untrusted or note.id in state.queue.diverted]
    sound = [note for note in doubted if not sanitizer.flag(note.text)]
    draft, failures = _trusting(store, sound, {note.id for note in sound if note.class_ != "secret"})
    if session and session.untrusted and any(session.vouched < seq <= through for seq in session.turns):
        draft.trusts = Vouching(id, session.vouched, through)
    remarks = {
        f"{count(len(draft.promotes), 'change')} made to the block": draft.promotes,
        f"{count(len(failures), 'change')} could not be made": failures,
        f"{count(len(doubted) - len(sound), 'flagged note')} left untrusted": doubted != sound,
    }
    said = "".join(f"; {remark}" for remark, applies in remarks.items() if applies)
    if not (draft.items() or draft.trusts or draft.promotes):
        return Reply(ok=True, text=f"the session {id} has nothing more to trust{said}")
    done = f"{count(len(draft.notes_added), 'note')} and its turns so far"
    draft.answer = f"trusted the session {id}: {done}{said}; `bxctl memory undo {draft.id}` takes it back"
    return writing.commit(store, draft)


def _trusting(store: Store, notes: list[Note], finishing: Collection[str]) -> tuple[Edit, list[Failure]]:
    """Drafts an edit that clears the notes' marks and makes the writes that they were meant to be."""
    draft, failures = store.owners_draft("trust"), []
    after = {name: file.entries for name, file in store.identity.items()}
    for note in notes:
        if meant := note.id in finishing and store.state.queue.diverted.get(note.id):
            args = Replace(meant.file, meant.old, note.text) if meant.old else Add(meant.file, note.text)
            step = replace(store.owners_draft("promote"), promotes=[note.id])
            try:
                write_rules.decide(
                    step, args, write_rules.Situation((), after[meant.file], store.limits[meant.file])
                )
            except Failure as failure:
                failures.append(failure)
            else:
                after[meant.file] = entries.patch(meant.file, after[meant.file], step.removed, step.added)
                draft.promotes.append(note.id)
    for name, file in store.identity.items():
        removed, added = entries.difference(name, file.entries, after[name])
        draft.removed += removed
        draft.added += added
    draft.notes_removed = [note for note in notes if note.untrusted]
    draft.notes_added = [replace(note, untrusted=False) for note in draft.notes_removed]
    draft.to = next((entry.file for entry in draft.added), NOTES)
    return draft, failures


def _cause(failure: Failure) -> str:
    # Never a stale write's own text, which may quote an entry where no forget would find it.
    return "the entry that it was to replace has changed" if failure.code == Code.STALE else failure.text


def _discard_notes(store: Store, session: str, through: int, rejected: str) -> Reply:
    notes = _notes_of(store, session, through)
    answer = f"removed {count(len(notes), 'note')} and rejected {rejected}"
    if not notes:
        return Reply(ok=True, text=answer)
    draft = replace(store.owners_draft("discard"), to=NOTES, notes_removed=notes, answer=answer)
    return writing.commit(store, draft)
