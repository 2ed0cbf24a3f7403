"""Implements `bxctl memory`: the owner's decisions on staged writes and notes, one at a time."""

from typing import Annotated

import typer

from boxmaker.bxcore.protocol import owner as requests
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.editing import File
from boxmaker.bxctl.commands.terminal import JsonFlag, end_with_json, print_reply, say
from boxmaker.bxctl.link.admin import ask, fetch, fetch_all

commands = typer.Typer()

StagedId = Annotated[
    str, typer.Argument(metavar="ID", help="A staged write's id, from `bxctl memory pending`.")
]
NoteId = Annotated[
    str, typer.Argument(metavar="ID", help="A note's id or its start, from `bxctl memory notes`.")
]


@commands.command()
def pending(as_json: JsonFlag = False) -> None:
    """List the staged writes, with what each would change."""
    staged = fetch(requests.ListWaiting()).staged
    end_with_json(as_json, staged)
    for write in staged:
        display.say_staged(write)
    if not staged:
        say("no writes are waiting for review")


@commands.command()
def accept(id: StagedId, as_json: JsonFlag = False) -> None:
    """Apply a staged write, if it still can be."""
    print_reply(ask(requests.Accept(id)), as_json)


@commands.command()
def reject(id: StagedId, as_json: JsonFlag = False) -> None:
    """Turn a staged write down."""
    print_reply(ask(requests.Reject(id)), as_json)


@commands.command()
def notes(
    untrusted: Annotated[bool, typer.Option("--untrusted", help="Only the untrusted ones.")] = False,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the notes with their ids."""
    views = [
        view
        for view in fetch_all(requests.ListNotes(project=project))
        if view.note.untrusted or not untrusted
    ]
    end_with_json(as_json, views)
    for view in views:
        display.say_note(view)
    if not views:
        say("no untrusted notes" if untrusted else "no notes yet")


@commands.command()
def trust(
    id: NoteId,
    finish: Annotated[
        bool, typer.Option("--finish", help="Also make the entry that it was meant to be.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Clear a note's untrusted mark. If it claims to replace a note or an entry, it now does."""
    print_reply(ask(requests.Trust(id, finish)), as_json)


@commands.command()
def pin(
    id: NoteId,
    remove: Annotated[bool, typer.Option("--remove", help="Take the pin off.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Keep a note at the top of its project's brief; one of no project, of every brief."""
    print_reply(ask(requests.Pin(id, pinned=not remove)), as_json)


@commands.command()
def promote(
    id: NoteId,
    file: Annotated[File | None, typer.Argument(metavar="FILE", help="memory.md or user.md.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a note an entry of the block.

    Without FILE, this finishes the write that the note was meant to be, or else adds it to memory.md.
    """
    print_reply(ask(requests.Promote(id, file.identity if file else None)), as_json)


@commands.command()
def discard(id: NoteId, as_json: JsonFlag = False) -> None:
    """Remove a note. This can be undone."""
    print_reply(ask(requests.Discard(id)), as_json)


@commands.command()
def withdraw(id: NoteId, as_json: JsonFlag = False) -> None:
    """Say that a note no longer holds. It stays on record, with its copies, but no agent is told it."""
    print_reply(ask(requests.Withdraw(id)), as_json)
