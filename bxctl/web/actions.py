"""Makes the page's changes. A button holds one of the owner's typed calls as JSON, and this sends it on."""

from typing import Any

import msgspec
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import owner, wire
from boxmaker.bxcore.protocol.binding import Bound, marks
from boxmaker.bxcore.protocol.jobs import RunJob
from boxmaker.bxcore.protocol.learning import AcceptRule
from boxmaker.bxcore.protocol.messages import Add, Replace, Request, TakeNote
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.link.admin import ask, fetch, target
from boxmaker.bxctl.trust.sources import Source, trust_always
from boxmaker.bxctl.web.pages import note_if_any
from boxmaker.bxctl.web.rendering import legible, sentence
from boxmaker.workers.memory import sanitizer

SEARCHED_EDITS = 200  # for what has taken an entry's place


class TrustSource(Request, tag="trust-source"):
    """The page carries this call out itself, since the service knows nothing of hosts.toml."""

    project: str
    source: Source


PageCall = owner.OwnerChange | RunJob | TrustSource


class Objection(Failure):
    """This is a refusal with a way on: a button that sends `call`, under the texts that it concerns."""

    def __init__(self, text: str, label: str, call: object, *texts: str) -> None:
        super().__init__(Code.NOT_CONFIRMED, text)
        self.offer = {"label": label, "call": msgspec.to_builtins(call), "texts": list(map(legible, texts))}


def perform(body: bytes, is_warned: bool) -> Json:
    call = wire.decode(body, PageCall)
    if not is_warned and (danger := _danger(call)):
        raise Objection(f"{danger}, and your agent would take it as your word", "Do it anyway", call)
    if isinstance(call, TrustSource):
        return {"text": sentence(trust_always(target.home, call.project, call.source))}
    if isinstance(call, owner.Write):
        _check_is_current(call)
    try:
        reply = ask(call)
    except Failure as failure:
        raise _changed(call) if failure.code == Code.STALE else failure from None
    if isinstance(call, RunJob):
        if not (report := wire.result_of(call, reply)).ok:
            raise Failure(Code.FAILED, report.summary)
        reply.text = report.summary
    if not reply.edit:
        return {"text": sentence(reply.text)}
    edit = fetch(owner.Diff(reply.edit))
    note = next((note.id for note in edit.notes_added), None)
    return {"text": sentence(reply.text), "edit": edit.id, "is_reversible": edit.is_reversible, "note": note}


def _danger(call: PageCall) -> str | None:
    """Says why a text should not reach the agent on one click."""
    if isinstance(call, TrustSource):
        return f"whoever writes at {call.source.name} could then put a text into memory"
    if not (isinstance(call, owner.Trust | owner.Promote | AcceptRule) and (view := note_if_any(call.id))):
        return None
    if rule := sanitizer.flag(view.note.text):
        return f"this looks like a planted instruction ({rule})"
    if any(session.quarantined for session in fetch(owner.ListSessions(ids=[view.note.session]))):
        return "this comes from a session that is in quarantine"
    is_entry = isinstance(call, owner.Promote) or (isinstance(call, owner.Trust) and call.finish)
    return "every session would see this secret note" if is_entry and view.note.class_ == "secret" else None


def _changed(call: PageCall) -> Failure:
    """Shows the difference between what the page offered and what would happen now."""
    if isinstance(call, owner.Forget | owner.QuarantineSession | RunJob):
        plan: Bound[Any] = replace(call, dry_run=True, shown=None)
        effects = fetch(plan).effects
        text = "nothing was changed, because memory has changed since you saw the plan. It would now also:"
        return Objection(text, "Do that too", replace(call, shown=marks(effects)), *call.unseen(effects))
    if isinstance(call, owner.Trust) and call.covers((view := fetch(owner.ShowNote(call.id))).effect):
        beside = owner.Promote(call.id, view.meant.file if view.meant else None)
        return Objection("the entry that it was to replace has changed", "Add it as a new entry", beside)
    return Failure(Code.STALE, "that has changed since this page was loaded, so nothing was done")


def _check_is_current(write: owner.Write) -> None:
    """Objects to a draft whose entry or note is no longer the one that it began from."""
    args, now = write.args, None
    if isinstance(args, Replace):
        args = replace(args, old=now) if (now := _present_entry(args)) else Add(args.file, args.text)
    elif isinstance(args, TakeNote):
        view = note_if_any(args.supersedes)
        while view and view.superseded_by:
            view = note_if_any(view.superseded_by)
        now = view.note.text if view else None
        args = replace(args, supersedes=view.note.id if view else None)
    if (call := replace(write, args=args)) != write:
        if now:
            raise Objection("nothing was saved, since it now reads:", "Save over it", call, now)
        raise Objection("nothing was saved, because that has been removed", "Add it anew", call)


def _present_entry(args: Replace) -> str | None:
    [file] = (file for file in fetch(owner.ShowFiles()) if file.name == args.file)
    text, present = args.old, {entry.text for entry in file.entries}
    for edit in [] if text in present else fetch(owner.Log(SEARCHED_EDITS)):
        places = {(entry.file, entry.at) for entry in edit.removed if entry.text == text}
        text = next((entry.text for entry in edit.added if (entry.file, entry.at) in places), text)
    return text if text in present else None
