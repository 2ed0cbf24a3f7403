"""Defines the lines of the journal and of the session log: all that the memory worker ever commits.

Both logs share one sequence, `seq`, which is the cursor of every consumer. No text here holds a secret.
"""

from typing import Literal

from msgspec import Struct, field

from boxmaker.bxcore.protocol.messages import Args, Class, IdentityFile, Reply

HAND_EDIT = "hand-edit"  # the `action` of an edit that was found in a file
WITHDRAWN = "withdrawn"  # stands for the successor of a note that no longer holds, and has none

# What a learnt note is. A chore is a rule in waiting, and a hand-over says how a session went.
Kind = Literal["rule", "decision", "chore", "pitfall", "handover"]
UNSEEN_KINDS = ("chore", "handover")  # no search finds such a note, and no brief lists it


class Stored(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Every part of a log line is one of these."""


class Source(Stored):
    """A source is one thing that a text was made from. Exactly one of its first three fields is set."""

    turn: int | None = None  # a turn's `seq`
    note: str | None = None
    entry: int | None = None  # for a note that was moved out of the block: its place in the edit's `removed`
    # Where the evidence stands in the turn's `whole`. A place and not a copy, so that no forget can miss it.
    quote: tuple[int, int] | None = None


class Entry(Stored):
    """This is an entry that an edit put into an identity file, or took out."""

    file: IdentityFile
    text: str  # empty once forgotten: the item keeps its place, so that others keep their numbers
    at: int  # its position in the file
    breaks: str | None = None  # the refuse rule that it broke; only a hand edit can make one
    by: int | None = None  # the `seq` of the edit that wrote it, unless that is this one
    sources: list[Source] = []


class Note(Stored, kw_only=True):
    id: str
    how: Literal["noted", "moved", "dropped"] = "noted"
    time: str  # empty when the header gives none
    session: str
    class_: Class = field(name="class", default="private")
    untrusted: bool = False
    text: str  # empty once forgotten
    source: IdentityFile | None = None  # where a moved or dropped note came from
    project: str | None = None
    supersedes: str | None = None  # only a claim while this note is untrusted
    also_supersedes: list[str] = []
    pinned: bool = False
    kind: Kind | None = None
    # Only the journal has these, and notes.md does not.
    sources: list[Source] = []
    again: list[Source] = []  # where the owner said it once more; it does not rest on those

    @property
    def replaces(self) -> list[str]:
        return [id for id in (self.supersedes, *self.also_supersedes) if id]


class Meant(Stored):
    """This is the write that a note was meant to be."""

    note: str
    file: IdentityFile
    old: str | None = None


class Erasure(Stored):
    """Says what a forget erased, by place and digest, and never in words."""

    # For each record, the places of its erased texts, counted as `Edit.items` does. Empty: all of them.
    records: dict[int, list[int]] = {}
    meant: dict[int, list[int]] = {}  # for each edit, the places in `meant` whose `old` goes
    recalls: dict[str, list[int]] = {}  # for each recall log, the lines (from 0) whose query goes
    notes: list[str] = []  # their ids; format 1 left these to be worked out from `records`
    banned: list[str] = []  # digests of those of its entries that an older copy of a file must not bring back
    keys: list[str] = []  # by which an import would know what it erased: see `erasure.keys_of`
    honcho_sessions: bool = False  # the Honcho sessions that hold these records go too, whole
    earlier: list[int] = []  # records that earlier forgets erased, whose Honcho sessions go now
    takes_back: bool = False  # an import: the records lose their keys, so that it can be made again


class Vouching(Stored):
    """This is the owner's trust in a session's turns, which reaches up to a `seq`."""

    session: str
    before: int
    through: int
    spared: list[int] = []  # flagged turns within that reach, which stay untrusted


class Progress(Stored):
    """This says up to which turn, by `seq`, a session has been learnt from."""

    session: str
    through: int


class Record(Stored, tag_field="type", kw_only=True):
    """Every record holds its session's labels as they stood, so labels need no line of their own."""

    seq: int = 0
    time: str
    session: str
    class_: Class = field(name="class")
    untrusted: bool
    project: str | None = None
    key: str | None = None  # a digest of the session and the request's key
    batch: str | None = None  # the run of an import that brought it


class Edit(Record, tag="edit", kw_only=True):
    """This is a line of the journal."""

    id: str
    action: str
    to: str
    removed: list[Entry] = []
    added: list[Entry] = []
    notes_removed: list[Note] = []
    notes_added: list[Note] = []  # a note in both lists has had its header changed, in place
    shared: str | None = None  # the text of a `share`; empty once forgotten
    meant: list[Meant] = []
    flag: str | None = None
    undoes: str | None = None  # an edit's id, or for a reject the staged write's
    accepts: str | None = None
    promotes: list[str] = []  # ids of the notes that it copies
    withdraws: list[str] = []  # ids of the notes that no longer hold, with none in their place
    reviews: str | None = None  # the note that the owner looked at and left as it is
    quarantines: str | None = None  # a session
    lifts: str | None = None  # the session whose quarantine it undoes
    trusts: Vouching | None = None
    approved: bool = False  # by the owner, on the spot: the session's untrusted label did not count
    reverts: list[str] = []  # the edits that a quarantine or a rewind undid
    drops: list[str] = []  # the staged writes that it took off the queue, several at once
    restages: list[str] = []  # those that an undo puts back on it
    erases: Erasure | None = None
    learnt: Progress | None = None
    after_turn: int = 0  # how many turns its session had reported
    answer: str
    delivery: str  # random, so that a restored home cannot mistake a new item for an old one
    sync: bool = False  # whether [honcho] was on
    imported: bool = False

    def items(self) -> list[Entry | Note]:
        return [*self.removed, *self.added, *self.notes_removed, *self.notes_added]

    @property
    def turned_down(self) -> list[str]:
        """Lists the staged writes that the owner said no to."""
        if self.action == "reject":
            return [self.undoes or ""]
        return self.drops if self.action in ("discard", "undo") else []

    @property
    def is_reversible(self) -> bool:
        """Tells whether an undo would find anything to take back."""
        standing = self.trusts or self.withdraws or self.quarantines or self.lifts
        return bool(standing or self.turned_down or self.restages or any(item.text for item in self.items()))


class Turn(Record, tag="turn", kw_only=True):
    """This is one exchange. Its `time` is when the user spoke."""

    turn: int
    user: str
    reply: str | None = None
    speaker: str | None = None
    from_owner: bool = False
    files: list[str] = []  # that the agent changed
    branch: str | None = None
    host: str | None = None
    rewinds: list[int] = []  # the numbers of earlier turns that the user took back
    # The `seq` of each write made during it. None stands for all that its session made since the turn before.
    writes: list[int] | None = None
    masked: bool = False  # it held a secret
    erased: bool = False
    delivery: str
    sync: bool = False
    imported: bool = False

    @property
    def whole(self) -> str:
        return f"{self.user}\n{self.reply or ''}"

    @property
    def lasting_key(self) -> str:
        """Names this turn in an export, and in any home that takes it in."""
        return self.key or self.delivery


class Labelled(Record, tag="labels", kw_only=True):
    """A session's labels rose in a request that wrote nothing else, or it read something from outside."""

    cause: str | None = None
    repeats: list[int] = []  # the earlier turns that its prompt asked again, of which it was told


class Staged(Record, tag="staged", kw_only=True):
    """This is a write that waits for the owner, until an edit accepts, rejects or drops it."""

    id: str
    args: Args | None = None  # None once forgotten
    promotes: list[str] = []
    after_turn: int = 0
    imported: bool = False
    approved: bool = False
    answer: str


class Listed(Record, tag="listed", kw_only=True):
    """An import found these notes in a file. One that no file lists any more is withdrawn."""

    file: str  # a digest of its name; empty once the import is taken back
    notes: list[str]


class Answered(Record, tag="answer", kw_only=True):
    """This is a keyed request that changed nothing, kept so that a repeat changes nothing either."""

    reply: Reply


AnyRecord = Edit | Turn | Labelled | Staged | Listed | Answered


class LoggedHit(Struct, omit_defaults=True):
    kind: str
    session: str
    record: int
    id: str | None = None


class LoggedRecall(Struct, kw_only=True, omit_defaults=True):
    """This is a line of `recalls/`. Readers pass over fields that they do not know."""

    time: str
    session: str = ""
    query: str | None = None
    hits: list[LoggedHit]
    untrusted: bool = False
    project: str | None = None
    automatic: bool = False
    unasked: bool = False  # as in a brief: nobody looked for these, so they count as no use of a note
