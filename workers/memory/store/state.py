"""What the committed records add up to. Pure: it is told each record, and reads nothing."""

from array import array
from collections import Counter, defaultdict
from typing import Any

from boxmaker.bxcore.protocol.messages import CLASS_RANK, IDENTITY_FILES, OWNER, Class, IdentityFile
from boxmaker.bxcore.protocol.records import AnyRecord, Edit, Note, Staged, Turn
from boxmaker.workers.memory.rules import entries

Labels = tuple[Class, bool, str | None]


class Session:
    __slots__ = ("class_", "edits", "id", "last", "project", "quarantined", "saved", "turns", "untrusted")

    def __init__(self, id: str, class_: Class) -> None:
        self.id = id
        self.class_ = class_
        self.untrusted = False
        self.project: str | None = None
        self.saved: Labels | None = None  # the labels as far as they are on disk
        self.quarantined = False
        self.turns = array("q")  # the `seq` of turn 1, 2, …
        self.edits = array("q")
        self.last = ""

    @property
    def labels(self) -> Labels:
        return self.class_, self.untrusted, self.project

    def stamp(self, time: str, key: str | None = None) -> dict[str, Any]:
        """The fields that every record of this session has."""
        labels = {"class_": self.class_, "untrusted": self.untrusted, "project": self.project}
        return {"time": time, "session": self.id, "key": key, **labels}

    def rise(self, class_: Class | None = None, untrusted: bool = False, project: str | None = None) -> None:
        if class_ and CLASS_RANK[class_] > CLASS_RANK[self.class_]:
            self.class_ = class_
        self.untrusted = self.untrusted or untrusted
        self.project = self.project or project


class MemoryState:
    """The session log may be told whole before the journal: nothing here depends on how they interleave."""

    def __init__(self) -> None:
        self.sessions: dict[str, Session] = {}
        self.keys: dict[str, int] = {}  # every `int` here is a `seq`
        self.staged: dict[str, Staged] = {}
        self.staged_ever: dict[str, int] = {}
        self.turn_count = 0

        self.edits: dict[str, int] = {}
        self.last_edit = 0
        self.last_erasure = 0
        self.undone: dict[str, str] = {}  # by which edit
        self.retirements: list[int] = []  # edits that removed an entry or rejected a write
        self.promotions: dict[str, list[int]] = defaultdict(list)  # by note id
        self._edits_by_day: dict[str, int] = {}

        # The files as the journal knows them. Whatever differs on disk is a hand edit.
        self.entries: dict[IdentityFile, list[str]] = {name: [] for name in IDENTITY_FILES}
        # By file and text: the edit that put an entry there, and the one that wrote it. An undo parts them.
        self.entry_origins: dict[tuple[str, str], int] = {}
        self.authors: dict[tuple[str, str], int] = {}
        self.notes: dict[str, Note] = {}
        self.note_origins: dict[str, int] = {}
        self.superseded: Counter[str] = Counter()
        self.meant: dict[str, int] = {}  # notes that were meant to be entries
        self.unreviewed: dict[str, None] = {}  # in order of arrival
        self.diverted: set[str] = set()  # those of them that are in `meant`

    def session(self, id: str, first_class: Class | None = None) -> Session:
        if id not in self.sessions:
            self.sessions[id] = Session(id, first_class or "private")
        return self.sessions[id]

    def next_edit_id(self, time: str) -> str:
        day = time[:10]
        return f"{day}-{self._edits_by_day.get(day, 0) + 1:04}"

    def tell(self, record: AnyRecord) -> None:
        session = self.session(record.session, record.class_)
        labels, was_saved = (record.class_, record.untrusted, record.project), session.labels == session.saved
        session.rise(*labels)
        if was_saved or labels == session.labels:
            session.saved = session.labels
        if record.time > session.last:
            session.last = record.time
        if record.key:
            self.keys[record.key] = record.seq
        if type(record) is Turn:
            session.turns.append(record.seq)
            self.turn_count += 1
        elif type(record) is Edit:
            session.edits.append(record.seq)
            self._tell_edit(record)
        elif type(record) is Staged:
            self.staged_ever[record.id] = record.seq
            if record.args:
                self.staged[record.id] = record

    def erase(self, doomed: set[tuple[str, str]], note_ids: set[str]) -> None:
        """Let go of what a forget took out of the records, as a fresh reading of them would."""
        for name, known in self.entries.items():
            self.entries[name] = [text for text in known if (name, text) not in doomed]
        for key in doomed:
            self._drop_entry(key)
        for id in note_ids:
            self._drop_note(id)

    def _tell_edit(self, edit: Edit) -> None:
        self.edits[edit.id] = self.last_edit = edit.seq
        self._edits_by_day[edit.id[:10]] = int(edit.id[11:])
        if edit.removed or edit.added:
            self._tell_entries(edit)
        self._tell_notes(edit)

        for id in (edit.accepts, edit.undoes, *edit.drops):
            self.staged.pop(id or "", None)
        if edit.removed or edit.action == "reject":
            self.retirements.append(edit.seq)
        for id in edit.promotes:
            self.promotions[id].append(edit.seq)
        if edit.action == "undo" and edit.undoes:
            # Undoing an undo brings back what that one undid.
            self.undone = {id: by for id, by in self.undone.items() if by != edit.undoes}
            self.undone[edit.undoes] = edit.id
        for id in edit.reverts:
            self.undone[id] = edit.id
        if edit.quarantines:
            session = self.session(edit.quarantines)
            session.quarantined = session.untrusted = True
        if edit.erases:
            self.last_erasure = edit.seq

    def _tell_entries(self, edit: Edit) -> None:
        for name, known in self.entries.items():
            self.entries[name] = entries.patch(name, known, edit.removed, edit.added)
        for entry in edit.removed:
            self._drop_entry((entry.file, entry.text))
        for entry in edit.added:
            if entry.text:
                self.entry_origins[entry.file, entry.text] = edit.seq
                self.authors[entry.file, entry.text] = entry.by or edit.seq

    def _drop_entry(self, key: tuple[str, str]) -> None:
        self.entry_origins.pop(key, None)
        self.authors.pop(key, None)

    def _tell_notes(self, edit: Edit) -> None:
        for note in edit.notes_removed:
            self._drop_note(note.id)
        for meant in edit.meant:
            self.meant[meant.note] = edit.seq
        for note in edit.notes_added:
            if not note.text:
                continue
            self.notes[note.id] = note
            self.note_origins.setdefault(note.id, edit.seq)
            if note.supersedes and not note.untrusted:
                self.superseded[note.supersedes] += 1
            if edit.session != OWNER and (note.untrusted or edit.meant):
                self.unreviewed[note.id] = None
                if edit.meant:
                    self.diverted.add(note.id)
        for id in (*edit.promotes, edit.reviews):
            self._reviewed(id or "")

    def _drop_note(self, id: str) -> None:
        note = self.notes.pop(id, None)
        if note and note.supersedes and not note.untrusted:
            self.superseded[note.supersedes] -= 1
        self._reviewed(id)

    def _reviewed(self, id: str) -> None:
        self.unreviewed.pop(id, None)
        self.diverted.discard(id)
