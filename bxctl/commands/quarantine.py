"""Implements `bxctl memory quarantine`."""

from typing import Annotated

import typer

from boxmaker.bxcore.protocol.owner import QuarantineSession
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.protocol.views import Quarantine
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.plans import carry_out
from boxmaker.bxctl.commands.progress import progress
from boxmaker.bxctl.commands.terminal import DryRunFlag, JsonFlag, YesFlag, end_with_json, must_agree, say
from boxmaker.bxctl.link.admin import fetch

commands = typer.Typer()


@commands.command()
def quarantine(
    session: Annotated[
        str, typer.Argument(metavar="SESSION", help="Its id or its start, from `bxctl session list`.")
    ],
    yes: YesFlag = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Clean up after a session that was poisoned.

    Its edits to the block are undone, its staged writes dropped, its notes and turns made untrusted, and
    what it put in Honcho's trusted workspace is deleted. Later edits by others stay.
    """
    with progress("tracing the session"):
        plan = fetch(QuarantineSession(session, dry_run=True))
    session = plan.session
    if not as_json:
        _say_quarantine(plan)
    if not dry_run:
        must_agree(f"Quarantine the session {session}?", yes)
        plan = carry_out(QuarantineSession(session), None if yes else plan, "quarantining")
    end_with_json(as_json, plan)
    say("nothing was changed" if dry_run else f"quarantined the session {session}")
    if not dry_run and fetch(Status()).sync:
        say("Honcho follows in the background; `bxctl memory sync` shows what still waits")


def _say_quarantine(plan: Quarantine) -> None:
    say(f"undo {count(len(plan.undone), 'edit')}" + (f": {', '.join(plan.undone)}" if plan.undone else ""))
    for text in plan.entries_removed:
        display.say_removed(text)
    for text in plan.entries_restored:
        display.say_added(text)
    for conflict in plan.conflicts:
        say(f"conflict in {conflict.edit}: {conflict.cause}", colour="yellow")
        display.say_quoted(conflict.text)
        for text in conflict.withheld:
            say("so this, which it had replaced, is not put back:", colour="yellow")
            display.say_quoted(text)
    if plan.dropped:
        say(f"drop {count(len(plan.dropped), 'staged write')}: {', '.join(plan.dropped)}")
    say(f"make {count(plan.notes, 'note')} and {count(plan.turns, 'turn')} untrusted")
    if plan.shares:
        erase = f"bxctl memory forget --session {plan.session} --delete-honcho-sessions"
        say(
            f"{count(plan.shares, 'share')} will stay in the fleet, unless you run `{erase}`", colour="yellow"
        )
    if plan.readers:
        say(
            f"these sessions recalled its text, so look at them too: {', '.join(plan.readers)}",
            colour="yellow",
        )
    else:
        say("no other session is logged as having recalled its text")
