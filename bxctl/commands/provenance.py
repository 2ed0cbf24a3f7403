"""Implements `bxctl memory why`, which tells where a memory came from."""

from typing import Annotated

import typer

from boxmaker.bxcore.protocol.messages import OWNER
from boxmaker.bxcore.protocol.owner import Why
from boxmaker.bxcore.protocol.records import Edit
from boxmaker.bxcore.protocol.views import Provenance
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.terminal import JsonFlag, end_with_json, say, text_argument
from boxmaker.bxctl.link.admin import fetch

commands = typer.Typer()


@commands.command()
def why(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Some of its words, or a note's id.")],
    as_json: JsonFlag = False,
) -> None:
    """Say who wrote an entry or note, when, and what it replaced."""
    found = fetch(Why(text_argument(text)))
    end_with_json(as_json, found)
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
