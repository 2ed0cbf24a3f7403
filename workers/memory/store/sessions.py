"""What is kept in memory of each session and each project. Texts stay in the logs."""

from array import array
from collections.abc import Iterator
from typing import Any

from boxmaker.bxcore.protocol.messages import CLASS_RANK, Class, is_reserved
from boxmaker.bxcore.protocol.records import AnyRecord, Edit, Note, Turn

SessionLabels = tuple[Class, bool, str | None]


class Session:
    __slots__ = (
        *("class_", "edits", "id", "last", "project", "quarantined", "saved", "turns", "untrusted"),
        *("causes", "last_note", "project_since", "rewound", "vouched"),
    )

    def __init__(self, id: str, class_: Class) -> None:
        self.id = id
        self.class_ = class_
        self.untrusted = False
        self.project: str | None = None  # the latest that it named: that of a request which names none
        self.project_since = 0  # every `int` here is a `seq`
        self.saved: SessionLabels | None = None  # the labels as far as they are on disk
        self.quarantined = False
        self.vouched = 0  # the owner trusts its turns up to here
        self.turns = array("q")  # of turn 1, 2, …
        self.edits = array("q")
        self.causes: tuple[int, ...] = ()
        self.rewound: tuple[int, ...] = ()  # these are turns' numbers
        self.last_note: str | None = None
        self.last = ""

    @property
    def labels(self) -> SessionLabels:
        return self.class_, self.untrusted, self.project

    def stamp(self, time: str, key: str | None = None, project: str | None = None) -> dict[str, Any]:
        """The fields that every record of this session has."""
        labels = {"class_": self.class_, "untrusted": self.untrusted, "project": project or self.project}
        return {"time": time, "session": self.id, "key": key, **labels}

    def rise(self, class_: Class | None = None, untrusted: bool = False) -> None:
        if class_ and CLASS_RANK[class_] > CLASS_RANK[self.class_]:
            self.class_ = class_
        self.untrusted = self.untrusted or untrusted

    def tell(self, record: AnyRecord) -> None:
        labels = record.class_, record.untrusted, record.project
        if labels != self.saved:
            self._tell_labels(record, labels)
        elif record.project and record.seq > self.project_since:
            self.project_since = record.seq
        if record.time > self.last:
            self.last = record.time

    def _tell_labels(self, record: AnyRecord, labels: SessionLabels) -> None:
        was_saved = self.labels == self.saved
        self.rise(record.class_, record.untrusted)
        was_asked_earlier = type(record) is Edit and record.accepts
        if (
            record.project
            and record.seq > self.project_since
            and not (was_asked_earlier or is_reserved(self.id))
        ):
            self.project, self.project_since = record.project, record.seq
        if was_saved or labels == self.labels:
            self.saved = self.labels

    def distrusts(self, turn: Turn) -> bool:
        return self.quarantined or (turn.untrusted and turn.seq > self.vouched)


class ProjectState:
    """What a brief starts from, so that it need not search."""

    def __init__(self) -> None:
        self.notes: dict[str, None] = {}  # those that a brief may show, in order of arrival
        self.pinned: dict[str, None] = {}
        self.untrusted: set[str] = set()
        self.hidden: set[str] = set()  # secret or dropped
        self.sessions: dict[str, str] = {}  # with the time of their last turn here
        self.speaking: set[str] = set()  # those with a turn that is trusted, or has the owner's words
        self.last = ""
        self._is_sorted = True

    @property
    def note_count(self) -> int:
        return len(self.notes) + len(self.untrusted) + len(self.hidden)

    def add_note(self, note: Note) -> None:
        if note.untrusted:
            self.untrusted.add(note.id)
        elif note.class_ == "secret" or note.how == "dropped":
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

    def tell_turn(self, turn: Turn) -> None:
        id, time = turn.session, turn.time
        before = self.sessions.pop(id, "")
        if time >= self.last:
            self.sessions[id] = self.last = time
        else:
            self.sessions[id], self._is_sorted = max(time, before), False
        if turn.from_owner or not turn.untrusted:
            self.speaking.add(id)

    def latest_first(self) -> Iterator[tuple[str, str]]:
        """Each session's id, with its time."""
        if not self._is_sorted:  # as after an import
            self.sessions, self._is_sorted = dict(sorted(self.sessions.items(), key=lambda it: it[1])), True
        return reversed(self.sessions.items())
