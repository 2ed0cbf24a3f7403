"""Implements the `bxctl memory` commands that read or change one thing: an entry, a note or an edit."""

from typing import Annotated

from typer import Argument, Option

from boxmaker.bxcore.protocol import owner as requests
from boxmaker.bxcore.protocol.jobs import ListTiers
from boxmaker.bxcore.protocol.messages import OWNER, Add, IdentityFile, Remove, Replace, TakeNote
from boxmaker.bxcore.protocol.records import Edit
from boxmaker.bxcore.protocol.views import Provenance
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.options import ProjectOption, Text, only_project, project_named, read_dash
from boxmaker.bxctl.commands.terminal import listed, say, say_json, say_reply
from boxmaker.bxctl.link.admin import ask, fetch, fetch_all

File = Annotated[IdentityFile, Argument(metavar="FILE", help="memory.md (the work) or user.md (you).")]
Old = Annotated[str, Argument(metavar="OLD", help="A whole entry of the block.", callback=read_dash)]
EditId = Annotated[str, Argument(metavar="ID", help="An edit's id, from `bxctl memory log`.")]
StagedId = Annotated[str, Argument(metavar="ID", help="A staged write's id, from `bxctl memory pending`.")]
NoteId = Annotated[str, Argument(metavar="ID", help="A note's id or its start, from `bxctl memory notes`.")]


def show() -> None:
    """Print the block that is always in the agent's context."""
    reply = ask(requests.Show())
    say_json(reply)
    say(reply.text, end="")


def add(file: File, text: Text) -> None:
    """Add an entry to the block.

    Example: bxctl memory add user.md "Prefers tea to coffee."
    """
    say_reply(ask(requests.Write(Add(file, text))))


def replace(file: File, old: Old, text: Text) -> None:
    """Replace one whole entry."""
    say_reply(ask(requests.Write(Replace(file, old, text))))


def remove(file: File, old: Old) -> None:
    """Remove one whole entry.

    The journal keeps its text, so that you can undo this. To erase a text, use `forget`.
    """
    say_reply(ask(requests.Write(Remove(file, old))))


def note(
    text: Text,
    project: Annotated[str | None, Option(metavar="NAME", help="If not this folder's; ~ for none.")] = None,
    supersedes: Annotated[str | None, Option(metavar="ID", help="A note that it corrects.")] = None,
) -> None:
    """Save a note, which the agent finds by recall.

    Example: bxctl memory note "The kiln is fired on Mondays."
    """
    old = fetch(requests.ShowNote(supersedes)).note if supersedes else None
    args = TakeNote(text, old.id if old else None)
    filed_under = old.project if old and not project else project_named(project or ".")[0]
    say_reply(ask(requests.Write(args, filed_under)))


def log(last: Annotated[int, Argument(metavar="N", min=1, help="How many.")] = 20) -> None:
    """List the last edits, oldest first."""
    for edit in listed(fetch(requests.Log(last)), "no memory edits yet"):
        say(display.edit_line(edit))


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
    for write in listed(fetch(requests.ListWaiting()).staged, "no writes are waiting for review"):
        display.say_staged(write)


def accept(id: StagedId) -> None:
    """Apply a staged write, if it still can be."""
    say_reply(ask(requests.Accept(id)))


def reject(id: StagedId) -> None:
    """Turn a staged write down."""
    say_reply(ask(requests.Reject(id)))


def notes(
    untrusted: Annotated[bool, Option("--untrusted", help="Only the untrusted ones.")] = False,
    project: ProjectOption = None,
) -> None:
    """List the notes with their ids."""
    name, aliases = only_project(project)
    views = fetch_all(requests.ListNotes(project=name, project_aliases=aliases))
    views = [view for view in views if view.note.untrusted or not untrusted]
    none = ("no untrusted notes" if untrusted else "no notes yet") + (f" in {name}" if name else "")
    for view in listed(views, none):
        display.say_note(view)


def tiers() -> None:
    """List entries and notes, with how often each was recalled."""
    rows = fetch(ListTiers())
    say_json(rows)
    for row in rows:
        say(row.render())


def trust(
    id: NoteId,
    finish: Annotated[bool, Option("--finish", help="Also make the entry that was meant.")] = False,
) -> None:
    """Clear a note's untrusted mark. If it claims to replace a note or an entry, it now does."""
    say_reply(ask(requests.Trust(id, finish)))


def pin(id: NoteId, remove: Annotated[bool, Option("--remove", help="Take the pin off.")] = False) -> None:
    """Keep a note at the top of its project's brief; one of no project, of every brief."""
    say_reply(ask(requests.Pin(id, pinned=not remove)))


def promote(
    id: NoteId,
    file: Annotated[IdentityFile | None, Argument(metavar="FILE", help="memory.md or user.md.")] = None,
) -> None:
    """Make a note an entry of the block.

    Without FILE, this finishes the write that the note was meant to be, or else adds it to memory.md.
    """
    say_reply(ask(requests.Promote(id, file)))


def discard(id: NoteId) -> None:
    """Remove a note. This can be undone."""
    say_reply(ask(requests.Discard(id)))


def withdraw(id: NoteId) -> None:
    """Say that a note no longer holds. It stays on record, with its copies, but no agent is told it."""
    say_reply(ask(requests.Withdraw(id)))


def why(text: Annotated[str, Argument(metavar="TEXT", help="Some of its words, or a note's id.")]) -> None:
    """Say who wrote an entry or note, when, and what it replaced."""
    nothing = "no entry or note holds that text; `bxctl recall` searches conversations too"
    for number, item in enumerate(listed(fetch(requests.Why(read_dash(text))), nothing)):
        say("\n" * bool(number) + (f"{item.file}  {item.note.id}" if item.note else item.file), bold=True)
        display.say_quoted(item.text)
        if item.edit:
            _say_origin(item, item.edit)
        recalled = f"{count(item.recalls, 'time')}, last {item.last_recall}"
        _row("recalled", recalled if item.recalls else "never")
        _row("Honcho", item.honcho)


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
    if not item.note and (replaced := [entry.text for entry in edit.removed if entry.file == item.file]):
        _row("replaced", "this entry:" if len(replaced) == 1 else "these entries:")
        display.say_removed(*replaced)
