"""All the views together say how any text stands now. They are built in one way, by `tell`."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from boxmaker.bxcore.protocol import records
from boxmaker.bxcore.protocol.learning import Handover
from boxmaker.bxcore.protocol.messages import JOB_PREFIX
from boxmaker.bxcore.protocol.records import HAND_EDIT, WITHDRAWN, AnyRecord, Edit, Note, Turn
from boxmaker.bxcore.text import PLAIN_FOLDER, folded, short_name
from boxmaker.workers.memory.rules import lessons
from boxmaker.workers.memory.rules.claims import says_old_thing
from boxmaker.workers.memory.rules.lineage import Lineage, Ref, name_sources
from boxmaker.workers.memory.state.history import History
from boxmaker.workers.memory.state.learning import Learning
from boxmaker.workers.memory.state.queue import ReviewQueue
from boxmaker.workers.memory.state.sessions import ProjectState, Sessions
from boxmaker.workers.memory.state.texts import Entries, Notes
from boxmaker.workers.memory.state.withdrawals import Withdrawals

REWORDINGS = ("replace", "remove", "consolidate", "promote", "trust", HAND_EDIT)


class Labels(NamedTuple):
    """A text has these labels now, whatever it had when it was stored."""

    untrusted: bool
    quarantined: bool  # its session is
    owners_words: bool = False  # a turn's prompt is the owner's own, and trusted even where the turn is not
    withdrawn: bool = False  # a turn was rewound or forgotten
    superseded_by: str | None = None  # the note that replaces a note, or one whose words a turn holds


class MemoryState:
    def __init__(self) -> None:
        self.sessions = Sessions()
        self.projects: defaultdict[str | None, ProjectState] = defaultdict(ProjectState)
        self.history = History()
        self.entries = Entries()
        self.notes = Notes()
        self.queue = ReviewQueue()
        self.lineage = Lineage()
        self.learning = Learning()
        self.withdrawals = Withdrawals(self.history)
        self.affected: dict[int, list[str]] = {}  # by `seq`: the notes that it may have retired or revived
        self._ever_affected: defaultdict[str, set[str]] = defaultdict(set)  # by the session of each note

    def tell(self, record: AnyRecord) -> None:
        """Takes in the next record, in the order of `seq`."""
        self.sessions.tell(record)
        self.history.tell(record)
        if type(record) is Turn:
            if not record.erased:
                self.projects[record.project].add_turn(record)
            if record.untrusted and record.reply and self.sessions[record.session].owner_spoke:
                self.queue.withheld[record.session] = record.seq
        elif type(record) is records.Staged:
            self.queue.tell_staged(record)
        elif type(record) is records.Labelled:
            self.learning.noticed.update(record.repeats)
        elif type(record) is records.Listed and record.file:
            self._affect(record, self.withdrawals.tell_listed(record))
        elif type(record) is Edit:
            name_sources(record, self.notes)  # formats 1 and 2 did not store them
            for note in record.notes_removed:
                self.projects[note.project].drop_note(note.id)
            for note in record.notes_added:
                if note.text:
                    self.projects[note.project].add_note(note)
            for view in (self.entries, self.notes, self.learning):
                view.tell(record)
            self.queue.tell(record, of_script=self.sessions[record.session].is_scripts)
            claimed = self.notes.claims.behind([*record.notes_removed, *record.notes_added], self.notes)
            self._affect(record, claimed + self.withdrawals.tell(record, self._unfounded_by(record)))
        self.lineage.tell(record)

    def _unfounded_by(self, edit: Edit) -> list[str]:
        """Lists what was learnt from a session's replies under the trust that an edit takes back."""
        if not (edit.undoes and edit.trusts and edit.trusts.through < edit.trusts.before):
            return []
        learnt = (note for note in self.notes.values() if note.kind in ("handover", "pitfall"))
        own = (note.id for note in learnt if note.session == edit.trusts.session)
        return [id for id in own if self.notes.origins[id] > self.history.edits[edit.undoes]]

    def _affect(self, record: AnyRecord, ids: list[str]) -> None:
        for note in self._notes_among(ids):
            self.affected.setdefault(record.seq, []).append(note.id)
            if not note.kind:  # a learnt note names its turns
                self._ever_affected[note.session].add(note.id)

    def adopt(self, replayed: "MemoryState") -> None:
        """Takes the views of a replay. The sessions stay: they hold no text, and requests hold them."""
        vars(self).update(vars(replayed), sessions=self.sessions)

    def labels_of(self, text: Note | Turn) -> Labels:
        session = self.sessions.get(text.session)  # a note's may be known from notes.md alone
        quarantined = bool(session and session.quarantined)
        if isinstance(text, Note):
            return Labels(text.untrusted, quarantined, superseded_by=self.successor(text.id))
        assert session
        resting = self._notes_among(self.lineage.resting_on([text.seq]))
        made = (note.id for note in resting if note.kind != "handover")
        is_vouched = text.seq <= session.vouched and text.seq not in session.spared
        return Labels(
            untrusted=quarantined or ((text.untrusted or text.seq < session.doubted) and not is_vouched),
            quarantined=quarantined,
            owners_words=text.from_owner and not quarantined,
            withdrawn=text.erased or text.turn in session.rewound,
            superseded_by=next(filter(None, map(self.successor, made)), None)
            or self._corrector(text.session, text.user, text.reply or ""),
        )

    def seq_of(self, ref: Ref) -> int:
        """Gives the record that first wrote a text."""
        if isinstance(ref, str):
            return self.notes.origins.get(ref, 1)
        return ref if isinstance(ref, int) else ref[0]

    def withheld_sessions(self) -> list[str]:
        """Lists the sessions with replies that reach no later session until the owner trusts them."""
        known = ((self.sessions[id], seq) for id, seq in self.queue.withheld.items())
        return [session.id for session, seq in known if seq > session.vouched and not session.quarantined]

    def as_it_stands(self, turn: Turn) -> Turn:
        """Gives a turn with `untrusted` as it holds now."""
        return replace(turn, untrusted=self.labels_of(turn).untrusted)

    def handover(self, session: str) -> Handover | None:
        """Gives a session's hand-over as far as it still holds. That may be its title alone."""
        if not (note := self.learning.handovers.get(session)) or note.untrusted or self.successor(note.id):
            return None
        whole, turns = lessons.read_handover(note.text), [source.turn or 0 for source in note.sources]
        is_corrected = self._corrector(session, note.text) or any(
            isinstance(ref, str) and self.successor(ref) for ref in self.lineage.resting_on(turns)
        )
        last = self.sessions[session].turns[-1:] if session in self.sessions else ()
        has_gone_on = any(seq > self.learnt_through(session) for seq in last)
        return Handover(whole.title) if is_corrected or has_gone_on else whole

    def learnt_through(self, session: str) -> int:
        """Gives the `seq` of the last turn that was learnt from. An export brings only the hand-over."""
        sources = note.sources if (note := self.learning.handovers.get(session)) else []
        return max(self.learning.through.get(session, 0), 0, *(source.turn or 0 for source in sources))

    def successor(self, id: str) -> str | None:
        """Names the note that supersedes this one, or one that it was made from; or gives `WITHDRAWN`."""
        if not (note := self.notes.get(id)):
            return None
        copies = [note, *self._notes_among(self.lineage.behind(id))] if note.sources else [note]
        successors = (self.notes.claims.successor(copy, self.notes) for copy in copies)
        withdrawn = WITHDRAWN if any(copy.id in self.withdrawals for copy in copies) else None
        return next((other for other in successors if other not in (None, id)), withdrawn)

    def rule_against(self, entry: str) -> str | None:
        """Names what keeps an entry out of the block. Under review, one outlasts the note that it copies."""
        for file in self.entries.by_file:
            for by in filter(None, (self.successor(note.id) for note in self._copied_by(file, entry))):
                if by == WITHDRAWN or self.notes.origins[by] > self.entries.authors[file, entry]:
                    return "superseded"
        return self.entries.broken_rule(entry)

    def names_of(self, project: str | None, aliases: Iterable[str] = ()) -> frozenset[str]:
        """Returns all that count as `project`, such as the bare name under which format 1 filed it."""
        if not project:
            return frozenset()
        names = {project, short_name(project), *aliases}
        if project.startswith(PLAIN_FOLDER):  # it shares its memory with those above and below it
            others = [name for name in self.projects if name]
            names |= {name for name in others if project.startswith(f"{name}/")}
            names |= {name for name in others if name.startswith(f"{project}/")}
        return frozenset(names)

    def copies_of(self, note: Note, names: Collection[str] = ()) -> list[str]:
        """Lists a note, and the others with its words in its project, which has the further `names`."""
        own, words = {note.project, *(names if note.project in names else ())}, folded(note.text)
        copies = (other for other in self.notes.values() if other.project in own)
        return [*{note.id: None} | {other.id: None for other in copies if folded(other.text) == words}]

    def unsaid_by(self, edit: Edit) -> list[str]:
        """Lists the notes whose promoted entries an edit rewords or removes, with their copies."""
        if edit.action not in REWORDINGS or edit.session.startswith(JOB_PREFIX):
            return []
        kept = {entry.text for entry in edit.added} | {n.text for n in edit.notes_added if n.how == "moved"}
        gone = (entry for entry in edit.removed if entry.text not in kept)
        notes = (note for entry in gone for note in self._copied_by(entry.file, entry.text))
        return sorted({id for note in notes for id in self.copies_of(note) if id not in self.withdrawals})

    def _corrector(self, session: str, *said: str) -> str | None:
        """Names the successor of a note of a session, if that note's words are in what it `said`."""
        for old in self._notes_among(self._ever_affected.get(session, ())):
            new = self.notes.get((by := self.successor(old.id)) or "")
            if by and says_old_thing("\n".join(said), old.text, new.text if new else ""):
                return by
        return None

    def _copied_by(self, file: str, entry: str) -> list[Note]:
        return self._notes_among(self.lineage.behind((self.entries.authors.get((file, entry), 0), entry)))

    def _notes_among(self, refs: Iterable[Ref]) -> list[Note]:
        return [self.notes[ref] for ref in refs if isinstance(ref, str) and ref in self.notes]
