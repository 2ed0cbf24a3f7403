"""All the views together say how any text stands now. They are built in one way, by `tell`."""

from collections import defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from boxmaker.bxcore.protocol.learning import Handover
from boxmaker.bxcore.protocol.records import AnyRecord, Edit, Labelled, Note, Staged, Turn
from boxmaker.workers.memory.rules import lessons
from boxmaker.workers.memory.rules.lineage import Lineage, name_sources
from boxmaker.workers.memory.state.history import History
from boxmaker.workers.memory.state.learning import Learning
from boxmaker.workers.memory.state.queue import ReviewQueue
from boxmaker.workers.memory.state.sessions import ProjectState, Sessions
from boxmaker.workers.memory.state.texts import Entries, Notes


class Labels(NamedTuple):
    """A text has these labels now, whatever it had when it was stored."""

    untrusted: bool
    quarantined: bool  # its session is
    owners_words: bool = False  # a turn's prompt is the owner's own, and trusted even where the turn is not
    withdrawn: bool = False  # a turn was rewound or forgotten
    superseded_by: str | None = None  # the note that replaces a note, or one that rests on a turn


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

    def tell(self, record: AnyRecord) -> None:
        """Takes in the next record, in the order of `seq`."""
        self.sessions.tell(record)
        self.history.tell(record)
        if type(record) is Turn:
            if not record.erased:
                self.projects[record.project].add_turn(record)
        elif type(record) is Staged:
            self.queue.tell_staged(record)
        elif type(record) is Labelled:
            self.learning.noticed.update(record.repeats)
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
        self.lineage.tell(record)

    def adopt(self, replayed: "MemoryState") -> None:
        """Takes the views of a replay. The sessions stay: they hold no text, and requests hold them."""
        vars(self).update(vars(replayed), sessions=self.sessions)

    def labels_of(self, text: Note | Turn) -> Labels:
        session = self.sessions.get(text.session)  # a note's may be known from notes.md alone
        quarantined = bool(session and session.quarantined)
        if isinstance(text, Note):
            return Labels(text.untrusted, quarantined, superseded_by=self.successor(text.id))
        assert session
        made = (ref for ref in self.lineage.resting_on([text.seq]) if isinstance(ref, str))
        is_vouched = text.seq <= session.vouched and text.seq not in session.spared
        return Labels(
            untrusted=quarantined or ((text.untrusted or text.seq < session.doubted) and not is_vouched),
            quarantined=quarantined,
            owners_words=text.from_owner and not quarantined,
            withdrawn=text.erased or text.turn in session.rewound,
            superseded_by=next(filter(None, map(self.successor, made)), None),
        )

    def as_it_stands(self, turn: Turn) -> Turn:
        """Gives a turn with `untrusted` as it holds now."""
        return replace(turn, untrusted=self.labels_of(turn).untrusted)

    def handover(self, session: str) -> Handover | None:
        """Gives a session's hand-over as far as it still holds. That may be its title alone."""
        if not (note := self.learning.handovers.get(session)) or note.untrusted:
            return None
        whole, turns = lessons.read_handover(note.text), [source.turn or 0 for source in note.sources]
        is_corrected = any(
            isinstance(ref, str) and self.successor(ref) for ref in self.lineage.resting_on(turns)
        )
        has_gone_on = session in self.sessions and any(
            seq > self.learnt_through(session) for seq in self.sessions[session].turns[-1:]
        )
        return Handover(whole.title) if is_corrected or has_gone_on else whole

    def learnt_through(self, session: str) -> int:
        """Gives the `seq` of the last turn that was learnt from. An export brings only the hand-over."""
        sources = note.sources if (note := self.learning.handovers.get(session)) else []
        return max(self.learning.through.get(session, 0), 0, *(source.turn or 0 for source in sources))

    def successor(self, id: str) -> str | None:
        """Names the note that supersedes this one, or one that it is a copy of."""
        if not (note := self.notes.get(id)):
            return None
        originals = (self.notes.get(ref) for ref in self.lineage.behind(id) if isinstance(ref, str))
        copies = [note, *filter(None, originals)] if note.sources else [note]
        successors = (self.notes.claims.successor(copy, self.notes) for copy in copies)
        return next((other for other in successors if other not in (None, id)), None)
