"""Implements the commands on projects and conversations: `bxctl brief`, `projects`, `read` and `session`."""

from typing import Annotated

from typer import Argument, Option

from boxmaker.bxcore.protocol.owner import DecideSession, ListProjects, ListSessions, ReadText, ShowBrief
from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.protocol.views import Cause
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.options import ProjectOption, only_project, project_named
from boxmaker.bxctl.commands.terminal import indented, listed, say, say_json, say_reply, warn
from boxmaker.bxctl.link.admin import ask, fetch_all, fetch_conversation

SessionId = Annotated[str, Argument(metavar="ID", help="A session's id or its start, from `session list`.")]


def brief(project: Annotated[str, Argument(metavar="PROJECT", help="Its name, or a folder.")] = ".") -> None:
    """Show what an agent is told of a project, after the block."""
    request = ShowBrief(*project_named(project))
    reply = ask(request)
    say_json(reply)
    subject = f"the project {request.project}" if request.project else "work outside a project"
    say(reply.text or f"memory holds nothing on {subject}; `bxctl projects` lists those that it knows")


def projects() -> None:
    """List the projects, the latest first."""
    none = "no projects yet; an agent's notes and turns are filed under the repository that it works in"
    for view in listed(fetch_all(ListProjects()), none):
        say(view.name, bold=True, end="")
        say(f"  {count(view.notes, 'note')}" + f"  {view.id}" * (view.id != view.name))


def read(
    id: Annotated[str, Argument(metavar="ID", help="A note's id or SESSION#TURN, or their starts.")],
    page: Annotated[int, Option(min=1, metavar="N", help="Of a long text.")] = 1,
    around: Annotated[int, Option(min=0, max=20, metavar="N", help="Turns on either side.")] = 0,
) -> None:
    """Print the whole of a hit, as an agent would get it."""
    say_reply(ask(ReadText(id, page, around)))


def list_(project: ProjectOption = None) -> None:
    """List the sessions, the latest last."""
    name, aliases = only_project(project)
    listing = ListSessions(project=name, project_aliases=aliases, titles=True)
    views = [view for view in fetch_all(listing) if view.last]
    for view in listed(sorted(views, key=lambda view: view.last), "no sessions yet"):
        display.say_session(view)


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
            warn(indented(record.text, "read  "))
        else:
            labels = display.labels(record.class_, record.untrusted)
            rewound = "  rewound" * (record.turn in whole.rewound)
            say(f"turn {record.turn}  {record.time}  {labels}{rewound}", bold=True)
            display.say_exchange(record)


def trust(id: SessionId) -> None:
    """Trust a session's notes and turns so far, and make the changes that it asked for."""
    say_reply(ask(DecideSession(id, "trust")))


def accept(id: SessionId) -> None:
    """Apply all of a session's staged writes."""
    say_reply(ask(DecideSession(id, "accept")))


def discard(id: SessionId) -> None:
    """Remove a session's notes that wait for review, and turn its staged writes down."""
    say_reply(ask(DecideSession(id, "discard")))
