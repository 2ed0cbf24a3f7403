"""`bxctl memory forget`."""

from typing import Annotated

import msgspec
import typer

from boxmaker.bxcore.protocol.control import Status
from boxmaker.bxcore.protocol.owner import Forget
from boxmaker.bxcore.protocol.sync import FLEET_SESSION, DeleteHonchoSessions, HonchoSession
from boxmaker.bxcore.protocol.views import Forgetting
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.common import (
    DryRunFlag,
    JsonFlag,
    YesFlag,
    ask,
    confirm,
    fetch,
    must_agree,
    print_json,
    say,
    target,
    text_argument,
)
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.mirror import SYNC_OFF, mirrored_items

commands = typer.Typer()

MOST_TURNS_SHOWN = 20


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

    Every entry, note, turn and staged write that holds TEXT, in any case or spacing and also
    inside a word, is erased whole, from the journal and the index too.
    """
    if (text is None) == (session is None):
        raise typer.BadParameter("give either TEXT or --session ID")
    text = text and text_argument(text)
    plan = fetch(Forget(text, session, dry_run=True), Forgetting)
    outbox = Outbox(Link(ask(Status()).data["home"]))
    undelivered = outbox.forget(text, session, dry_run=True)
    anything = bool(plan.records or plan.queries or undelivered)
    held_by, caveat = _in_honcho(plan)
    if not as_json:
        _say_forgetting(plan, undelivered)
        _say_honcho(held_by, caveat)
    if anything and not dry_run:
        must_agree("Erase this for good?", yes)
        if held_by and not (yes or delete_honcho_sessions):
            delete_honcho_sessions = confirm(
                "Delete those Honcho sessions too, with all their messages?", False
            )
        outbox.forget(text, session, dry_run=False)  # first, or a hook could deliver one afterwards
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


def _say_forgetting(plan: Forgetting, undelivered: int) -> None:
    for texts, heading in (
        (plan.entries, count(len(plan.entries), "entry", "entries")),
        (plan.notes, count(len(plan.notes), "note")),
    ):
        if texts:
            say(f"erase {heading}")
        for text in texts:
            display.say_removed(text)
    if plan.revived:
        say(f"what those superseded is recalled again: {', '.join(plan.revived)}", colour="yellow")
    if plan.turns:
        more = f", of which the first {MOST_TURNS_SHOWN}:" if len(plan.turns) > MOST_TURNS_SHOWN else ""
        say(f"erase {count(len(plan.turns), 'turn')}{more}")
    for turn in plan.turns[:MOST_TURNS_SHOWN]:
        say(f"  {turn.session} turn {turn.turn}")
        display.say_removed(turn.text)
    if undelivered:
        say(f"erase {count(undelivered, 'turn')} that a host has yet to report")
    if plan.staged:
        say(f"erase {count(len(plan.staged), 'staged write')}: {', '.join(plan.staged)}")
    if plan.edits or plan.queries:
        queries = count(plan.queries, "logged query", "logged queries")
        say(f"erase it from {count(plan.edits, 'journal line')} and {queries}")
    if not (plan.records or plan.queries or undelivered):
        say("memory holds nothing of that")
    for place in plan.remains:
        say(f"it stays in {place}", colour="yellow")


def _say_honcho(held_by: list[HonchoSession], caveat: str | None) -> None:
    if held_by:
        listed = ", ".join(f"{held.workspace}/{held.id}" for held in held_by)
        say(f"Honcho can delete only whole sessions, and these hold it: {listed}", colour="yellow")
        if any(held.id == FLEET_SESSION for held in held_by):
            say("the fleet's session holds what all of your agents have shared", colour="yellow")
        say("(--delete-honcho-sessions deletes them)")
    if caveat:
        say(caveat, colour="yellow")
