"""Following a session's texts through memory: into entries, out to notes, and back by promotion. Pure."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from boxmaker.bxcore.protocol.records import Edit, Entry, Note

Authored = tuple[int, str]  # an entry's text, after the `seq` of the edit that wrote it


def authored(entry: Entry, edit: Edit) -> Authored:
    """Tells an entry of `edit` from the same words written by somebody else."""
    return entry.by or edit.seq, entry.text


@dataclass
class Footprint:
    note_ids: set[str] = field(default_factory=set)
    entries: set[Authored] = field(default_factory=set)
    reworded: set[Authored] = field(default_factory=set)  # those in whose place others put something
    # The sessions' edits and the promotions of their notes, each with the entries that came from them.
    edits: list[tuple[Edit, list[Entry]]] = field(default_factory=list)


def trace(
    sessions: Collection[str], edits: Iterable[Edit], notes: Mapping[str, Note], batch: str | None = None
) -> Footprint:
    """`edits`, oldest first, must hold the sessions' own, every promotion, and every removal of an entry."""
    found = Footprint({note.id for note in notes.values() if note.session in sessions and not note.source})
    for edit in edits:
        own = edit.session in sessions or (batch is not None and edit.batch == batch)
        leaving = {authored(entry, edit) for entry in edit.removed} & found.entries
        retired = {text for _, text in leaving}
        for note in edit.notes_added:
            if note.text in retired if note.source and not edit.imported else own:
                found.note_ids.add(note.id)
        if own or not found.note_ids.isdisjoint(edit.promotes):
            # One run of a job may have promoted other sessions' notes too.
            clean = {notes[id].text for id in edit.promotes if id in notes and id not in found.note_ids}
            added = [entry for entry in edit.added if entry.text and entry.text not in clean]
            found.entries |= {authored(entry, edit) for entry in added}
            if edit.added or edit.removed:
                found.edits.append((edit, added))
        elif edit.added and not edit.promotes:
            found.reworded |= leaving
    return found
