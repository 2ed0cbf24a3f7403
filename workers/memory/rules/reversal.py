"""Takes edits back: one for an undo, several for a quarantine or a rewind. Pure."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import IdentityFile
from boxmaker.bxcore.protocol.records import Edit, Entry, Note
from boxmaker.bxcore.protocol.views import Conflict
from boxmaker.workers.memory.rules import entries, notes
from boxmaker.workers.memory.rules.lineage import Authored, Footprint, authored


class Reversal:
    """Holds memory as it stands, from which edits are taken back, newest first."""

    def __init__(
        self,
        files: Mapping[IdentityFile, Sequence[str]],
        authors: Mapping[tuple[str, str], int],
        notes: Mapping[str, Note],
        poison: Footprint,  # of the sessions in quarantine: none of it comes back
    ) -> None:
        self.files, self.notes, self.poison = files, notes, poison
        self.after = {name: list(present) for name, present in files.items()}
        self.note_changes: dict[str, Note | None] = {}
        self._authors = dict(authors)

    def obstacle(self, edit: Edit, entry: Entry) -> str | None:
        """Says why an entry that `edit` added cannot be taken out."""
        author = self._authors.get((entry.file, entry.text))
        if author is None:
            return f"an entry that it put in {entry.file} has since been changed or removed"
        if (author, entry.text) != authored(entry, edit):
            return f"a later edit has added the same entry to {entry.file} again"
        return None

    def take_out(self, entry: Entry) -> None:
        present = self.after[entry.file]
        present[:] = [text for text in present if entries.recorded(text) != entry.text]
        self._authors.pop((entry.file, entry.text), None)

    def put_back(self, edit: Edit) -> list[Entry]:
        """Restore what `edit` removed. Returns the entries that stay out, as poison."""
        barred = [entry for entry in edit.removed if authored(entry, edit) in self.poison]
        coming = [entry for entry in edit.removed if entry.text and entry not in barred]
        for name, present in self.after.items():
            self.after[name] = entries.patch(name, present, [], coming)
        for entry in coming:
            self._authors.setdefault((entry.file, entry.text), authored(entry, edit)[0])
        return barred

    def fill(self, draft: Edit) -> Edit:
        for name, before in self.files.items():
            removed, added = entries.difference(name, before, self.after[name])
            draft.removed += removed
            draft.added += (replace(entry, by=self._authors[name, entry.text]) for entry in added)
        draft.notes_removed = [self.notes[id] for id in self.note_changes if id in self.notes]
        draft.notes_added = [note for note in self.note_changes.values() if note]
        return draft


def undo(draft: Edit, edit: Edit, memory: Reversal) -> Edit:
    """Reverse `edit` alone, whole, or raise."""
    added = [entry for entry in edit.added if entry.text]
    if added and edit.removed and not any(entry.text for entry in edit.removed):
        raise cannot_undo(edit, "the text that it replaced has been forgotten")
    for entry in added:
        if cause := memory.obstacle(edit, entry):
            raise cannot_undo(edit, cause)
    for entry in added:
        memory.take_out(entry)
    barred = memory.put_back(edit)
    _undo_notes(edit, memory)

    if vouched := edit.trusts:
        draft.trusts = replace(vouched, before=vouched.through, through=vouched.before)
    draft.lifts = edit.quarantines
    if not (memory.fill(draft).is_reversible or edit.withdraws):
        if barred:
            raise cannot_undo(edit, "what it removed came from a session that is in quarantine")
        if not (edit.items() or edit.is_reversible):
            raise cannot_undo(edit, "it changed no entry and no note")
        raise cannot_undo(edit, "what it changed has since been changed back, removed or forgotten")
    caveats = {
        "a secret in it stays masked": any((e.breaks or "").startswith("secret-") for e in edit.removed),
        "what came from a quarantined session stays out": bool(barred),
        "what was forgotten stays so": not all(item.text for item in edit.items()),
    }
    draft.to, draft.undoes = edit.to, edit.id
    draft.answer = "; ".join([f"undid {edit.id}", *(caveat for caveat, holds in caveats.items() if holds)])
    return draft


def cannot_undo(edit: Edit, cause: str) -> Failure:
    return Failure(Code.CONFLICT, f"edit {edit.id} cannot be undone: {cause}")


def _undo_notes(edit: Edit, memory: Reversal) -> None:
    made = {note.id: note for note in edit.notes_added if note.text}
    for id, note in made.items():
        if edit.notes_removed and (
            id not in memory.notes or notes.render(memory.notes[id]) != notes.render(note)
        ):
            raise cannot_undo(edit, f"the note {id} has since been changed or removed")
        if id in memory.notes:
            memory.note_changes[id] = None
    for note in edit.notes_removed:
        back = note if note.id in made else notes.identified(note)  # a masked text has another id
        if note.text and (back.id in made or back.id not in memory.notes):
            untrusted = note.untrusted or note.id in memory.poison
            memory.note_changes[back.id] = replace(back, untrusted=untrusted)


def take_back(
    edit: Edit, memory: Reversal, doomed: Footprint, reworded: Mapping[Authored, int]
) -> tuple[bool, list[Conflict]]:
    """Reverses what later edits allow. Returns whether that was anything, and what stood in the way."""
    poisoned = [entry for entry in edit.added if entry.text and authored(entry, edit) in doomed]
    # The old text of a replace would stand beside what somebody has since made of the new one.
    later = (reworded.get(authored(entry, edit)) for entry in poisoned)
    superseded = edit.action == "replace" and any(seq and seq not in doomed for seq in later)
    withheld = [entry.text for entry in edit.removed if superseded]
    conflicts = []
    for entry in poisoned:
        if cause := memory.obstacle(edit, entry):
            conflicts.append(Conflict(edit.id, cause, entry.text, withheld))
        else:
            memory.take_out(entry)
    spared = len(poisoned) < sum(bool(entry.text) for entry in edit.added)
    restoring = bool(edit.removed) and not spared and not (superseded and conflicts)
    if restoring:
        memory.put_back(edit)
        memory.note_changes |= {
            note.id: None for note in edit.notes_added if note.source and note.id in memory.notes
        }
    return restoring or len(conflicts) < len(poisoned), conflicts
