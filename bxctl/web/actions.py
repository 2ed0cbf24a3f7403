"""Makes the page's changes. A button holds one of the owner's typed calls as JSON, and this sends it on."""

from typing import NamedTuple

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import owner, wire
from boxmaker.bxcore.protocol.jobs import RunJob
from boxmaker.bxcore.protocol.messages import Reply, TakeNote
from boxmaker.bxctl.link.admin import ask, fetch
from boxmaker.bxctl.web.diffs import can_undo
from boxmaker.bxctl.web.pages import note_if_any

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


class Performed(NamedTuple):
    text: str
    undo: str | None = None  # the edit that it made, if that can be undone
    note: str | None = None  # the note that it saved


def perform(body: bytes) -> Performed:
    call = wire.decode(body, PageCall)
    if isinstance(call, RunJob):
        if not (report := fetch(call)).ok:
            raise Failure(Code.FAILED, report.summary)
        return Performed(report.summary)
    if isinstance(call, owner.Write) and isinstance(call.args, TakeNote) and call.args.supersedes:
        _check_is_current(call.args.supersedes)
    reply = _send(call)
    if not reply.edit:
        return Performed(reply.text)
    edit = fetch(owner.Diff(reply.edit))
    note = edit.notes_added[0].id if edit.notes_added else None
    return Performed(reply.text, edit.id if can_undo(edit) else None, note)


def _send(call: PageCall) -> Reply:
    try:
        return ask(call)
    except Failure as failure:
        if failure.code == Code.STALE and isinstance(call, owner.Write):
            raise _stale("entry") from None  # the service's own words are meant for a model
        raise


def _check_is_current(id: str) -> None:
    """Refuses a second correction of one note, which the service would take, so that both were recalled."""
    view = note_if_any(id)
    if view is None or view.superseded:
        raise _stale("note")


def _stale(what: str) -> Failure:
    return Failure(Code.STALE, f"that {what} has changed since this page was loaded, so nothing was saved")
