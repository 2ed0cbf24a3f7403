"""Makes the page's changes. A button holds one of the owner's typed calls as JSON, and this sends it on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import owner, wire
from boxmaker.bxcore.protocol.binding import Bound, marks
from boxmaker.bxcore.protocol.jobs import RunJob
from boxmaker.bxcore.protocol.messages import Add, Replace, TakeNote
from boxmaker.bxctl.link.admin import ask, fetch
from boxmaker.bxctl.web.pages import note_if_any
from boxmaker.bxctl.web.rendering import legible
from boxmaker.workers.memory import sanitizer

PageCall = (
    owner.Write
    | owner.Accept
    | owner.Reject
    | owner.Trust
    | owner.Leave
    | owner.Discard
    | owner.Pin
    | owner.Promote
    | owner.DecideSession
    | owner.Undo
    | owner.QuarantineSession
    | owner.Forget
    | RunJob
)
SEARCHED_EDITS = 200  # for what has taken an entry's place


class Performed(NamedTuple):
    text: str
    edit: str | None = None
    is_reversible: bool = False
    note: str | None = None  # the note that it saved


class Objection(Failure):
    """This is a refusal with a way on: a button that sends `call`, under the texts that it concerns."""

    def __init__(self, text: str, label: str, call: PageCall, texts: Sequence[str] = ()) -> None:
        super().__init__(Code.NOT_CONFIRMED, text)
        self.offer = {"label": label, "call": msgspec.to_builtins(call), "texts": list(map(legible, texts))}


def perform(body: bytes, is_warned: bool) -> Performed:
    call = wire.decode(body, PageCall)
    if not is_warned and (danger := _danger(call)):
        raise Objection(
            f"{danger}. Your agent would be told it as if it were your own word", "Do it anyway", call
        )
    if isinstance(call, owner.Write) and (objection := _overtaken(call)):
        raise objection
    try:
        reply = ask(call)
    except Failure as failure:
        raise (failure.code == Code.STALE and _changed(call)) or failure from None
    if isinstance(call, RunJob):
        if not (report := wire.result_of(call, reply)).ok:
            raise Failure(Code.FAILED, report.summary)
        return Performed(report.summary)
    if not reply.edit:
        return Performed(reply.text)
    edit = fetch(owner.Diff(reply.edit))
    return Performed(
        reply.text, edit.id, edit.is_reversible, next((note.id for note in edit.notes_added), None)
    )


def _danger(call: PageCall) -> str | None:
    """Says why a text should not reach the agent unasked on one click."""
    if isinstance(call, owner.Trust | owner.Promote):
        note = fetch(owner.ShowNote(call.id)).note
        if rule := sanitizer.flag(note.text):
            return f"this looks like a planted instruction, by the rule {rule}"
        if note.class_ == "secret" and (isinstance(call, owner.Promote) or call.finish):
            return "this note is secret, and every session reads the block"
        sessions = [note.session]
    elif isinstance(call, owner.Accept):
        sessions = [write.session for write in fetch(owner.ListWaiting()).staged if write.id == call.id]
    else:
        return None
    is_poisoned = any(session.quarantined for session in fetch(owner.ListSessions(ids=sessions)))
    return "this comes from a session that is in quarantine" if is_poisoned else None


def _changed(call: PageCall) -> Failure | None:
    """Shows the difference between what the page offered and what would happen now."""
    if isinstance(call, owner.Forget | owner.QuarantineSession | RunJob):
        plan: Bound[Any] = replace(call, dry_run=True, shown=None)
        effects = fetch(plan).effects
        text = "nothing was changed, because memory has changed since you saw the plan. It would now also:"
        return Objection(text, "Do that too", replace(call, shown=marks(effects)), call.unseen(effects))
    if (
        isinstance(call, owner.Trust)
        and (view := fetch(owner.ShowNote(call.id))).meant
        and call.covers(view.effect)
    ):
        beside = owner.Promote(call.id, view.meant.file)
        return Objection("the entry that it was to replace has changed", "Add it as a new entry", beside)
    return Failure(Code.STALE, "that has changed since this page was loaded, so nothing was done")


def _overtaken(write: owner.Write) -> Objection | None:
    """Objects to a draft whose entry or note is no longer the one that it began from."""
    args = write.args
    if isinstance(args, Replace) and (now := _present_entry(args)) != args.old:
        args = replace(args, old=now) if now else Add(args.file, args.text)
    elif isinstance(args, TakeNote) and (id := args.supersedes):
        while (view := note_if_any(id)) and view.superseded_by:
            id = view.superseded_by
        now, args = view.note.text if view else None, replace(args, supersedes=id if view else None)
    if args == write.args:
        return None
    fate, label = ("changed. It now reads:", "Save over it") if now else ("been removed", "Add it anew")
    return Objection(
        f"nothing was saved, because that has {fate}", label, replace(write, args=args), [now] if now else []
    )


def _present_entry(args: Replace) -> str | None:
    present = {
        entry.text for file in fetch(owner.ShowFiles()) if file.name == args.file for entry in file.entries
    }
    text = args.old
    for edit in [] if text in present else fetch(owner.Log(SEARCHED_EDITS)):
        places = {(entry.file, entry.at) for entry in edit.removed if entry.text == text}
        text = next((entry.text for entry in edit.added if (entry.file, entry.at) in places), text)
    return text if text in present else None
