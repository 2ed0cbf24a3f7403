"""Implements the `bxctl memory` commands that read or change one thing: an entry, a note or an edit."""

from enum import StrEnum
from typing import Annotated, cast

import typer

from boxmaker.bxcore.protocol import owner as requests
from boxmaker.bxcore.protocol.jobs import ListTiers
from boxmaker.bxcore.protocol.messages import OWNER, Add, Args, IdentityFile, Remove, Replace, TakeNote
from boxmaker.bxcore.protocol.records import Edit
from boxmaker.bxcore.protocol.views import Provenance
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.briefing import project_named
from boxmaker.bxctl.commands.terminal import say, say_json, say_reply, text_argument
from boxmaker.bxctl.link.admin import ask, fetch, fetch_all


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
StagedId = Annotated[
    str, typer.Argument(metavar="ID", help="A staged write's id, from `bxctl memory pending`.")
]
NoteId = Annotated[
    str, typer.Argument(metavar="ID", help="A note's id or its start, from `bxctl memory notes`.")
]


def _write(args: Args) -> None:
    say_reply(ask(requests.Write(args)))


def show() -> None:
    """Print the block that is always in the agent's context."""
    reply = ask(requests.Show())
    say_json(reply)
    say(reply.text, end="")


def add(file: FileArgument, text: Text) -> None:
    """Add an entry to the block.

    Example: bxctl memory add user.md "Prefers tea to coffee."
    """
    _write(Add(file.identity, text_argument(text)))


def replace(file: FileArgument, old: Old, text: Text) -> None:
    """Replace one whole entry."""
    _write(Replace(file.identity, text_argument(old), text_argument(text)))


def remove(file: FileArgument, old: Old) -> None:
    """Remove one whole entry.

    The journal keeps its text, so that you can undo this. To erase a text, use `forget`.
    """
    _write(Remove(file.identity, text_argument(old)))


def note(
    text: Text,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="A project or a folder; ~ for none. Default: this one.")
    ] = None,
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="A note that it corrects.")] = None,
) -> None:
    """Save a note, which the agent finds by recall.

    Example: bxctl memory note "The kiln is fired on Mondays."
    """
    old = fetch(requests.ShowNote(supersedes)).note if supersedes else None
    args = TakeNote(text_argument(text), old.id if old else None)
    say_reply(ask(requests.Write(args, old.project if old and not project else project_named(project)[0])))


def log(
    last: Annotated[int, typer.Argument(metavar="N", min=1, help="How many.")] = 20,
) -> None:
    """List the last edits, oldest first."""
    edits = fetch(requests.Log(last))
    say_json(edits)
    say("\n".join(map(display.edit_line, edits)) or "no memory edits yet")


def diff(id: EditId) -> None:
    """Show what one edit changed."""
    edit = fetch(requests.Diff(id))
    say_json(edit)
    display.say_edit(edit)


def undo(id: EditId) -> None:
    """Reverse one edit, and keep the later ones."""
    say_reply(ask(requests.Undo(id)))


def pending() -> None:
    """List the staged writes, with what each would change."""
    staged = fetch(requests.ListWaiting()).staged
    say_json(staged)
    for write in staged:
        display.say_staged(write)
    if not staged:
        say("no writes are waiting for review")


def accept(id: StagedId) -> None:
    """Apply a staged write, if it still can be."""
    say_reply(ask(requests.Accept(id)))


def reject(id: StagedId) -> None:
    """Turn a staged write down."""
    say_reply(ask(requests.Reject(id)))


def notes(
    untrusted: Annotated[bool, typer.Option("--untrusted", help="Only the untrusted ones.")] = False,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's.")] = None,
) -> None:
    """List the notes with their ids."""
    views = [
        view
        for view in fetch_all(requests.ListNotes(project=project))
        if view.note.untrusted or not untrusted
    ]
    say_json(views)
    for view in views:
        display.say_note(view)
    if not views:
        say("no untrusted notes" if untrusted else "no notes yet")


def tiers() -> None:
    """List entries and notes, with how often each was recalled."""
    rows = fetch(ListTiers())
    say_json(rows)
    if rows:
        say("\n".join(row.render() for row in rows))


def trust(
    id: NoteId,
    finish: Annotated[
        bool, typer.Option("--finish", help="Also make the entry that it was meant to be.")
    ] = False,
) -> None:
    """Clear a note's untrusted mark. If it claims to replace a note or an entry, it now does."""
    say_reply(ask(requests.Trust(id, finish)))


def pin(
    id: NoteId,
    remove: Annotated[bool, typer.Option("--remove", help="Take the pin off.")] = False,
) -> None:
    """Keep a note at the top of its project's brief; one of no project, of every brief."""
    say_reply(ask(requests.Pin(id, pinned=not remove)))


def promote(
    id: NoteId,
    file: Annotated[File | None, typer.Argument(metavar="FILE", help="memory.md or user.md.")] = None,
) -> None:
    """Make a note an entry of the block.

    Without FILE, this finishes the write that the note was meant to be, or else adds it to memory.md.
    """
    say_reply(ask(requests.Promote(id, file.identity if file else None)))


def discard(id: NoteId) -> None:
    """Remove a note. This can be undone."""
    say_reply(ask(requests.Discard(id)))


def withdraw(id: NoteId) -> None:
    """Say that a note no longer holds. It stays on record, with its copies, but no agent is told it."""
    say_reply(ask(requests.Withdraw(id)))


def why(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Some of its words, or a note's id.")],
) -> None:
    """Say who wrote an entry or note, when, and what it replaced."""
    found = fetch(requests.Why(text_argument(text)))
    say_json(found)
    for number, item in enumerate(found):
        say("\n" * bool(number) + (f"{item.file}  {item.note.id}" if item.note else item.file), bold=True)
        display.say_quoted(item.text)
        if item.edit:
            _say_origin(item, item.edit)
        _row(
            "recalled", f"{count(item.recalls, 'time')}, last {item.last_recall}" if item.recalls else "never"
        )
        _row("Honcho", item.honcho)
    if not found:
        say("no entry or note holds that text; `bxctl recall` searches conversations too")


def _row(name: str, value: str) -> None:
    say(f"  {name:<9} {value}")


def _say_origin(item: Provenance, edit: Edit) -> None:
    _row("written", f"{edit.time} by edit {edit.id} ({edit.action})")
    when = f", after turn {edit.after_turn}" if edit.after_turn else ", before any reported turn"
    _row("session", edit.session + (when if edit.session != OWNER else ""))
    source = item.note or edit
    flagged = f"  flagged {edit.flag}" if edit.flag else ""
    _row("labels", display.labels(source.class_, source.untrusted, source.project) + flagged)
    if edit.accepts:
        _row("review", f"staged as {edit.accepts}, and accepted by you")
    if edit.approved:
        _row("review", "approved by you on the spot")
    if back := item.restored_by:
        _row("restored", f"{back.time} by edit {back.id} ({back.action})")
    for note in item.promoted_from:
        _row("from note", f"{display.note_line(note)}  {display.labels(note.class_, note.untrusted)}")
    for turn in item.turns:
        _row("from turn", f"{turn.session}#{turn.turn}  {turn.text}".rstrip())
    if item.note and item.note.supersedes:
        _row("replaced", f"the note {item.note.supersedes}")
    if not item.note and (replaced := [entry for entry in edit.removed if entry.file == item.file]):
        _row("replaced", "this entry:" if len(replaced) == 1 else "these entries:")
        for entry in replaced:
            display.say_removed(entry.text)
