"""Defines the agent socket's requests, and the reply that all three sockets give."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct, field

from boxmaker.bxcore.release import RELEASE

T = TypeVar("T")
Class = Literal["public", "private", "secret"]
CLASS_RANK: dict[str, int] = {"public": 0, "private": 1, "secret": 2}

IdentityFile = Literal["memory.md", "user.md"]
IDENTITY_FILES: tuple[IdentityFile, ...] = ("memory.md", "user.md")
NOTES = "notes.md"

OWNER = "owner"  # the session of the owner's commands and hand edits
JOB_PREFIX = "job:"

LONGEST_LINE = 4 << 20  # bytes
LONGEST_TEXT = 20_000  # characters of an entry or note
MOST_HITS = 100

SESSION_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._:@+-]{0,127}"
SessionId = Annotated[str, Meta(pattern=rf"^{SESSION_PATTERN}\Z")]
# A project's name is a field of a note's header, so it must stay on its line and hold no `·`.
Project = Annotated[str, Meta(pattern=r"^(?!\s)[^\x00-\x1f\x7f-\x9f\u2028\u2029·]{1,256}(?<!\s)\Z")]
Name = Annotated[str, Meta(min_length=1, max_length=512)]
# The other names under which a project's notes and turns may be filed, such as its bare folder name.
Aliases = Annotated[list[Project], Meta(max_length=8)]
Batch = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}\Z")]  # names one run of an import
FileId = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]  # a digest of its name
Count = Annotated[int, Meta(ge=0, le=1 << 48)]


def is_reserved(session: str) -> bool:
    """Tells whether a session is one of the service's own, and no agent's."""
    return session == OWNER or session.startswith(JOB_PREFIX)


class Action(Struct, tag_field="action", forbid_unknown_fields=True, omit_defaults=True):
    """This is the arguments of the `memory` tool, or one step of a consolidate."""


class Keep(Action, tag="keep"):
    old: str


class Rewrite(Action, tag="rewrite"):
    old: str
    text: str


class Move(Action, tag="move"):
    old: str


class Drop(Action, tag="drop"):
    old: str


class New(Action, tag="new"):
    text: str


Step = Keep | Rewrite | Move | Drop | New


class Add(Action, tag="add"):
    file: IdentityFile
    text: str


class Replace(Action, tag="replace"):
    file: IdentityFile
    old: str
    text: str


class Remove(Action, tag="remove"):
    file: IdentityFile
    old: str


class TakeNote(Action, tag="note"):
    text: str
    supersedes: Name | None = None


class Consolidate(Action, tag="consolidate"):
    file: IdentityFile
    entries: Annotated[list[Step], Meta(min_length=1, max_length=1000)]


Args = Add | Replace | Remove | TakeNote | Consolidate


def steps_of(args: Args) -> list[Step]:
    """Returns any write as the steps of a consolidate."""
    match args:
        case Add() | TakeNote():
            return [New(args.text)]
        case Replace():
            return [Rewrite(args.old, args.text)]
        case Remove():
            return [Drop(args.old)]
        case Consolidate():
            return args.entries


def texts_of(args: Args) -> list[str]:
    return [step.text for step in steps_of(args) if isinstance(step, New | Rewrite)]


def olds_of(args: Args) -> list[str]:
    return [step.old for step in steps_of(args) if isinstance(step, Keep | Rewrite | Move | Drop)]


class Request(Struct, tag_field="op", forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """Every request on any of the sockets is one of these."""

    release: Annotated[int, Meta(le=RELEASE)] = 0  # the oldest that may answer it


class Call(Request, Generic[T]):
    """This is a request whose reply has a `T` as its `data`."""


class Listing(Call[T], kw_only=True):
    """This is a call whose lists come a page at a time."""

    start: Count = 0
    limit: Count | None = None

    @property
    def page(self) -> slice:
        return slice(self.start, None if self.limit is None else self.start + self.limit)


class Block(Request, tag="block"):
    pass


class Brief(Request, tag="brief", kw_only=True):
    session: SessionId | None = None
    class_: Class | None = field(name="class", default=None)
    untrusted: bool = False
    project: Project | None = None
    project_aliases: Aliases = []
    loaded: list[FileId] = []  # the files that the host gives the model itself


class InSession(Request, kw_only=True):
    session: SessionId
    class_: Class | None = field(name="class", default=None)
    untrusted: bool = False
    project: Project | None = None


class Mark(InSession, tag="mark", kw_only=True):
    cause: str | None = None  # what was read; only the owner is ever shown it
    ended: bool = False  # the session is over, so learning need not wait for it to go quiet


class Recall(InSession, tag="recall", kw_only=True):
    query: str
    limit: Annotated[int, Meta(ge=1)] = 5
    trusted_only: bool = False
    own: SessionId | None = None  # but for the notes of sessions whose ids begin so
    automatic: bool = False
    private: bool = False  # the query is not logged
    project_aliases: Aliases = []
    known: Annotated[list[str], Meta(max_length=10_000)] = []  # not to be given again: note ids, SESSION#TURN


class Read(InSession, tag="read", kw_only=True):
    id: Name
    page: Annotated[int, Meta(ge=1)] = 1
    around: Annotated[int, Meta(ge=0, le=20)] = 0  # neighbouring turns on either side
    trusted_only: bool = False
    own: SessionId | None = None


class Memory(InSession, tag="memory", kw_only=True):
    args: Args
    key: Name | None = None
    review: bool = False
    imported: bool = False
    batch: Batch | None = None
    time: str | None = None  # of an imported note
    approved: bool = False  # the owner was shown these very arguments and agreed, or wrote this note
    similar: bool = False  # for a note: give the trusted notes that it may replace, as `hits`
    project_aliases: Aliases = []


class Retire(InSession, tag="retire", kw_only=True):
    """Withdraws a note, or has one of this session supersede it after the fact."""

    id: Name
    by: Name | None = None  # by default the session's latest note, if that is about the same thing
    key: Name | None = None
    project_aliases: Aliases = []


class ListFile(InSession, tag="file", kw_only=True):
    """Says which of this session's notes an imported file holds now. Those that it has lost are withdrawn."""

    file: FileId
    notes: list[Name]
    batch: Batch | None = None
    project_aliases: Aliases = []


class ReportTurn(InSession, tag="turn", kw_only=True):
    user: str
    reply: str | None = None
    speaker: Annotated[str, Meta(max_length=1024)] | None = None
    from_owner: bool = False
    time: str | None = None
    key: Name | None = None
    imported: bool = False
    batch: Batch | None = None
    files: Annotated[list[Annotated[str, Meta(max_length=4096)]], Meta(max_length=1000)] = []  # it changed
    branch: Annotated[str, Meta(max_length=4096)] | None = None
    host: Annotated[str, Meta(pattern=r"^[\w.-]{1,64}\Z")] | None = None
    rewinds: Annotated[list[Name], Meta(max_length=1000)] = []  # the keys of turns that the user took back


class Share(InSession, tag="share", kw_only=True):
    text: str
    key: Name | None = None


AgentRequest = Block | Brief | Mark | Recall | Read | Memory | Retire | ListFile | ReportTurn | Share


class Hit(Struct, kw_only=True, omit_defaults=True):
    """This is one result of a recall."""

    kind: Literal["noted", "turn"]
    session: str
    record: int  # a note's position in notes.md from 0, or a turn's number from 1
    time: str
    text: str
    class_: Class = field(name="class")
    untrusted: bool
    score: float
    id: str | None = None
    project: str | None = None
    dropped: bool = False  # a note that was taken out of the block
    disputed: bool = False  # a note that an untrusted one claims to replace
    outdated: bool = False  # a turn in which a note was saved that has since been superseded
    ref: str | None = None  # the shortest `id` by which `read` opens it


class Reply(Struct, kw_only=True, omit_defaults=True):
    """This is an answer. `text` is what a model or the owner reads; a field that does not apply is None."""

    ok: bool
    code: str | None = None
    text: str
    edit: str | None = None
    pending: str | None = None
    turn: int | None = None
    hits: list[Hit] | None = None
    class_: Class | None = field(name="class", default=None)
    untrusted: bool | None = None
    fleet: bool | None = None  # on a block: `share` is available
    sections: list[str] | None = None  # on a block or a brief: `text` in its parts, which may be empty
    note: str | None = None  # the id of the note saved, if the request had `similar` or `batch`
    shown: list[str] | None = None  # on a brief: the ids of its notes, for `known`
    pages: int | None = None  # on a read
    repeated: int | None = None  # on an automatic recall: in how many earlier sessions the owner asked this
    repeat: bool | None = None  # on an imported request whose key was known
    data: Any = None  # on the owner's and the workers' sockets
