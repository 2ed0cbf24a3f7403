"""Implements `bxctl export`."""

from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands.progress import progress
from boxmaker.bxctl.commands.terminal import JsonFlag, end_with_json, say
from boxmaker.bxctl.link.admin import fetch

commands = typer.Typer()


@commands.command()
def export(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this project's notes and turns.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the block, the notes and the conversations as Markdown, by project and date.

    `bxctl import FOLDER` brings them into another home, with their labels.
    """
    from boxmaker.bxctl.exporting.run import run_export

    home = Home(fetch(Status()).home)
    with progress("exporting"):
        report = run_export(folder.expanduser(), home, project)
    end_with_json(as_json, report)
    if report.staged:
        say(f"left out {count(report.staged, 'staged write')}; see `bxctl memory pending`")
    entries, turns = count(report.entries, "entry", "entries"), count(report.turns, "turn")
    talks = count(report.conversations, "conversation")
    say(f"wrote {entries}, {count(report.notes, 'note')} and {talks} of {turns} to {report.folder}")
