"""These views hold the entries and notes as the journal knows them. What differs on disk is a hand edit."""

from collections import defaultdict

from boxmaker.bxcore.protocol.messages import IDENTITY_FILES, IdentityFile
from boxmaker.bxcore.protocol.records import HAND_EDIT, Edit, Note
from boxmaker.workers.memory.rules import entries
from boxmaker.workers.memory.rules.claims import Claims
from boxmaker.workers.memory.rules.entries import entry_digest


class Entries:
    def __init__(self) -> None:
        self.by_file: dict[IdentityFile, list[str]] = {name: [] for name in IDENTITY_FILES}
        # By file and text: the `seq` that put an entry there, and the one that wrote it. An undo parts them.
        self.origins: dict[tuple[str, str], int] = {}
        self.authors: dict[tuple[str, str], int] = {}
        # What a quarantine or a forget keeps out, also when an older copy of a file is put back.
        self._written_by: defaultdict[str, set[str]] = defaultdict(set)  # each session's digests
        self._banned: dict[str, str] = {}  # digests, each with the rule that keeps it out

    def broken_rule(self, entry: str) -> str | None:
        """Names the rule that keeps an entry out of the block."""
        return entries.broken_rule(entry) or (self._banned.get(entry_digest(entry)) if self._banned else None)

    def bans_for(self, erased: set[tuple[str, str, int]], may_return: bool) -> list[str]:
        """Lists the digests that a forget bans. The same words of another author stay, and get no ban."""
        staying = {text for (file, text), by in self.authors.items() if (file, text, by) not in erased}
        digests = {entry_digest(text) for _, text, _ in erased}
        new = digests - set(map(entry_digest, staying)) if may_return else set()
        return sorted(new | digests & self._banned.keys())

    def tell(self, edit: Edit) -> None:
        for name in {entry.file for entry in (*edit.removed, *edit.added)}:
            self.by_file[name] = entries.patch(name, self.by_file[name], edit.removed, edit.added)
        for entry in edit.removed:
            self.origins.pop((entry.file, entry.text), None)
            self.authors.pop((entry.file, entry.text), None)
        for entry in edit.added:
            if entry.text:
                self.origins[entry.file, entry.text] = edit.seq
                self.authors[entry.file, entry.text] = entry.by or edit.seq
                if edit.action != HAND_EDIT:
                    self._banned.pop(written := entry_digest(entry.text), None)
                    self._written_by[edit.session].add(written)
        if edit.quarantines:
            poison = self._written_by[edit.quarantines] | {entry_digest(entry.text) for entry in edit.removed}
            staying = {entry_digest(text) for _, text in self.authors}
            self._banned |= dict.fromkeys(poison - staying, entries.QUARANTINED)
        if edit.erases:
            self._banned |= dict.fromkeys(edit.erases.banned, entries.FORGOTTEN)


class Notes(dict[str, Note]):
    """The notes that are present are its items, by id."""

    def __init__(self) -> None:
        self.claims = Claims()
        self.origins: dict[str, int] = {}  # the `seq` that first wrote each
        self.first_seen: dict[str, str] = {}  # for notes whose headers give no time
        self.barred: dict[str, str] = {}  # why a note stays untrusted if an older notes.md brings it back

    def tell(self, edit: Edit) -> None:
        for note in edit.notes_removed:
            self.pop(note.id, None)
        for note in edit.notes_added:
            self.claims.tell(note)
            if note.text:
                self[note.id] = note
                if self.origins.setdefault(note.id, edit.seq) == edit.seq and not note.time:
                    self.first_seen[note.id] = edit.time
            if edit.quarantines:
                self.barred[note.id] = entries.QUARANTINED
        if edit.erases and not edit.erases.takes_back:
            self.barred |= dict.fromkeys(edit.erases.notes, entries.FORGOTTEN)
