"""`bxctl memory`: staged writes and notes that wait for the owner."""

from collections.abc import Mapping
from typing import Annotated

import typer

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import owner as requests
from boxmaker.bxcore.protocol.messages import Request
from boxmaker.bxcore.text import count
from boxmaker.bxctl.admin import ask, fetch, fetch_all
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.editing import File
from boxmaker.bxctl.commands.keys import read_key
from boxmaker.bxctl.commands.terminal import JsonFlag, end_with_json, print_reply, say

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
    as_json: JsonFlag = False,
) -> None:
    """List the notes with their ids."""
    views = [view for view in fetch_all(requests.ListNotes()) if view.note.untrusted or not untrusted]
    end_with_json(as_json, views)
    for view in views:
        display.say_note(view)
    if not views:
        say("no untrusted notes" if untrusted else "no notes yet")


@commands.command()
def trust(id: NoteId, as_json: JsonFlag = False) -> None:
    """Clear a note's untrusted mark."""
    print_reply(ask(requests.Trust(id)), as_json)


@commands.command()
def promote(
    id: NoteId,
    file: Annotated[File | None, typer.Argument(metavar="[FILE]", help="memory.md or user.md.")] = None,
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
def review(as_json: JsonFlag = False) -> None:
    """Step through what waits for you, one key each.

    That is staged writes, new untrusted notes, and writes that became notes. With --json it only lists them.
    From a pipe, each line is one answer.
    """
    waiting = fetch(requests.ListWaiting())
    end_with_json(as_json, waiting)
    total = len(waiting.staged) + len(waiting.notes)
    say(f"{count(total, 'item')} to review" if total else "nothing is waiting for review")
    for staged in waiting.staged:
        say()
        display.say_staged(staged)
        verdicts = {"accept": requests.Accept(staged.id), "reject": requests.Reject(staged.id)}
        if not _decide(f"the write {staged.id}:", verdicts):
            return
    for view in waiting.notes:
        say()
        display.say_note(view)
        id = view.note.id
        choices: dict[str, Request] = {"trust": requests.Trust(id)} if view.note.untrusted else {}
        choices |= {
            "promote": requests.Promote(id),
            "leave": requests.Leave(id),
            "discard": requests.Discard(id),
        }
        kind, size = (
            "untrusted note" if view.note.untrusted else "note",
            count(len(view.note.text), "character"),
        )
        if not _decide(f"the {kind} {id}, {size}:", choices):
            return


def _decide(what: str, choices: Mapping[str, Request]) -> bool:
    """Carry out the owner's choice. False means that they want to stop."""
    by_key = {name[0]: request for name, request in choices.items()}
    while True:
        say(what, bold=True)  # again, since a long text may have pushed its heading off the screen
        say(
            "  ".join(f"[{name[0]}]{name[1:]}" for name in (*choices, "skip", "quit")), colour="cyan", end=" "
        )
        while (key := read_key() or "q") not in (*by_key, "s", "q"):
            pass
        say(key)
        if key not in by_key:
            return key == "s"
        try:
            say(ask(by_key[key]).text)
        except Failure as failure:
            if failure.code in (Code.NOT_RUNNING, Code.UNAVAILABLE):
                raise
            say(failure.text, colour="red")
        else:
            return True
