"""Brings the Markdown files in line with an edit. Each step may be made again after a crash."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from boxmaker.bxcore import text
from boxmaker.bxcore.protocol.messages import IdentityFile
from boxmaker.bxcore.protocol.records import HAND_EDIT, Edit, Entry, Note
from boxmaker.workers.memory.rules import entries, erasure, notes
from boxmaker.workers.memory.store.files import FileChange, NotesFile, OwnersFile

if TYPE_CHECKING:
    from boxmaker.workers.memory.store.commit import Store


def steps_for(store: "Store", edit: Edit, undo: ExitStack, *, redo: bool = False) -> list[Callable[[], None]]:
    """Returns the steps that bring the files in line, with all that can be done ahead done."""
    store.logs.check()  # in a home that has been replaced, the files are not ours
    steps: list[Callable[[], None]] = []

    def rewrite(file: OwnersFile, change: Callable[[bytes], str]) -> None:
        ready = FileChange(file, change)
        undo.callback(ready.discard)
        steps.append(ready.finish)

    if edit.action == HAND_EDIT:  # the files have it already, but for marks that it had lost
        if edit.flag:
            marked = [note for note in edit.notes_added if note.untrusted]
            rewrite(store.notes, partial(_patched_notes, store.notes, marked, marked, False))
        return steps
    # Notes first: a reader between the two sees a moved entry twice, and never not at all.
    if edit.notes_added and not edit.notes_removed and store.notes.can_append() and not redo:
        steps.append(partial(store.notes.append, edit.notes_added))
    elif edit.notes_added or edit.notes_removed:
        rewrite(store.notes, partial(_patched_notes, store.notes, edit.notes_removed, edit.notes_added, redo))
    for name in sorted({entry.file for entry in (*edit.removed, *edit.added)}):
        rewrite(store.identity[name], partial(_patched_entries, name, edit.removed, edit.added))
    if edit.erases:
        steps.append(partial(_erase, store, edit))
    return steps


def _erase(store: "Store", forget: Edit) -> None:
    """Erases from the files. The logs come last: they tell a second attempt what the files must lose."""
    erased = forget.erases
    assert erased
    telling = set(store.state.entries.origins.values()) if erased.notes else erased.records
    edits = store.logs.edits(seq for seq in telling if erased.records.get(seq))
    doomed, note_ids = erasure.doomed(edits, erased, store.state.entries.authors)
    note_ids.update(erased.notes)
    for name, file in store.identity.items():
        if texts := {text for where, text in doomed if where == name}:
            FileChange(file, partial(_without_entries, texts)).finish()
    if note_ids:
        gone = [Note(id=id, time="", session="", text="") for id in note_ids]
        FileChange(store.notes, partial(_patched_notes, store.notes, gone, [], False)).finish()
    store.recalls.blank_queries(erased.recalls)
    store.leave_out(erased)
    entries.recorded.cache_clear()
    entries.broken_rule.cache_clear()


def _patched_notes(
    file: NotesFile, removed: list[Note], added: list[Note], maybe_torn: bool, data: bytes
) -> str:
    if maybe_torn and text.is_utf8(data.rstrip(b"\0")):
        data = notes.without_torn_tail(data, added)
    return notes.patch(text.decode(data), removed, added, file.known_ids)


def _patched_entries(name: IdentityFile, removed: list[Entry], added: list[Entry], data: bytes) -> str:
    return entries.render(entries.patch(name, entries.parse(text.decode(data)), removed, added))


def _without_entries(texts: set[str], data: bytes) -> str:
    return entries.render([e for e in entries.parse(text.decode(data)) if entries.recorded(e) not in texts])
