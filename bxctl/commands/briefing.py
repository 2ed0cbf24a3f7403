"""Implements `bxctl brief` and `bxctl read`: what an agent is told, and what it can open."""

import os
from typing import Annotated

import typer

from boxmaker.bxcore.protocol.owner import ListProjects, ReadText, ShowBrief
from boxmaker.bxcore.text import count
from boxmaker.bxctl.capture.projects import aliases_of, project_of
from boxmaker.bxctl.commands.terminal import say, say_json, say_reply
from boxmaker.bxctl.link.admin import ask, fetch_all


def project_named(name: str | None) -> tuple[str | None, list[str]]:
    """Gives the project that the owner means by a name, a folder or neither, with its other names."""
    if not (name := name or ".").startswith((".", "/", "~")) or not os.path.isdir(os.path.expanduser(name)):
        return name, []
    return project_of(name), aliases_of(name)


def brief(
    project: Annotated[
        str | None,
        typer.Argument(
            metavar="PROJECT", help="A name from `bxctl projects`, or a folder. Default: this one."
        ),
    ] = None,
) -> None:
    """Show what an agent is told of a project, after the block."""
    request = ShowBrief(*project_named(project))
    reply = ask(request)
    say_json(reply)
    subject = f"the project {request.project}" if request.project else "work outside a project"
    say(reply.text or f"memory holds nothing on {subject}; `bxctl projects` lists those that it knows")


def projects() -> None:
    """List the projects, the latest first."""
    views = fetch_all(ListProjects())
    say_json(views)
    for view in views:
        say(view.name, bold=True, end="")
        say(f"  {count(view.notes, 'note')}" + f"  {view.id}" * (view.id != view.name))
    if not views:
        say("no projects yet; an agent's notes and turns are filed under the repository that it works in")


def read(
    id: Annotated[
        str, typer.Argument(metavar="ID", help="A note's id, or SESSION#TURN. Their starts will do.")
    ],
    page: Annotated[int, typer.Option(min=1, metavar="N", help="Of a long text.")] = 1,
    around: Annotated[int, typer.Option(min=0, max=20, metavar="N", help="Turns on either side.")] = 0,
) -> None:
    """Print the whole of a hit, as an agent would get it."""
    say_reply(ask(ReadText(id, page, around)))
