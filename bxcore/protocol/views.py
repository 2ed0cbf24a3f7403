"""Defines what the memory worker tells the owner and the other workers: the `data` of its replies."""

from msgspec import Struct, field

from boxmaker.bxcore.protocol.learning import Handover
from boxmaker.bxcore.protocol.messages import Args, Class, IdentityFile
from boxmaker.bxcore.protocol.records import Edit, Meant, Note, Turn
from boxmaker.bxcore.protocol.sync import HonchoSession


class View(Struct, kw_only=True):
    """Texts in a view have their secrets masked."""


class SessionView(View, kw_only=True):
    id: str
    class_: Class = field(name="class")
    untrusted: bool
    quarantined: bool
    project: str | None
    turns: int
    edits: int
    last: str  # the time of its latest record
    title: str = ""  # its hand-over's, or the start of its first prompt, where titles were asked for
    handover: Handover | None = None
    vouched: bool = False  # the owner has trusted what it had said
    lost_trust_in: int | None = None  # the number of its first untrusted turn, where titles were asked for
    rewound: tuple[int, ...] = ()  # the numbers of turns that the user took back


class Cause(View):
    """This is something from outside that a session read."""

    seq: int
    time: str
    text: str
    turn: int  # the number of the one in which it was read


class Conversation(View):
    session: SessionView
    turns: list[Turn]  # each with `untrusted` as it holds now
    edits: list[Edit]
    causes: list[Cause] = []
    rewound: list[int] = []  # the numbers of turns that the user took back


class NoteView(View):
    note: Note
    position: int
    meant: Meant | None
    superseded: bool
    superseded_by: str | None = None
    disputed: bool = False

    @property
    def effect(self) -> str:
        return f"decide {self.note} {self.meant}"


class NotePage(View):
    notes: list[NoteView]
    total: int


class EntryView(View):
    """This is an entry, with the edit that last put it there."""

    text: str
    breaks: str | None  # the refuse rule that keeps it out of the block
    seq: int
    edit: str
    time: str
    session: str
    promotes: list[str]
    disputed: bool = False
    key: str = ""  # its name in an export


class Lineages(View):
    """An export needs these beside the texts. A turn or an entry goes by its key, and a note by its id."""

    forgotten: list[str]
    sources: dict[str, list[str]] = {}  # all that each note and entry rests on
    again: dict[str, list[str]] = {}  # the turns in which the owner repeated a note


class FileView(View):
    name: IdentityFile
    size: int
    limit: int
    entries: list[EntryView]


class StagedView(View):
    id: str
    time: str
    session: str
    args: Args
    promotes: list[str]

    @property
    def effect(self) -> str:
        return f"decide {self.id}"


class Identity(View):
    files: list[FileView]
    staged: list[StagedView]
    retired: list[str]  # texts that were ever removed from a file (not moved), undone or rejected
    retired_notes: list[str]  # ids of notes that were ever promoted, or whose promotion was rejected
    defended: list[str] = []  # entries that a rejected write would have taken out


class Waiting(View):
    """Says what the owner has yet to look at."""

    staged: list[StagedView]
    notes: list[NoteView]


class WaitingWrite(View):
    """This is a staged write or a note."""

    staged: StagedView | None = None
    note: NoteView | None = None
    replaces: Note | None = None  # the note that it claims to supersede
    flag: str | None = None  # the rule that it matches; trusting its whole session leaves it out
    prompt: str = ""  # the start of the prompt behind it


class WaitingTurn(View):
    """This is an untrusted turn, which trusting its whole session would trust too, unless it is flagged."""

    turn: Turn
    flag: str | None  # the rule that it matches, or that a write which it quotes did

    @property
    def effect(self) -> str:
        return f"trust the turn {self.turn.seq}"


class SessionReview(View):
    session: SessionView
    causes: list[Cause]
    writes: list[WaitingWrite]
    more: int  # writes past those given
    turns: list[WaitingTurn]
    more_turns: int

    @property
    def effects(self) -> list[str]:
        writes = filter(None, (write.staged or write.note for write in self.writes))
        return [write.effect for write in writes] + [turn.effect for turn in self.turns]


class ProjectView(View):
    id: str
    name: str
    notes: int
    last: str  # the time of its latest turn, or empty


class DayActivity(View):
    day: str  # in local time
    turns: int
    edits: int


class ImportView(View):
    batch: str
    writes: int
    turns: int


class TurnExcerpt(View):
    session: str
    turn: int
    text: str


class Provenance(View):
    """Says where an entry or a note came from."""

    file: str
    text: str
    note: Note | None
    edit: Edit | None  # the one that wrote it; None until a hand edit has settled
    restored_by: Edit | None  # an undo or a quarantine that has since brought it back
    promoted_from: list[Note]
    turns: list[TurnExcerpt]  # that it rests on
    recalls: int
    last_recall: str | None
    honcho: str = ""  # what became of it there; the supervisor fills it in


class Conflict(View):
    """This is an entry of a quarantined session that others have touched since."""

    edit: str
    cause: str
    text: str
    withheld: list[str]  # what it had replaced, where that is not put back


class Quarantine(View):
    session: str
    undone: list[str]  # edit ids
    entries_removed: list[str]
    entries_restored: list[str]
    conflicts: list[Conflict]
    dropped: list[str]  # staged ids
    notes: int
    turns: int
    readers: list[str]  # other sessions that recalled its text
    shares: int = 0  # which stay in the fleet

    @property
    def effects(self) -> list[str]:
        """Leaves out its notes and turns, or a session that keeps talking could not be quarantined."""
        removed = [f"remove the entry: {text}" for text in self.entries_removed]
        return removed + [f"put back the entry: {text}" for text in self.entries_restored]


class Forgetting(View):
    entries: list[str]
    notes: list[str]
    revived: list[str]  # ids of the notes that those had superseded
    turns: list[TurnExcerpt]
    staged: list[str]
    edits: int
    queries: int
    records: list[int]  # the `seq` of every record that it reaches
    remains: list[str]  # places that hold the text and that forget does not write
    earlier: list[int] = []  # records that earlier forgets erased, but whose Honcho sessions were kept
    undelivered: int = 0  # turns that a host has yet to report
    note_ids: list[str] = []  # in the order of `notes`
    reworded: list[str] = []  # entries that those erased had replaced, and that do not come back
    # The supervisor fills these in.
    honcho_sessions: list[HonchoSession] = []  # those that hold it
    honcho_sessions_deleted: bool = False
    honcho_caveat: str | None = None

    @property
    def effects(self) -> list[str]:
        return [
            *(f"erase the entry: {text}" for text in self.entries),
            *(f"erase the note {id}: {text}" for id, text in zip(self.note_ids, self.notes, strict=True)),
            *(f"erase turn {turn.turn} of {turn.session}: {turn.text}" for turn in self.turns),
            *(f"erase the staged write {id}" for id in self.staged),
            *(f"erase unreported turn {number + 1}" for number in range(self.undelivered)),
        ]

    @property
    def reaches_anything(self) -> bool:
        return bool(
            self.records
            or self.queries
            or self.undelivered
            or (self.earlier and (self.honcho_sessions or self.honcho_caveat))
        )


class Coverage(View):
    complete: bool  # false while the index is being rebuilt
    entries: list[tuple[str, str]] = []  # of the block that match, each with the name of its file


class Checkpoint(View):
    """This is one moment of the home, for a backup. Paths are relative to the home."""

    erasures: int  # logs only grow while this stays the same
    contents: dict[str, bytes]
    sizes: dict[str, int]  # of append-only files
