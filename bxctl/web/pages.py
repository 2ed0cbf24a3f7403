"""Says what each page asks of the service. Each function gives the values for the template of its name."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from boxmaker.bxcore import times, words
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import owner, wire
from boxmaker.bxcore.protocol.binding import marks
from boxmaker.bxcore.protocol.jobs import ListJobs, ListTiers, RunJob
from boxmaker.bxcore.protocol.learning import ListRules
from boxmaker.bxcore.protocol.messages import MOST_HITS, is_reserved
from boxmaker.bxcore.protocol.views import NoteView, WaitingWrite
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.hosts.checks import connected_hosts
from boxmaker.bxctl.link.admin import ask, fetch, target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.web import diffs

Ordinal = Annotated[int, Meta(ge=1, le=10**9)]

ROWS = 25  # of a list, on one page
PROJECTS = owner.ListProjects(limit=200)  # the latest, to choose from
CHART_DAYS = 14


class Address(Struct, omit_defaults=True):
    """This is the parameters that a page may have."""

    id: str = ""
    page: Ordinal = 1
    turn: Ordinal | None = None  # the one to open a conversation at
    project: str | None = None  # empty for none in particular
    q: str = ""
    kind: Literal["", "noted", "turn"] = ""
    since: date | None = None
    until: date | None = None  # that day included
    session: str = ""
    note: str = ""
    text: str = ""
    withheld: bool = False  # the review also shows sessions of which only replies wait

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(words.query_terms(self.q))

    @property
    def start(self) -> int:
        return (self.page - 1) * ROWS


class Paged:
    """This is a page of a list. `fetched` starts with it, and runs past its end if more follows."""

    def __init__(self, fetched: Sequence[object], number: int) -> None:
        self.rows = fetched[:ROWS]
        self.number = number
        self.has_more = len(fetched) > ROWS


def today(address: Address) -> Json:
    projects = fetch(PROJECTS)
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


def review(address: Address) -> Json:
    listing = owner.ListReview(withheld=address.withheld, start=address.start, limit=ROWS + 1)
    return {"reviews": Paged(fetch(listing), address.page)}


def learnt(address: Address) -> Json:
    return {"projects": fetch(PROJECTS), "rules": fetch(ListRules(address.project or None))}


def search(address: Address) -> Json:
    filters: Json = {"project": address.project or None, "session": address.session or None}
    filters |= {"since": _midnight(address.since), "until": _midnight(address.until, days_on=1)}
    if not address.q.strip():
        listed = fetch(owner.BrowseNotes(**filters, start=address.start, limit=ROWS + 1))
        found = Paged(listed.notes, address.page)
        return {"projects": fetch(PROJECTS), "found": found, "total": listed.total}
    # Every page asks for all, since a longer search may order its hits differently.
    reply = ask(call := owner.Search(address.q, MOST_HITS, kind=address.kind or None, **filters))
    hits, coverage = reply.hits or [], wire.result_of(call, reply)
    found = Paged(hits[address.start :], address.page)
    return {"projects": fetch(PROJECTS), "found": found, "total": len(hits), "coverage": coverage}


def _midnight(day: date | None, days_on: int = 0) -> str | None:
    """Gives the time at which a local day starts. A year that is still being typed may be any."""
    day = day and min(max(day, date(1971, 1, 1)), date(9000, 1, 1)) + timedelta(days_on)
    return times.stamp(datetime.combine(day, time())) if day else None


def note(address: Address) -> Json:
    view = fetch(owner.ShowNote(address.id))
    origin = next(it for it in fetch(owner.Why(view.note.id)) if it.note and it.note.id == view.note.id)
    turn = next(iter(origin.turns), None)
    start = max(turn.turn - 2, 0) if turn else 0
    return {
        "view": view,
        "origin": origin,
        "meant": diffs.waiting_lines(WaitingWrite(note=view)) if view.meant else None,
        "predecessor": note_if_any(view.note.supersedes),
        "successor": note_if_any(view.superseded_by),
        "around": turn and fetch(owner.ShowSession(turn.session, start=start, limit=turn.turn + 1 - start)),
    }


def conversations(address: Address) -> Json:
    listing = owner.ListSessions(
        project=address.project or None, newest_first=True, titles=True, start=address.start, limit=ROWS + 1
    )
    return {"projects": fetch(PROJECTS), "sessions": Paged(fetch(listing), address.page)}


def conversation(address: Address) -> Json:
    if is_reserved(address.id):
        raise Failure(Code.NOT_FOUND, f"{address.id} is no conversation; its edits are under History")
    page = (address.turn - 1) // ROWS + 1 if address.turn else address.page
    shown = fetch(owner.ShowSession(address.id, start=(page - 1) * ROWS, limit=ROWS + 1))
    return {"shown": shown, "turns": Paged(shown.turns, page)}


def quarantine(address: Address) -> Json:
    plan = fetch(owner.QuarantineSession(address.session, dry_run=True))
    return {"plan": plan, "readers": fetch(owner.ListSessions(ids=plan.readers[:ROWS], titles=True))}


def forget(address: Address) -> Json:
    text = fetch(owner.ShowNote(address.note)).note.text if address.note else address.text
    call = owner.Forget(session=address.session) if address.session else owner.Forget(text)
    plan = fetch(replace(call, dry_run=True)) if address.session or text.strip() else None
    erased = [*plan.entries, *zip(plan.note_ids, plan.notes, strict=True), *plan.turns] if plan else []
    page = Paged(erased[address.start :], address.page)
    erase = plan and replace(call, shown=marks(plan.effects))
    return {"text": text, "plan": plan, "erased": page, "erase": erase, "files": fetch(owner.ShowFiles())}


def history(address: Address) -> Json:
    edits = fetch(owner.Log(ROWS + 1, address.start))[::-1]
    undone = fetch(owner.FindUndone([edit.id for edit in edits]))
    return {"edits": Paged(edits, address.page), "undone": undone}


def edit(address: Address) -> Json:
    found = fetch(owner.Diff(address.id))
    lines = Paged(diffs.edit_lines(found)[address.start :], address.page)
    return {"edit": found, "lines": lines, "undone": fetch(owner.FindUndone([found.id]))}


def tiers(address: Address) -> Json:
    return {"tiers": Paged(fetch(ListTiers(start=address.start, limit=ROWS + 1)), address.page)}


def jobs(address: Address) -> Json:
    """Shows the jobs. A plan is made only when asked for, since a job may consult a model."""
    report = fetch(RunJob(address.id, dry_run=True)) if address.id else None
    skipped = [step for step in report.steps if step.action == "skip"][address.start :] if report else []
    return {"jobs": fetch(ListJobs()), "report": report, "skipped": Paged(skipped, address.page)}


def note_if_any(id: str | None) -> NoteView | None:
    try:
        return fetch(owner.ShowNote(id)) if id else None
    except Failure as failure:
        if failure.code != Code.NOT_FOUND:
            raise
        return None


Page = Callable[[Address], Json]
_LISTS = (review, learnt, search, conversations, history, tiers, jobs)
_DETAILS = (note, conversation, edit, quarantine, forget)
PAGES: dict[str, Page] = {"/": today} | {f"/{page.__name__}": page for page in (*_LISTS, *_DETAILS)}
