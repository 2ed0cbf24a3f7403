"""Says what each page asks of the service. Each function gives the values for the template of its name."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from boxmaker.bxcore import times, words
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import owner, wire
from boxmaker.bxcore.protocol.jobs import ListJobs, ListTiers, RunJob
from boxmaker.bxcore.protocol.messages import MOST_HITS, is_reserved
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.protocol.views import NoteView, ProjectView, WaitingWrite
from boxmaker.bxctl.hosts.checks import connected_hosts
from boxmaker.bxctl.link.admin import ask, fetch, target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.web import diffs, timeline

T = TypeVar("T")
Context = dict[str, object]
Ordinal = Annotated[int, Meta(ge=1, le=10**9)]

ROWS = 25  # of a list, on one page
REVIEWED_SESSIONS = 10
MOST_PROJECTS = 200
CHART_DAYS = 14


class Address(Struct, omit_defaults=True):
    """This is the parameters that a page may have."""

    id: str = ""
    page: Ordinal = 1
    turn: Ordinal | None = None  # the one to open a conversation at
    project: str | None = None  # empty for none in particular
    q: str = ""
    kind: Literal["", "noted", "turn"] = ""
    days: Annotated[int, Meta(ge=0, le=36500)] = 0
    session: str = ""
    note: str = ""
    text: str = ""

    def start(self, size: int = ROWS) -> int:
        return (self.page - 1) * size


class Paged(Generic[T]):
    """This is a page of a list. `fetched` runs past the page's end if more follows."""

    def __init__(self, fetched: Sequence[T], number: int, size: int = ROWS) -> None:
        self.rows = fetched[:size]
        self.number = number
        self.has_more = len(fetched) > size


def today(address: Address) -> Context:
    projects = _projects()
    project = projects[0].id if address.project is None and projects else address.project or None
    brief = ask(owner.ShowBrief(project))
    return {
        "projects": projects,
        "project": project,
        "files": fetch(owner.ShowFiles()),
        "block": ask(owner.Show()).text,
        "brief": brief,
        "standing": list(filter(None, map(note_if_any, brief.shown or []))),
        "activity": fetch(owner.ShowActivity(CHART_DAYS)),
        "hosts": connected_hosts(Link(target.named_home)),
    }


def review(address: Address) -> Context:
    size = REVIEWED_SESSIONS
    reviews = fetch(owner.ListReview(start=address.start(size), limit=size + 1))
    return {"reviews": Paged(reviews, address.page, size)}


def search(address: Address) -> Context:
    context: Context = {"projects": _projects()}
    if not address.q.strip():
        return context | {"newest": _newest_notes(address)}
    # The list grows in place of turning a page, since a longer search may order its hits differently.
    wanted = address.page * ROWS
    call = owner.Search(
        query=address.q,
        limit=min(wanted + 1, MOST_HITS),
        since=times.stamp(datetime.now(UTC) - timedelta(address.days)) if address.days else None,
        project=address.project or None,
        session=address.session or None,
        kind=address.kind or None,
    )
    reply = ask(call)
    return context | {
        "hits": Paged(reply.hits or [], address.page, wanted),
        "is_complete": wire.result_of(call, reply).complete,
        "terms": _terms(address),
    }


def _newest_notes(address: Address) -> Paged[NoteView]:
    end = max(fetch(Status()).notes - address.start(), 0)
    start = max(end - ROWS - 1, 0)
    return Paged(fetch(owner.ListNotes(start=start, limit=end - start))[::-1], address.page)


def note(address: Address) -> Context:
    view = fetch(owner.ShowNote(address.id))
    origin = next(it for it in fetch(owner.Why(view.note.id)) if it.note and it.note.id == view.note.id)
    edit, turn, around = origin.edit, next(iter(origin.turns), None), None
    if turn:
        around = fetch(
            owner.ShowSession(turn.session, start=max(turn.turn - 2, 0), limit=min(turn.turn + 1, 3))
        )
    elif edit and not is_reserved(edit.session):
        around = fetch(owner.ShowSession(edit.session, start=max(edit.after_turn - 1, 0), limit=1))
    return {
        "view": view,
        "origin": origin,
        "meant": diffs.waiting_lines(WaitingWrite(note=view)) if view.meant else None,
        "predecessor": note_if_any(view.note.supersedes),
        "successor": note_if_any(view.superseded_by),
        "around": around,
        "own_turn": turn and turn.turn,
        "terms": _terms(address),
    }


def conversations(address: Address) -> Context:
    listing = owner.ListSessions(
        project=address.project or None, newest_first=True, titles=True, start=address.start(), limit=ROWS + 1
    )
    return {"projects": _projects(), "sessions": Paged(fetch(listing), address.page)}


def conversation(address: Address) -> Context:
    if is_reserved(address.id):
        raise Failure(Code.NOT_FOUND, f"{address.id} is no conversation; its edits are under History")
    page = (address.turn - 1) // ROWS + 1 if address.turn else address.page
    start = (page - 1) * ROWS
    lead_in = min(start, 1)  # the turn before the page tells whether trust was lost earlier
    shown = fetch(owner.ShowSession(address.id, start=start - lead_in, limit=lead_in + ROWS + 1))
    episodes = timeline.episodes(shown)[lead_in:]
    return {"shown": shown, "episodes": Paged(episodes, page), "terms": _terms(address)}


def quarantine(address: Address) -> Context:
    plan = fetch(owner.QuarantineSession(address.session, dry_run=True))
    return {"plan": plan, "readers": fetch(owner.ListSessions(ids=plan.readers[:ROWS], titles=True))}


def forget(address: Address) -> Context:
    text = fetch(owner.ShowNote(address.note)).note.text if address.note else address.text
    call = owner.Forget(session=address.session) if address.session else owner.Forget(text)
    plan = fetch(replace(call, dry_run=True)) if address.session or text.strip() else None
    return {"text": text, "erase": call, "plan": plan}


def history(address: Address) -> Context:
    return {"edits": Paged(fetch(owner.Log(ROWS + 1, address.start()))[::-1], address.page)}


def edit(address: Address) -> Context:
    found = fetch(owner.Diff(address.id))
    return {"edit": found, "lines": Paged(diffs.edit_lines(found)[address.start() :], address.page)}


def tiers(address: Address) -> Context:
    return {"tiers": Paged(fetch(ListTiers(start=address.start(), limit=ROWS + 1)), address.page)}


def jobs(address: Address) -> Context:
    """Shows the jobs. A plan is made only when asked for, since a job may consult a model."""
    report = fetch(RunJob(address.id, dry_run=True)) if address.id else None
    steps = Paged(report.steps[address.start() :], address.page) if report else None
    return {"jobs": fetch(ListJobs()), "report": report, "steps": steps}


def note_if_any(id: str | None) -> NoteView | None:
    try:
        return fetch(owner.ShowNote(id)) if id else None
    except Failure as failure:
        if failure.code != Code.NOT_FOUND:
            raise
        return None


def _projects() -> list[ProjectView]:
    return fetch(owner.ListProjects(limit=MOST_PROJECTS))


def _terms(address: Address) -> frozenset[str]:
    return frozenset(words.query_terms(address.q))
