"""What the committed records add up to. Pure: it is told each record, and reads nothing."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from itertools import islice
from os.path import commonprefix

from boxmaker.bxcore.protocol.messages import IDENTITY_FILES, OWNER, Class, IdentityFile
from boxmaker.bxcore.protocol.records import AnyRecord, Edit, Erasure, Labelled, Note, Staged, Turn
from boxmaker.bxcore.text import digest, folded
from boxmaker.workers.memory.rules import entries
from boxmaker.workers.memory.rules.claims import Claims
from boxmaker.workers.memory.store.keys import Keys
from boxmaker.workers.memory.store.sessions import ProjectState, Session

HAND_EDIT = "hand-edit"
SHORTEST_SESSION = 8  # characters of a session's id that a short form keeps


class MemoryState:
    """The session log may be told whole before the journal: nothing here depends on how they interleave."""

    def __init__(self) -> None:
        self.sessions: dict[str, Session] = {}
        self._sorted_sessions: list[str] = []
        self.projects: defaultdict[str | None, ProjectState] = defaultdict(ProjectState)
        self.keys = Keys()
        # Every `int` from here on is a `seq`, unless it is said to count.
        self.batches: dict[str, array[int]] = {}
        self.staged: dict[str, Staged] = {}
        self.staged_ever: dict[str, int] = {}
        self.turn_count = 0
        self.turns_by_hour = defaultdict[str, int](int)
        self.edits_by_hour = defaultdict[str, int](int)

        self.edits: dict[str, int] = {}
        self.last_edit = 0
        self.last_erasure = 0
        self.erasures: list[int] = []
        self.undone: dict[str, str] = {}  # by which edit
        self.retirements: list[int] = []  # edits that removed an entry or rejected a write
        self.promotions: dict[str, list[int]] = defaultdict(list)  # by note id
        self._edits_by_day: dict[str, int] = {}

        # The files as the journal knows them. Whatever differs on disk is a hand edit.
        self.entries: dict[IdentityFile, list[str]] = {name: [] for name in IDENTITY_FILES}
        # By file and text: the edit that put an entry there, and the one that wrote it. An undo parts them.
        self.entry_origins: dict[tuple[str, str], int] = {}
        self.authors: dict[tuple[str, str], int] = {}
        # What a quarantine or a forget keeps out, also when an older copy of a file is put back.
        self._written_by: defaultdict[str, set[str]] = defaultdict(set)  # entries, by their digests
        self._banned: dict[str, str] = {}  # and with the rule that keeps each out
        self._quarantined_notes: set[str] = set()
        self.forgotten_notes: set[str] = set()
        self.notes: dict[str, Note] = {}
        self.note_origins: dict[str, int] = {}
        self._note_changes: dict[str, int] = {}
        self.note_turns: dict[str, int] = {}  # the number of the turn in which each was saved
        self.first_seen: dict[str, str] = {}  # for notes whose headers give no time
        self.claims = Claims()
        self._claimed_turns: dict[tuple[str, int], set[str]] = {}
        self.meant: dict[str, int] = {}  # notes that were meant to be entries
        self._replacements: dict[str, tuple[str, str]] = {}  # of those with an `old`: its file and its digest
        self.unreviewed: dict[str, None] = {}  # in order of arrival
        self.diverted: set[str] = set()  # those of them that are in `meant`
        self.replacing: dict[str, tuple[str, str]] = {}  # and those of these that were to replace an entry

    def session(self, id: str, first_class: Class | None = None) -> Session:
        if id not in self.sessions:
            self.sessions[id] = Session(id, first_class or "private")
        return self.sessions[id]

    def next_edit_id(self, time: str) -> str:
        day = time[:10]
        return f"{day}-{self._edits_by_day.get(day, 0) + 1:04}"

    def short_id(self, session: str) -> str:
        """The shortest start of a session's id that no other has."""
        if len(self._sorted_sessions) != len(self.sessions):
            self._sorted_sessions += islice(
                reversed(self.sessions), len(self.sessions) - len(self._sorted_sessions)
            )
            self._sorted_sessions.sort()
        at = bisect_left(self._sorted_sessions, session)
        others = (other for other in self._sorted_sessions[max(at - 1, 0) : at + 2] if other != session)
        shared = max((len(commonprefix([session, other])) for other in others), default=0)  # noqa: RUF071
        return session[: max(shared + 1, SHORTEST_SESSION)]

    def broken_rule(self, entry: str) -> str | None:
        """What keeps an entry out of the block."""
        return entries.broken_rule(entry) or (self._banned.get(entry_digest(entry)) if self._banned else None)

    def bans_for(self, erased: set[tuple[str, str, int]], may_return: bool) -> list[str]:
        """For the entries that a forget erases. The same words of another author stay, and get no ban."""
        staying = {text for (file, text), by in self.authors.items() if (file, text, by) not in erased}
        digests = {entry_digest(text) for _, text, _ in erased}
        new = digests - set(map(entry_digest, staying)) if may_return else set()
        return sorted(new | digests & self._banned.keys())

    def is_quarantined(self, note: Note) -> bool:
        session = self.sessions.get(note.session)
        return note.id in self._quarantined_notes or bool(session and session.quarantined)

    def successor(self, id: str) -> str | None:
        """The note that supersedes this one."""
        return self.claims.successor(self.notes[id], self.notes) if id in self.notes else None

    def last_change(self, note_id: str) -> int:
        return self._note_changes.get(note_id) or self.note_origins[note_id]

    def is_outdated(self, turn: Turn) -> bool:
        return any(map(self.successor, self._claimed_turns.get((turn.session, turn.turn), ())))

    def turn_behind(self, note: Note) -> int:
        """The `seq` of the turn in which a note was saved, or 0."""
        turns = self.sessions[note.session].turns if note.session in self.sessions else ()
        number = self.note_turns.get(note.id, 0)
        return turns[number - 1] if 0 < number <= len(turns) else 0

    def tell(self, record: AnyRecord) -> None:
        session = self.sessions.get(record.session) or self.session(record.session, record.class_)
        session.tell(record)
        if record.key:
            self.keys.add(record.key, record.seq)
        if record.batch:
            self.batches.setdefault(record.batch, array("q")).append(record.seq)
        if type(record) is Turn:
            session.turns.append(record.seq)
            self.turn_count += 1
            if record.rewinds:
                session.rewound += tuple(record.rewinds)
            self.turns_by_hour[record.time[:13]] += 1
            if not record.erased:
                self.projects[record.project].tell_turn(record)
        elif type(record) is Edit:
            session.edits.append(record.seq)
            self._tell_edit(record)
        elif type(record) is Staged:
            self.staged_ever[record.id] = record.seq
            if record.args:
                self.staged[record.id] = record
        elif type(record) is Labelled and record.cause:
            session.causes += (record.seq,)

    def erase(self, erased: Erasure, doomed: set[tuple[str, str]], note_ids: set[str]) -> None:
        """Let go of what a forget took out of the records, as a fresh reading of them would."""
        for name, known in self.entries.items():
            self.entries[name] = [text for text in known if (name, text) not in doomed]
        for key in doomed:
            self._drop_entry(key)
        for id in note_ids:
            self._drop_note(id)
        if erased.takes_back:
            self.batches = {
                name: it for name, it in self.batches.items() if erased.records.keys().isdisjoint(it)
            }

    def _tell_edit(self, edit: Edit) -> None:
        self.edits[edit.id] = self.last_edit = edit.seq
        self._edits_by_day[edit.id[:10]] = int(edit.id[11:])
        self.edits_by_hour[edit.time[:13]] += 1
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
            self._quarantined_notes.update(note.id for note in edit.notes_added)
            poison = self._written_by[session.id] | {entry_digest(entry.text) for entry in edit.removed}
            staying = {entry_digest(text) for _, text in self.authors}
            self._banned |= dict.fromkeys(poison - staying, entries.QUARANTINED)
        if edit.trusts:
            self.session(edit.trusts.session).vouched = edit.trusts.through
        if edit.erases:
            self.last_erasure = edit.seq
            self.erasures.append(edit.seq)
            self._banned |= dict.fromkeys(edit.erases.banned, entries.FORGOTTEN)
            self.forgotten_notes.update(() if edit.erases.takes_back else edit.erases.notes)

    def _tell_entries(self, edit: Edit) -> None:
        for name, known in self.entries.items():
            self.entries[name] = entries.patch(name, known, edit.removed, edit.added)
        for entry in edit.removed:
            self._drop_entry((entry.file, entry.text))
        for entry in edit.added:
            if entry.text:
                self.entry_origins[entry.file, entry.text] = edit.seq
                self.authors[entry.file, entry.text] = entry.by or edit.seq
                if edit.action != HAND_EDIT:
                    self._banned.pop(written := entry_digest(entry.text), None)
                    self._written_by[edit.session].add(written)

    def _drop_entry(self, key: tuple[str, str]) -> None:
        self.entry_origins.pop(key, None)
        self.authors.pop(key, None)

    def _tell_notes(self, edit: Edit) -> None:
        # One whose header changes otherwise, as by a pin, goes on waiting for the owner.
        still_waiting = {
            note.id for note in edit.notes_added if note.untrusted and note.id in self.unreviewed
        }
        for note in edit.notes_removed:
            self._drop_note(note.id, reviewed=note.id not in still_waiting)
        for meant in edit.meant:
            self.meant[meant.note] = edit.seq
            if meant.old:
                self._replacements[meant.note] = meant.file, entry_digest(meant.old)
        for note in edit.notes_added:
            self._tell_claim(note)
            if edit.session == note.session and not (edit.imported or note.source or edit.notes_removed):
                self.sessions[edit.session].last_note = note.id
            if note.text:
                self._add_note(note, edit)
        for id in (*edit.promotes, edit.reviews):
            self._reviewed(id or "")

    def _tell_claim(self, note: Note) -> None:
        self.claims.tell(note)
        if old := self.notes.get(note.supersedes or ""):
            self._claimed_turns.setdefault((old.session, self.note_turns.get(old.id, 0)), set()).add(old.id)

    def _add_note(self, note: Note, edit: Edit) -> None:
        id = note.id
        self.notes[id] = note
        if self.note_origins.setdefault(id, edit.seq) == edit.seq:
            if not note.time:
                self.first_seen[id] = edit.time
            if edit.session == note.session and not (edit.imported or note.source):
                self.note_turns[id] = edit.after_turn + 1
        else:
            self._note_changes[id] = edit.seq
        self.projects[note.project].add_note(note)
        if edit.session == OWNER:  # the owner has seen it, unless an undo, a rule or an import marked it
            waits = note.untrusted and (edit.action == "undo" or bool(edit.flag) or edit.imported)
        else:
            waits = note.untrusted or bool(edit.meant)
        if waits:
            self.unreviewed[id] = None
            if id in self.meant:
                self.diverted.add(id)
            if id in self._replacements:
                self.replacing[id] = self._replacements[id]

    def _drop_note(self, id: str, reviewed: bool = True) -> None:
        if note := self.notes.pop(id, None):
            self.projects[note.project].drop_note(id)
        if reviewed:
            self._reviewed(id)

    def _reviewed(self, id: str) -> None:
        self.unreviewed.pop(id, None)
        self.replacing.pop(id, None)
        self.diverted.discard(id)


def entry_digest(entry: str) -> str:
    return digest(folded(entry))
