"""These views hold each session and each project. Their texts stay in the logs."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from os.path import commonprefix
from typing import Any

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.messages import CLASS_RANK, Class, is_reserved
from boxmaker.bxcore.protocol.records import UNSEEN_KINDS, AnyRecord, Edit, Labelled, Note, Turn
from boxmaker.bxcore.protocol.tools import SCRIPTED

SHORTEST_SESSION = 8  # characters of a session's id that a short form keeps
CLOCK_SKEW = timedelta(days=1)
SessionLabels = tuple[Class, bool, str | None]


@dataclass(slots=True, eq=False)
class Session:
    """Every `int` here is a `seq`, except in `rewound`."""

    id: str
    class_: Class = "private"
    untrusted: bool = False
    project: str | None = None  # the latest that it named: that of a request which names none
    saved: SessionLabels | None = None  # the labels as far as they are on disk
    quarantined: bool = False
    doubted: int = 0  # a quarantine, even an undone one, has made its turns untrusted up to here
    scripted: bool = False  # a run of it had nobody at it
    owner_spoke: bool = False
    vouched: int = 0  # the owner trusts its turns up to here
    spared: tuple[int, ...] = ()  # but for these
    turns: "array[int]" = field(default_factory=lambda: array("q"))  # of turn 1, 2, …
    edits: "array[int]" = field(default_factory=lambda: array("q"))
    causes: tuple[int, ...] = ()
    rewound: tuple[int, ...] = ()  # the numbers of turns
    secrets: dict[str, str] = field(default_factory=dict, repr=False)  # masked in it so far; never stored
    last_note: str | None = None
    last: str = ""  # the time of its latest record
    has_ended: bool = False  # its host has said so since its last turn; a restart forgets this

    @property
    def labels(self) -> SessionLabels:
        return self.class_, self.untrusted, self.project

    @property
    def is_scripts(self) -> bool:
        """Tells whether only scripts have run it. Nothing of such a session waits for the owner."""
        return self.scripted and not self.owner_spoke

    def stamp(self, time: str, key: str | None = None, project: str | None = None) -> dict[str, Any]:
        """Gives the fields that every record of this session has."""
        labels = {"class_": self.class_, "untrusted": self.untrusted, "project": project or self.project}
        return {"time": time, "session": self.id, "key": key, **labels}

    def rise(self, class_: Class | None = None, untrusted: bool = False) -> None:
        if class_ and CLASS_RANK[class_] > CLASS_RANK[self.class_]:
            self.class_ = class_
        self.untrusted = self.untrusted or untrusted

    def tell_labels(self, record: AnyRecord) -> None:
        was_saved = self.labels == self.saved
        self.rise(record.class_, record.untrusted)
        was_asked_earlier = type(record) is Edit and record.accepts
        if record.project and not (was_asked_earlier or is_reserved(self.id)):
            self.project = record.project
        if was_saved or (record.class_, record.untrusted, record.project) == self.labels:
            self.saved = self.labels


class Sessions(dict[str, Session]):
    def __init__(self) -> None:
        self._sorted: list[str] = []

    def enter(self, id: str, first_class: Class | None = None) -> Session:
        """Gives the session with this id, which is made if it is new."""
        return self.get(id) or self.setdefault(id, Session(id, first_class or "private"))

    def short_id(self, id: str) -> str:
        """Gives the shortest start of a session's id that no other has."""
        if len(self._sorted) != len(self):
            self._sorted += islice(reversed(self), len(self) - len(self._sorted))
            self._sorted.sort()
        at = bisect_left(self._sorted, id)
        others = (other for other in self._sorted[max(at - 1, 0) : at + 2] if other != id)
        shared = max((len(commonprefix([id, other])) for other in others), default=0)  # noqa: RUF071
        return id[: max(shared + 1, SHORTEST_SESSION)]

    def tell(self, record: AnyRecord) -> None:
        session = self.enter(record.session, record.class_)
        if (record.class_, record.untrusted, record.project) != session.saved:
            session.tell_labels(record)
        if record.time > session.last:
            session.last = record.time
        if type(record) is Turn:
            session.turns.append(record.seq)
            session.owner_spoke |= record.from_owner
            session.has_ended = False
            session.rewound += tuple(record.rewinds)
        elif type(record) is Labelled and record.cause:
            session.causes += (record.seq,)
            session.scripted |= record.cause == SCRIPTED
        elif type(record) is Edit:
            self._tell_edit(session, record)

    def _tell_edit(self, session: Session, edit: Edit) -> None:
        session.edits.append(edit.seq)
        for note in edit.notes_added:
            if session.id == note.session and not (edit.imported or note.source or edit.notes_removed):
                session.last_note = note.id
        if edit.quarantines:
            poisoned = self.enter(edit.quarantines)
            poisoned.quarantined = poisoned.untrusted = True
            poisoned.doubted = edit.seq
        if edit.lifts:
            self.enter(edit.lifts).quarantined = False
        if trust := edit.trusts:
            trusted = self.enter(trust.session)
            trusted.vouched = trust.through
            trusted.spared = tuple(seq for seq in (*trusted.spared, *trust.spared) if seq <= trust.through)


def credible(time: str) -> str:
    """Gives a time to sort by. One that lies ahead comes of a wrong clock, and counts as unknown."""
    return time if time < times.stamp(datetime.now(UTC) + CLOCK_SKEW) else ""


class ProjectState:
    """A brief starts from this, so that it need not search."""

    def __init__(self) -> None:
        self.notes: dict[str, None] = {}  # those that a brief may show, in order of arrival
        self.pinned: dict[str, None] = {}
        self.untrusted: set[str] = set()
        self.hidden: set[str] = set()  # secret, dropped, or only the agent's finding
        self.sessions: dict[str, str] = {}  # with the time of their last turn here
        self.speaking: set[str] = set()  # those with a turn that is trusted, or has the owner's words
        self.out_of_order: set[str] = set()  # those whose turns did not arrive by time
        self.last = ""
        self._is_sorted = True

    @property
    def note_count(self) -> int:
        return len(self.notes) + len(self.untrusted) + len(self.hidden)

    def add_note(self, note: Note) -> None:
        if note.kind in UNSEEN_KINDS:
            return
        if note.untrusted:
            self.untrusted.add(note.id)
        elif note.class_ == "secret" or note.how == "dropped" or note.kind == "pitfall":
            self.hidden.add(note.id)
        else:
            self.notes[note.id] = None
            if note.pinned:
                self.pinned[note.id] = None

    def drop_note(self, id: str) -> None:
        self.notes.pop(id, None)
        self.pinned.pop(id, None)
        self.untrusted.discard(id)
        self.hidden.discard(id)

    def add_turn(self, turn: Turn) -> None:
        id, time = turn.session, credible(turn.time)
        before = self.sessions.pop(id, "")
        if time >= self.last:
            self.sessions[id] = self.last = time
        else:
            self.sessions[id], self._is_sorted = max(time, before), False
        if time < before:  # as when a transcript is imported after its session was resumed
            self.out_of_order.add(id)
        if turn.from_owner or not turn.untrusted:
            self.speaking.add(id)

    def latest_first(self) -> Iterator[tuple[str, str]]:
        """Gives each session's id, with its time."""
        if not self._is_sorted:  # as after an import
            self.sessions, self._is_sorted = dict(sorted(self.sessions.items(), key=lambda it: it[1])), True
        return reversed(self.sessions.items())
