"""`bxctl memory quarantine` and `forget`: the two commands that show their plan and ask first."""

from typing import Annotated

import msgspec
import typer

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.owner_requests import Forget, QuarantineSession
from boxmaker.bxcore.sync_requests import FLEET_SESSION, DeleteHonchoSessions, HonchoSession
from boxmaker.bxcore.text import count
from boxmaker.bxcore.views import Forgetting, Quarantine
from boxmaker.bxctl import changes
from boxmaker.bxctl.common import (
    DryRunFlag,
    JsonFlag,
    YesFlag,
    ask,
    confirm,
    fetch,
    print_json,
    say,
    target,
    text_argument,
)
from boxmaker.bxctl.mirror import SYNC_OFF, mirrored_items

commands = typer.Typer()

MOST_NAMED = 10


def _must_agree(question: str, yes: bool) -> None:
    if not confirm(question, yes):
        raise Failure("not-confirmed", "nothing was changed")


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


@commands.command()
def quarantine(
    session: Annotated[str, typer.Argument(metavar="SESSION", help="Its id, from `bxctl session list`.")],
    yes: YesFlag = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Clean up after a session that was poisoned.

    Its edits to the block are undone, its staged writes dropped, its notes and turns made untrusted, and
    what it put in Honcho's trusted workspace is deleted. Later edits by others stay.
    """
    plan = fetch(QuarantineSession(session, dry_run=True), Quarantine)
    if not as_json:
        _say_quarantine(plan)
    if not dry_run:
        _must_agree(f"Quarantine the session {session}?", yes)
        plan = fetch(QuarantineSession(session), Quarantine)
    if as_json:
        print_json(plan)
    else:
        say("nothing was changed" if dry_run else f"quarantined the session {session}")


def _say_quarantine(plan: Quarantine) -> None:
    say(f"undo {count(len(plan.undone), 'edit')}" + (f": {_some(plan.undone)}" if plan.undone else ""))
    for text in plan.entries_removed:
        changes.say_removed(text)
    for text in plan.entries_restored:
        changes.say_added(text)
    for conflict in plan.conflicts:
        say(f"conflict  {conflict}", colour="yellow")
    if plan.dropped:
        say(f"drop {count(len(plan.dropped), 'staged write')}: {_some(plan.dropped)}")
    say(f"make {count(plan.notes, 'note')} and {count(plan.turns, 'turn')} untrusted")
    if plan.readers:
        say(
            f"these sessions recalled its text, so look at them too: {', '.join(plan.readers)}",
            colour="yellow",
        )
    else:
        say("no other session is logged as having recalled its text")


@commands.command()
def forget(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Or - to read standard input.")] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Erase all that this session said.")
    ] = None,
    delete_honcho_sessions: Annotated[
        bool,
        typer.Option("--delete-honcho-sessions", help="Also delete the Honcho sessions that hold it, whole."),
    ] = False,
    yes: YesFlag = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase a text for good. This cannot be undone.

    Every entry, note, turn and staged write that holds TEXT, in any case or spacing, is erased whole, from
    the journal and the index too.
    """
    if (text is None) == (session is None):
        raise typer.BadParameter("give either TEXT or --session ID")
    text = text and text_argument(text)
    plan = fetch(Forget(text, session, dry_run=True), Forgetting)
    anything = bool(plan.records or plan.queries)
    held_by, caveat = _in_honcho(plan)
    if not as_json:
        _say_forgetting(plan, held_by, caveat)
    if anything and not dry_run:
        _must_agree("Erase this for good?", yes)
        if held_by and not (yes or delete_honcho_sessions):
            delete_honcho_sessions = confirm(
                "Delete those Honcho sessions too, with all their messages?", False
            )
        plan = fetch(Forget(text, session), Forgetting)
        held_by, caveat = _in_honcho(plan)
    deleting = bool(held_by) and delete_honcho_sessions and not dry_run
    if deleting:
        ask(DeleteHonchoSessions(held_by))
    if as_json:
        print_json(
            msgspec.to_builtins(plan) | {"honcho_sessions": held_by, "honcho_sessions_deleted": deleting}
        )
    elif dry_run or not anything:
        say("nothing was changed")
    else:
        kept = "; the Honcho sessions are kept" if held_by else ""
        say("forgotten" + ("; the Honcho sessions will be deleted" if deleting else kept))


def _in_honcho(plan: Forgetting) -> tuple[list[HonchoSession], str | None]:
    items = mirrored_items(plan.records)
    if items == SYNC_OFF:
        was_on = plan.records and target.home.ledger.exists()
        return [], "sync is off, so Honcho keeps what it has until sync is on again" if was_on else None
    if isinstance(items, str):
        return [], f"what Honcho holds is {items}"
    held = {
        (item.workspace, item.honcho_session)
        for item in items
        if item.maybe_stored and item.workspace and item.honcho_session
    }
    return [HonchoSession(workspace, id) for workspace, id in sorted(held)], None


def _say_forgetting(plan: Forgetting, held_by: list[HonchoSession], caveat: str | None) -> None:
    for texts, heading in (
        (plan.entries, count(len(plan.entries), "entry", "entries")),
        (plan.notes, count(len(plan.notes), "note")),
    ):
        if texts:
            say(f"erase {heading}")
        for text in texts:
            changes.say_removed(text)
    for names, noun in ((plan.turns, "turn"), (plan.staged, "staged write")):
        if names:
            say(f"erase {count(len(names), noun)}: {_some(names)}")
    if plan.edits or plan.queries:
        queries = count(plan.queries, "logged query", "logged queries")
        say(f"erase it from {count(plan.edits, 'journal line')} and {queries}")
    if not (plan.records or plan.queries):
        say("memory holds nothing of that")
    for place in plan.remains:
        say(f"it stays in {place}", colour="yellow")
    if held_by:
        listed = ", ".join(f"{held.workspace}/{held.id}" for held in held_by)
        say(f"Honcho can delete only whole sessions, and these hold it: {listed}", colour="yellow")
        if any(held.id == FLEET_SESSION for held in held_by):
            say("the fleet's session holds what all of your agents have shared", colour="yellow")
        say("(--delete-honcho-sessions deletes them)")
    if caveat:
        say(caveat, colour="yellow")
