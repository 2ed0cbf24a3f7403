"""Implements `bxctl memory`: the block, the owner's writes, and the journal."""

from enum import StrEnum
from typing import Annotated, cast

import typer

from boxmaker.bxcore.protocol.messages import Add, Args, IdentityFile, Remove, Replace, TakeNote
from boxmaker.bxcore.protocol.owner import Diff, Log, Show, ShowNote, Undo, Write
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.briefing import project_named
from boxmaker.bxctl.commands.terminal import JsonFlag, end_with_json, print_reply, say, text_argument
from boxmaker.bxctl.link.admin import ask, fetch

commands = typer.Typer()


class File(StrEnum):
    MEMORY = "memory.md"
    USER = "user.md"

    @property
    def identity(self) -> IdentityFile:
        return cast(IdentityFile, str(self))


FileArgument = Annotated[
    File, typer.Argument(metavar="FILE", help="memory.md (the agent and its work) or user.md (you).")
]
Text = Annotated[str, typer.Argument(metavar="TEXT", help="The text, or - to read it from standard input.")]
Old = Annotated[str, typer.Argument(metavar="OLD", help="A whole entry, as `bxctl memory show` gives it.")]
EditId = Annotated[str, typer.Argument(metavar="ID", help="An edit's id, from `bxctl memory log`.")]


def _write(args: Args, as_json: bool) -> None:
    print_reply(ask(Write(args)), as_json)


@commands.command()
def show(as_json: JsonFlag = False) -> None:
    """Print the block that is always in the agent's context."""
    reply = ask(Show())
    end_with_json(as_json, reply)
    say(reply.text, end="")


@commands.command()
def add(file: FileArgument, text: Text, as_json: JsonFlag = False) -> None:
    """Add an entry to the block.

    Example: bxctl memory add user.md "Prefers tea to coffee."
    """
    _write(Add(file.identity, text_argument(text)), as_json)


@commands.command()
def replace(file: FileArgument, old: Old, text: Text, as_json: JsonFlag = False) -> None:
    """Replace one whole entry."""
    _write(Replace(file.identity, text_argument(old), text_argument(text)), as_json)


@commands.command()
def remove(file: FileArgument, old: Old, as_json: JsonFlag = False) -> None:
    """Remove one whole entry.

    The journal keeps its text, so that you can undo this. To erase a text, use `forget`.
    """
    _write(Remove(file.identity, text_argument(old)), as_json)


@commands.command()
def note(
    text: Text,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="A project or a folder; ~ for none. Default: this one.")
    ] = None,
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="A note that it corrects.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Save a note, which the agent finds by recall.

    Example: bxctl memory note "The kiln is fired on Mondays."
    """
    old = fetch(ShowNote(supersedes)).note if supersedes else None
    args = TakeNote(text_argument(text), old.id if old else None)
    print_reply(ask(Write(args, old.project if old and not project else project_named(project)[0])), as_json)


@commands.command()
def log(
    last: Annotated[int, typer.Argument(metavar="N", min=1, help="How many.")] = 20,
    as_json: JsonFlag = False,
) -> None:
    """List the last edits, oldest first."""
    edits = fetch(Log(last))
    end_with_json(as_json, edits)
    say("\n".join(map(display.edit_line, edits)) or "no memory edits yet")


@commands.command()
def diff(id: EditId, as_json: JsonFlag = False) -> None:
    """Show what one edit changed."""
    edit = fetch(Diff(id))
    end_with_json(as_json, edit)
    display.say_edit(edit)


@commands.command()
def undo(id: EditId, as_json: JsonFlag = False) -> None:
    """Reverse one edit, and keep the later ones."""
    print_reply(ask(Undo(id)), as_json)
