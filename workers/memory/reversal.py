"""Taking edits back: one for an undo, a whole session's for a quarantine. Pure."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.messages import IdentityFile
from boxmaker.bxcore.records import Edit, Entry, Note
from boxmaker.workers.memory import entries, notes


@dataclass
class Reversal:
    """Memory as it stands, from which edits are taken back, newest first."""

    files: Mapping[IdentityFile, Sequence[str]]
    notes: Mapping[str, Note]
    origin: Callable[[Entry], Edit | None]  # the edit that last added a present entry

    def __post_init__(self) -> None:
        self.after = {name: list(present) for name, present in self.files.items()}
        self.note_changes: dict[str, Note | None] = {}
        self.taken_back: list[str] = []

    def conflict(self, edit: Edit, entry: Entry) -> str | None:
        """Why an entry that `edit` added cannot be taken out."""
        if not self._has(entry):
            return f"an entry that it put in {entry.file} has since been changed or removed"
        origin = self.origin(entry)
        # An undo only brings back what was there, so it does not make the entry its own.
        if origin and origin.seq > edit.seq and not origin.undoes and origin.id not in self.taken_back:
            return f"edit {origin.id} has since added the same entry to {entry.file}"
        return None

    def take_out(self, entry: Entry) -> None:
        present = self.after[entry.file]
        present[:] = [text for text in present if entries.recorded(text) != entry.text]

    def put_back(self, removed: Sequence[Entry]) -> None:
        for name, present in self.after.items():
            self.after[name] = entries.patch(name, present, [], removed)

    def fill(self, draft: Edit) -> Edit:
        for name, before in self.files.items():
            removed, added = entries.difference(name, before, self.after[name])
            draft.removed += removed
            draft.added += added
        draft.notes_removed = [self.notes[id] for id in self.note_changes if id in self.notes]
        draft.notes_added = [note for note in self.note_changes.values() if note]
        return draft

    def _has(self, entry: Entry) -> bool:
        return entry.text in map(entries.recorded, self.after[entry.file])


def undo(draft: Edit, edit: Edit, memory: Reversal, quarantined: Collection[str]) -> Edit:
    """Reverse `edit` alone, whole, or raise."""

    def refuse(cause: str) -> Failure:
        return Failure("conflict", f"edit {edit.id} cannot be undone: {cause}")

    removed, added = ([entry for entry in side if entry.text] for side in (edit.removed, edit.added))
    for entry in added:
        if cause := memory.conflict(edit, entry):
            raise refuse(cause)
    for entry in added:
        memory.take_out(entry)
    memory.put_back(removed)

    made = {note.id: note for note in edit.notes_added if note.text}
    for id, note in made.items():
        if edit.notes_removed and memory.notes.get(id) != note:
            raise refuse(f"the note {id} has since been changed or removed")
        if id in memory.notes:
            memory.note_changes[id] = None
    for note in edit.notes_removed:
        if note.id in made:
            memory.note_changes[note.id] = note
        elif (
            note.text and (back := notes.identified(note)).id not in memory.notes
        ):  # a masked text has a new id
            memory.note_changes[back.id] = replace(
                back, untrusted=back.untrusted or back.session in quarantined
            )

    if not memory.fill(draft).items():
        if not edit.items():
            raise refuse("it changed no entry and no note")
        raise refuse("what it changed has since been changed back, removed or forgotten")
    draft.to, draft.undoes = edit.to, edit.id
    draft.answer = f"undid {edit.id}"
    if any(entry.breaks and entry.breaks.startswith("secret-") for entry in removed):
        draft.answer += "; a secret in it stays masked"
    return draft


def take_back(edit: Edit, poisoned: Sequence[Entry], memory: Reversal, barred: Collection[str]) -> list[str]:
    """Reverse as much of `edit` as later edits allow. Returns what stood in the way.

    A `barred` text is not put back: it came from a session that was quarantined before.
    """
    conflicts = []
    for entry in poisoned:
        if cause := memory.conflict(edit, entry):
            conflicts.append(f"{edit.id}: {cause}")
        else:
            memory.take_out(entry)
    spared = len(poisoned) < sum(bool(entry.text) for entry in edit.added)
    # The old text of a replace would stand beside whatever has replaced the new one since.
    if not spared and not (conflicts and edit.action == "replace"):
        memory.put_back([entry for entry in edit.removed if entry.text not in barred])
        for note in edit.notes_added:
            if note.id in memory.notes:
                memory.note_changes[note.id] = None
    memory.taken_back.append(edit.id)
    return conflicts
