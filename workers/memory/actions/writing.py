"""Takes a write from its request to its commit: settling, repeats, the rules, review."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import OWNER, Args, Memory, Reply, TakeNote
from boxmaker.bxcore.protocol.records import Answered, AnyRecord, Edit, Entry, Record, Staged, Turn
from boxmaker.bxcore.text import digest
from boxmaker.workers.memory.rules import arguments, write_rules
from boxmaker.workers.memory.rules.claims import Claim
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store import disputes
from boxmaker.workers.memory.store.commit import Store

# Failures that depend on the state of memory: a repeat could succeed, so their answer is kept.
KEPT_FAILURES = (Code.STALE, Code.FULL, Code.NOT_ALLOWED)


def stored_key(session: Session, key: str | None) -> str | None:
    # A digest, since a host may build its keys from the text itself.
    return digest(session.id, key, length=24) if key else None


def first_answer(
    store: Store, key: str | None, imported: bool = False, names_note: bool = False
) -> Reply | None:
    for record in store.logs.read([store.state.history.find_key(key)] if key else []):
        if record.key == key:  # an import that was taken back has lost its keys
            return replace(answer_of(record, names_note), repeat=imported or None)
    if key in store.state.history.forgotten:  # in another home, or with no key of its own
        return Reply(ok=True, text="this was forgotten", repeat=imported or None)
    return None


def answer_of(record: AnyRecord, names_note: bool = False) -> Reply:
    match record:
        case Edit():
            note = record.notes_added[0].id if names_note and record.notes_added else None
            return Reply(ok=True, text=record.answer, edit=record.id, note=note)
        case Staged():
            return Reply(ok=True, text=record.answer, pending=record.id)
        case Turn():
            return Reply(ok=True, text=f"stored turn {record.turn}", turn=record.turn)
        case Answered():
            return record.reply
    raise AssertionError("a record of labels has no key")


def commit(store: Store, record: AnyRecord, names_note: bool = False) -> Reply:
    if isinstance(record, Edit):
        record.withdraws += store.state.unsaid_by(record)
        _take_out_superseded(store, record)
    store.commit(record)
    if isinstance(record, Edit) and record.flag:
        log(
            f"a memory write from session {record.session} matches the rule {record.flag}; it was saved in "
            f"notes.md as an untrusted note (edit {record.id}){runbook('memory-write-flagged')}"
        )
    return answer_of(record, names_note)


def _take_out_superseded(store: Store, edit: Edit) -> None:
    """Has an edit that supersedes or withdraws a note also remove the entries that were copied from it."""
    state = store.state
    may_change_block = edit.session == OWNER or not (
        store.settings.memory.review or write_rules.taint(edit.class_, edit.untrusted)
    )
    if not may_change_block or edit.undoes or edit.action in ("pin", "unpin"):
        return
    old = [
        older.id
        for note in edit.notes_added
        for older in filter(None, map(state.notes.get, note.replaces))
        if Claim.of(note).counts_against(older)
    ]
    stale = set(state.lineage.resting_on(old + edit.withdraws))
    edit.removed += (
        Entry(name, text, at)
        for name, texts in state.entries.by_file.items()
        for at, text in enumerate(texts)
        if stale and (state.entries.authors.get((name, text)), text) in stale
        if not any((entry.file, entry.text) == (name, text) for entry in edit.removed)
    )


async def submit(store: Store, session: Session, request: Memory, promotes: Sequence[str] = ()) -> Reply:
    """Lets the files that a write may touch settle, and makes it. A job's write may promote notes."""
    if request.time and not request.imported:
        raise Failure(Code.BAD_REQUEST, "bad request: only an imported note may have a `time`")
    request.time = moment(request.time)
    named = [] if isinstance(request.args, TakeNote) else [store.identity[request.args.file]]
    return await store.change(_write, session, request, list(promotes), files=[*named, store.notes])


def _write(store: Store, session: Session, request: Memory, promotes: list[str]) -> Reply:
    key, names_note = stored_key(session, request.key), request.similar or bool(request.batch)
    if reply := first_answer(store, key, request.imported, names_note):
        return reply
    draft = store.draft(session, str(request.args.__struct_config__.tag), key, request.project)
    draft.imported, draft.batch, draft.promotes = request.imported, request.batch, promotes
    draft.approved = draft.untrusted and disputes.is_vouched(store, session, request.args, request.approved)
    review = (request.review or store.settings.memory.review) and session.id != OWNER
    try:
        check_promotion(store, promotes)
        outcome = decide(store, draft, request.args, review=review, note_time=request.time)
    except Failure as failure:
        if failure.code not in KEPT_FAILURES:
            raise
        return _keep_answer(store, draft, wire.failed(failure))
    if isinstance(outcome, write_rules.Unchanged):
        return _keep_answer(store, draft, Reply(ok=True, text=outcome.answer))
    if isinstance(outcome, write_rules.Stage):
        return _stage(store, draft, arguments.storable(request.args))
    for note in outcome.notes_added:
        if old := store.state.notes.get(note.supersedes or ""):
            copies = store.state.copies_of(old, store.state.names_of(note.project, request.project_aliases))
            note.also_supersedes = copies[1:]
            note.pinned = note.session == OWNER and any(store.state.notes[id].pinned for id in copies)
    return commit(store, outcome, names_note)


def decide(
    store: Store, draft: Edit, args: Args, *, review: bool, note_time: str | None = None
) -> Edit | write_rules.Unchanged | write_rules.Stage:
    situation = write_rules.Situation(
        store.state.notes, review=review, rule_of=store.state.entries.broken_rule, note_time=note_time
    )
    if not isinstance(args, TakeNote):
        situation.entries, situation.limit = store.identity[args.file].entries, store.limits[args.file]
    with refusals_logged(draft.session):
        return write_rules.decide(draft, args, situation)


def check_promotion(store: Store, note_ids: Sequence[str]) -> None:
    """Fails unless the notes may still be promoted. A job's plan may be old, and a staged one much older."""
    for id in note_ids:
        note = store.state.notes.get(id)
        if note is None or store.state.successor(id):
            raise Failure(Code.STALE, f"the note {id[:40]} is gone or superseded, so it was not promoted")
        if note.untrusted or note.class_ == "secret":
            raise Failure(Code.NOT_ALLOWED, f"the note {id} is untrusted or secret, so it was not promoted")


def _fields_of(draft: Edit, *names: str) -> dict[str, Any]:
    """Gives those of a draft's fields that every record has, and the named ones."""
    return {name: getattr(draft, name) for name in (*Record.__struct_fields__, *names)}


def _keep_answer(store: Store, draft: Edit, reply: Reply) -> Reply:
    if draft.key:
        store.commit(Answered(reply=reply, **_fields_of(draft)))
    return reply


def _stage(store: Store, draft: Edit, args: Args) -> Reply:
    gist = arguments.gist(args)
    for staged in store.state.queue.staged.values():
        # Each session has its own, so that a quarantine of one leaves the other's.
        if staged.session == draft.session and staged.args and arguments.gist(staged.args) == gist:
            return _keep_answer(store, draft, answer_of(staged))
    id = f"p{store.logs.head + 1}"
    answer = f"staged as {id}: nothing changes until the owner accepts it"
    carried = _fields_of(draft, "promotes", "after_turn", "imported", "approved")
    return commit(store, Staged(id=id, args=args, answer=answer, **carried))


def moment(given: str | None, field_name: str = "time") -> str | None:
    try:
        return None if given is None else times.restamp(given)
    except ValueError as error:
        raise Failure(Code.BAD_REQUEST, f"bad request: `{field_name}`: {error}") from None


@contextmanager
def refusals_logged(session: str) -> Iterator[None]:
    try:
        yield
    except arguments.Refused as refusal:
        pointer = runbook("memory-write-refused")
        log(f"a memory write from session {session} was refused by the rule {refusal.rule}{pointer}")
        raise
