"""Implements `bxctl memory forget` and `quarantine`, which show their plan and ask first."""

from typing import Annotated

from msgspec.structs import replace
from typer import Argument, BadParameter, Option

from boxmaker.bxcore.protocol.owner import Forget, QuarantineSession
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.protocol.sync import FLEET_SESSION
from boxmaker.bxcore.protocol.views import Forgetting, Quarantine
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.options import DryRunFlag, ProjectOption, YesFlag, only_project, read_dash
from boxmaker.bxctl.commands.progress import carry_out
from boxmaker.bxctl.commands.terminal import confirm, must_agree, say, say_json, warn
from boxmaker.bxctl.link.admin import fetch

WATCH = "`bxctl memory sync` shows what still waits"


def forget(
    text: Annotated[str | None, Argument(metavar="TEXT", help="Or - to read standard input.")] = None,
    session: Annotated[str | None, Option(metavar="ID", help="Erase all that this session said.")] = None,
    project: ProjectOption = None,
    delete_honcho_sessions: Annotated[
        bool, Option("--delete-honcho-sessions", help="Also delete the Honcho sessions that hold it, whole.")
    ] = False,
    yes: YesFlag = False,
    dry_run: DryRunFlag = False,
) -> None:
    """Erase a text, a session or a project for good. This cannot be undone.

    Every entry, note, turn and staged write that holds TEXT, in any case or spacing and also
    inside a word, is erased whole, from the journal and the index too.
    """
    if [text, session, project].count(None) != 2:
        raise BadParameter("give one of TEXT, --session ID and --project NAME")
    name, aliases = only_project(project)
    call = Forget(text and read_dash(text), session, project=name, project_aliases=aliases)
    plan = carry_out(replace(call, dry_run=True, delete_honcho_sessions=delete_honcho_sessions), "searching")
    _say_forgetting(plan)
    _say_honcho(plan, delete_honcho_sessions)
    outcome = "nothing was changed"
    if plan.reaches_anything and not dry_run:
        erase = f"Erase all this of the project {name} for good?" if name else "Erase this for good?"
        must_agree("Delete those sessions for good?" if plan.earlier else erase, yes)
        if _may_be_in_sessions(plan) and not (yes or delete_honcho_sessions):
            question = "Delete the Honcho sessions that hold it too, with all their messages?"
            delete_honcho_sessions = confirm(question, False)
        held_by = plan.honcho_sessions
        call = replace(call, delete_honcho_sessions=delete_honcho_sessions)
        plan = carry_out(call, "erasing", None if yes else plan)
        if delete_honcho_sessions and held_by:  # Honcho may have deleted some by now
            plan.honcho_sessions = list(dict.fromkeys([*held_by, *plan.honcho_sessions]))
            plan.honcho_sessions_deleted = True
        outcome = _outcome(plan)
    say_json(plan)
    say(outcome)


def _may_be_in_sessions(plan: Forgetting) -> bool:
    was_said = plan.turns or (plan.edits and not (plan.entries or plan.notes))  # or shared
    return bool(plan.honcho_sessions or (plan.honcho_caveat and was_said))


def _outcome(plan: Forgetting) -> str:
    if plan.honcho_sessions_deleted:
        when = " once sync runs" if plan.honcho_caveat else ""
        done = "" if plan.earlier else "forgotten; "
        return f"{done}the Honcho sessions will be deleted{when}\n{WATCH}"
    if _may_be_in_sessions(plan):
        kept = "the Honcho sessions" if plan.honcho_sessions else "any Honcho sessions that hold it"
        remedy = "to delete them, run this again with --delete-honcho-sessions"
        return f"forgotten; {kept} are kept, so `bxctl honcho ask` can still use it\n{remedy}"
    if plan.edits and (sync := fetch(Status()).sync) and sync.waiting:
        return f"forgotten; Honcho follows in the background\n{WATCH}"
    return "forgotten"


def _say_forgetting(plan: Forgetting) -> None:
    if plan.entries:
        say(f"erase {count(len(plan.entries), 'entry', 'entries')}")
        display.say_removed(*plan.entries)
    if plan.notes:
        say(f"erase {count(len(plan.notes), 'note')}")
        display.say_removed(*plan.notes)
    for text in plan.reworded:
        warn("it had only reworded this entry, which will be gone too; a quarantine puts it back:")
        display.say_quoted(text)
    if plan.revived:
        warn(f"what those superseded is recalled again: {', '.join(plan.revived)}")
    if plan.turns:
        say(f"erase {count(len(plan.turns), 'turn')}")
    for turn in plan.turns:
        say(f"  {turn.session} turn {turn.turn}")
        display.say_removed(turn.text)
    if plan.undelivered:
        say(f"erase {count(plan.undelivered, 'turn')} that a host has yet to report")
    if plan.staged:
        say(f"erase {count(len(plan.staged), 'staged write')}: {', '.join(plan.staged)}")
    if plan.edits or plan.queries:
        queries = count(plan.queries, "logged query", "logged queries")
        say(f"erase it from {count(plan.edits, 'journal line')} and {queries}")
    if plan.earlier or not plan.reaches_anything:
        say("memory holds nothing of that")
    for place in plan.remains:
        warn(f"it stays in {place}")


def _say_honcho(plan: Forgetting, deletes: bool) -> None:
    if plan.earlier and plan.reaches_anything:
        warn("no trace of a forgotten text is kept, so this covers all earlier forgets")
    if held_by := plan.honcho_sessions:
        listed = ", ".join(f"{held.workspace}/{held.id}" for held in held_by)
        what = "what they erased" if plan.earlier else "it"
        warn(f"Honcho can delete only whole sessions, and these hold {what}: {listed}")
        if any(held.id == FLEET_SESSION for held in held_by):
            warn("the fleet's session holds what all of your agents have shared")
        if not deletes:
            say("(--delete-honcho-sessions deletes them)")
    if plan.honcho_caveat:
        warn(plan.honcho_caveat)


def quarantine(
    session: Annotated[str, Argument(metavar="SESSION", help="Its id or its start, from `session list`.")],
    yes: YesFlag = False,
    dry_run: DryRunFlag = False,
) -> None:
    """Clean up after a session that was poisoned.

    Its edits to the block are undone, its staged writes dropped, its notes and turns made untrusted, and
    what it put in Honcho's trusted workspace is deleted. Later edits by others stay.
    """
    plan = carry_out(QuarantineSession(session, dry_run=True), "tracing the session")
    session = plan.session
    _say_quarantine(plan)
    if not dry_run:
        must_agree(f"Quarantine the session {session}?", yes)
        plan = carry_out(QuarantineSession(session), "quarantining", None if yes else plan)
    say_json(plan)
    say("nothing was changed" if dry_run else f"quarantined the session {session}")
    if not dry_run and fetch(Status()).sync:
        say("Honcho follows in the background; `bxctl memory sync` shows what still waits")


def _say_quarantine(plan: Quarantine) -> None:
    say(f"undo {count(len(plan.undone), 'edit')}" + (f": {', '.join(plan.undone)}" if plan.undone else ""))
    display.say_removed(*plan.entries_removed)
    display.say_added(*plan.entries_restored)
    for conflict in plan.conflicts:
        warn(f"conflict in {conflict.edit}: {conflict.cause}")
        display.say_quoted(conflict.text)
        for text in conflict.withheld:
            warn("so this, which it had replaced, is not put back:")
            display.say_quoted(text)
    if plan.dropped:
        say(f"drop {count(len(plan.dropped), 'staged write')}: {', '.join(plan.dropped)}")
    say(f"make {count(plan.notes, 'note')} and {count(plan.turns, 'turn')} untrusted")
    if plan.shares:
        erase = f"bxctl memory forget --session {plan.session} --delete-honcho-sessions"
        warn(f"{count(plan.shares, 'share')} will stay in the fleet, unless you run `{erase}`")
    if plan.readers:
        warn(f"these sessions recalled its text, so look at them too: {', '.join(plan.readers)}")
    else:
        say("no other session is logged as having recalled its text")
