"""Carries out the owner's trust in one note, and decisions on a whole session."""

from collections.abc import Collection
from itertools import takewhile

import trio
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import NOTES, Add, Replace, Reply
from boxmaker.bxcore.protocol.owner import DecideSession, Trust
from boxmaker.bxcore.protocol.records import Edit, Note, Vouching
from boxmaker.bxcore.text import count
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import conversations, lookup, queries, review, writing
from boxmaker.workers.memory.rules import entries, write_rules
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store


def trust(store: Store, request: Trust) -> Reply:
    note, state, finish = lookup.find_note(store, request.id), store.state, request.finish
    request.require([queries.note_view(store, note.id).effect])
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
    if request.verdict == "leave":
        return await store.change(review.leave_replies, id)
    if request.verdict != "accept":
        return await store.change(_trust_session if request.verdict == "trust" else _discard_all, id, request)
    staged, left = _staged_of(store, id, request), []
    for write in staged:
        await trio.lowlevel.checkpoint()
        try:
            await store.change(review.accept, write)
        except Failure as failure:
            if failure.code == Code.STORAGE:
                raise
            left.append(f"{write} still waits: {_cause(failure)}")
    return Reply(ok=True, text="; ".join([f"accepted {count(len(staged) - len(left), 'write')}", *left]))


def _staged_of(store: Store, session: str, request: DecideSession) -> list[str]:
    own = (write for write in queries.staged_views(store) if write.session == session)
    return [write.id for write in own if request.covers(write.effect)]


def _notes_of(store: Store, session: str, request: DecideSession) -> list[Note]:
    """Lists the notes that rest on a session and were shown. Only trust reaches those that no longer wait."""
    state, own = store.state, lookup.footprint(store, [session])
    ids = state.notes if request.verdict == "trust" and request.shown is None else state.queue.unreviewed
    views = queries.note_views(store, (id for id in ids if state.notes[id].session == session or id in own))
    return [view.note for view in views if request.covers(view.effect)]


def _vouching(store: Store, session: Session, request: DecideSession) -> tuple[Vouching | None, int]:
    """Reaches up to the first turn that was not shown. Also counts the turns that it trusts."""
    waiting = conversations.judged_turns(store, session, conversations.untrusted_turns(store, session))
    shown = list(takewhile(lambda turn: request.covers(turn.effect), waiting))
    spared = [view.turn.seq for view in shown if view.flag]
    trust = Vouching(session.id, session.vouched, shown[-1].turn.seq, spared) if shown else None
    return trust, len(shown) - len(spared)


def _trust_session(store: Store, id: str, request: DecideSession) -> Reply:
    """Trusts a session so far. What it says later stays untrusted: the outside text is in its context."""
    state, session = store.state, store.state.sessions.get(id)
    if session and session.quarantined:
        raise Failure(Code.NOT_ALLOWED, f"the session {id} is in quarantine; trust its notes one by one")
    quarantined = [id for id, other in state.sessions.items() if other.quarantined]
    poison = lookup.footprint(store, quarantined)
    notes = (note for note in _notes_of(store, id, request) if note.id not in poison)
    doubted = [note for note in notes if note.untrusted or note.id in state.queue.diverted]
    sound = [note for note in doubted if not sanitizer.flag(note.text)]
    draft, failures = _trusting(store, sound, {note.id for note in sound if note.class_ != "secret"})
    draft.trusts, turns = _vouching(store, session or Session(id), request)
    spared = draft.trusts.spared if draft.trusts else []
    remarks = {
        f"{count(len(draft.promotes), 'change')} made to the block": draft.promotes,
        f"{count(len(failures), 'change')} could not be made": failures,
        f"{count(len(doubted) - len(sound), 'flagged note')} left untrusted": doubted != sound,
        f"{count(len(spared), 'flagged turn')} left untrusted": spared,
    }
    said = "".join(f"; {remark}" for remark, applies in remarks.items() if applies)
    if not (draft.items() or draft.trusts or draft.promotes):
        return Reply(ok=True, text=f"the session {id} has nothing more to trust{said}")
    done = f"{count(len(draft.notes_added), 'note')} and {count(turns, 'turn')}"
    draft.answer = f"trusted the session {id}: {done}{said}; `bxctl memory undo {draft.id}` takes it back"
    return writing.commit(store, draft)


def _trusting(store: Store, notes: list[Note], finishing: Collection[str]) -> tuple[Edit, list[Failure]]:
    """Drafts an edit that clears the notes' marks and makes the writes that they were meant to be."""
    draft, failures = store.owners_draft("trust"), []
    after = {name: file.entries for name, file in store.identity.items()}
    for note in notes:
        if meant := note.id in finishing and store.state.queue.diverted.get(note.id):
            args = Replace(meant.file, meant.old, note.text) if meant.old else Add(meant.file, note.text)
            step = store.owners_draft("promote", promotes=[note.id])
            situation = write_rules.Situation((), after[meant.file], store.limits[meant.file])
            try:
                write_rules.decide(step, args, situation)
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


def _discard_all(store: Store, session: str, request: DecideSession) -> Reply:
    """Throws out all that waits in one edit, so that one undo brings it back."""
    notes, staged = _notes_of(store, session, request), _staged_of(store, session, request)
    answer = f"removed {count(len(notes), 'note')} and rejected {count(len(staged), 'write')}"
    if not (notes or staged):
        return Reply(ok=True, text=answer)
    return writing.commit(store, store.owners_draft("discard", answer, notes_removed=notes, drops=staged))
