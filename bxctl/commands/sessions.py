"""Implements `bxctl session`."""

from typing import Annotated

import typer

from boxmaker.bxcore.protocol.owner import DecideSession, ListSessions
from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.protocol.views import Cause
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.terminal import indented, say, say_json, say_reply
from boxmaker.bxctl.link.admin import ask, fetch_all, fetch_conversation

SessionId = Annotated[
    str, typer.Argument(metavar="ID", help="A session's id or its start, from `bxctl session list`.")
]


def list_(
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project.")] = None,
) -> None:
    """List the sessions, the latest last."""
    listing = ListSessions(project=project, titles=True)
    views = sorted((view for view in fetch_all(listing) if view.last), key=lambda view: view.last)
    say_json(views)
    for view in views:
        display.say_session(view)
    if not views:
        say("no sessions yet")


def show(id: SessionId) -> None:
    """Print one conversation, with what it read and the edits that it made."""
    whole = fetch_conversation(id)
    say_json(whole)
    view = whole.session
    labels = display.labels(view.class_, view.untrusted, view.project)
    say(f"session {view.id}  {labels}" + "  quarantined" * view.quarantined, bold=True)
    records: list[Turn | Edit | Cause] = [*whole.turns, *whole.edits, *whole.causes]
    for record in sorted(records, key=lambda record: record.seq):
        say()
        if isinstance(record, Edit):
            display.say_edit(record)
        elif isinstance(record, Cause):
            say(indented(record.text, "read  "), colour="yellow")
        else:
            _say_turn(record, record.turn in whole.rewound)


def _say_turn(turn: Turn, is_rewound: bool) -> None:
    labels = display.labels(turn.class_, turn.untrusted) + "  rewound" * is_rewound
    say(f"turn {turn.turn}  {turn.time}  {labels}", bold=True)
    display.say_exchange(turn)


def trust(id: SessionId) -> None:
    """Trust a session's notes and turns so far, and make the changes that it asked for."""
    say_reply(ask(DecideSession(id, "trust")))


def accept(id: SessionId) -> None:
    """Apply all of a session's staged writes."""
    say_reply(ask(DecideSession(id, "accept")))


def discard(id: SessionId) -> None:
    """Remove a session's notes that wait for review, and turn its staged writes down."""
    say_reply(ask(DecideSession(id, "discard")))
