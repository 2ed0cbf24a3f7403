"""Finds what the owner, or a program of theirs, has changed in a file since the journal last saw it."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from boxmaker.bxcore.protocol.messages import IdentityFile
from boxmaker.bxcore.protocol.records import Entry, Note
from boxmaker.workers.memory.rules import entries, notes
from boxmaker.workers.memory.state.memory import MemoryState
from boxmaker.workers.memory.store.files import EntriesFile, NotesFile

LOST_MARK = "lost-untrusted-mark"


class ChangedNotes(NamedTuple):
    removed: list[Note]
    added: list[Note]
    flag: str | None  # why some of them must be marked untrusted


def of_entries(name: IdentityFile, file: EntriesFile, state: MemoryState) -> tuple[list[Entry], list[Entry]]:
    removed, added = entries.difference(name, state.entries.by_file[name], file.entries, entries.recorded)
    return removed, [
        replace(entry, breaks=entry.breaks or state.entries.broken_rule(entry.text)) for entry in added
    ]


def of_notes(file: NotesFile, known: Mapping[str, Note], state: MemoryState) -> ChangedNotes:
    """Compares notes.md with the notes that are `known`. It may run in a thread, on a copy of them."""
    removed, added = notes.difference(known, file.load())
    newly_trusted = [
        it for it in added if not it.untrusted and (it.id not in known or known[it.id].untrusted)
    ]
    barred = state.notes.barred
    suspects = {
        LOST_MARK: notes.laundered(removed, added),
        entries.CONFLICT: [note for note in newly_trusted if entries.CONFLICT_MARKER.search(note.text)],
        entries.QUARANTINED: [
            note
            for note in newly_trusted
            if state.labels_of(note).quarantined or barred.get(note.id) == entries.QUARANTINED
        ],
        entries.FORGOTTEN: [note for note in newly_trusted if barred.get(note.id) == entries.FORGOTTEN],
    }
    for found in suspects.values():
        for note in found:
            note.untrusted = True
    return ChangedNotes(removed, added, next((flag for flag, found in suspects.items() if found), None))
