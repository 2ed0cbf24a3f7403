"""Defines the owner's requests that the memory worker answers, on `admin.sock`."""

from typing import Annotated, Literal

from msgspec import Meta

from boxmaker.bxcore.protocol import messages, views
from boxmaker.bxcore.protocol.binding import Bound
from boxmaker.bxcore.protocol.learning import AcceptRule, DiscardRule, ListRules
from boxmaker.bxcore.protocol.messages import Aliases, Batch, Call, Count, Listing, Name, Project, Request
from boxmaker.bxcore.protocol.records import Edit, Meant, Note

SourceName = Annotated[str, Meta(pattern=r"^[0-9a-f]+(:[0-9]{1,9}:[0-9]{1,9})?\Z")]


class Show(Request, tag="show"):
    """Asks for the block, as the reply's text."""


class Write(Request, tag="write"):
    args: messages.Args
    project: Project | None = None  # of a note; a short name will do if only one project has it


class PutBack(Request, tag="put-back"):
    """Stores one thing of an export, as it was. Its keys are those of the records, which are digests."""

    batch: Batch
    entry: messages.Add | None = None
    note: Note | None = None  # its `id` is ignored
    turn: messages.ReportTurn | None = None
    forgotten: list[Name] = []  # the keys of what must not come back
    key: Name | None = None  # of the entry
    sources: list[SourceName] = []  # of the entry or the note, as in `Lineages`
    again: list[SourceName] = []
    meant: Meant | None = None  # for a note that waits for review
    withdrawn: bool = False


class ShowLineages(Call[views.Lineages], tag="lineages"):
    forgotten_only: bool = False


class ShowBrief(Request, tag="brief"):
    """Asks for a project's brief, as the reply's text. A short name will do if only one project has it."""

    project: Project | None = None
    project_aliases: Aliases = []


class ReadText(Request, tag="read"):
    """Asks for the whole of a note or a turn, as the reply's text."""

    id: str
    page: Annotated[int, Meta(ge=1)] = 1
    around: Annotated[int, Meta(ge=0, le=20)] = 0


class ShowFiles(Call[list[views.FileView]], tag="files"):
    pass


class ListProjects(Listing[list[views.ProjectView]], tag="projects"):  # the latest first
    project: str | None = None  # only those that count as this one
    project_aliases: Aliases = []


class ShowActivity(Call[list[views.DayActivity]], tag="activity"):  # up to today
    days: Annotated[int, Meta(ge=1, le=366)] = 30


class ListImports(Listing[list[views.ImportView]], tag="imports"):  # the latest last
    pass


class Search(Call[views.Coverage], tag="search"):  # the reply has `hits` too
    query: str
    limit: Annotated[int, Meta(ge=1)] = 5
    since: str | None = None
    until: str | None = None
    project: str | None = None
    project_aliases: Aliases = []
    session: str | None = None
    kind: Literal["noted", "turn"] | None = None


class Log(Call[list[Edit]], tag="log"):
    last: Count = 20
    skip: Count = 0  # of the newest, to reach earlier pages


class Diff(Call[Edit], tag="diff"):
    id: str


class FindUndone(Call[dict[str, str]], tag="undone"):
    """Asks which of these edits stand undone, and by which edit."""

    ids: list[str]


class Undo(Request, tag="undo"):
    id: str


class ListWaiting(Listing[views.Waiting], tag="waiting"):
    pass


class Accept(Request, tag="accept"):
    id: str


class Reject(Request, tag="reject"):
    id: str


class ListNotes(Listing[list[views.NoteView]], tag="notes"):  # the other workers may ask this too
    limit: Count | None = 500
    project: str | None = None
    project_aliases: Aliases = []


class BrowseNotes(Listing[views.NotePage], tag="browse-notes"):  # the newest first
    project: str | None = None
    session: str | None = None
    since: str | None = None
    until: str | None = None


class ShowNote(Call[views.NoteView], tag="note"):
    id: str


class Trust(Bound[None], tag="trust"):
    """Clear a note's mark, and carry out its claim to replace a note or an entry."""

    id: str
    finish: bool = False  # make the write that it was meant to be, whatever that was, or fail


class Pin(Request, tag="pin"):
    id: str
    pinned: bool = True


class ListReview(Listing[list[views.SessionReview]], tag="review"):
    withheld: bool = False  # also the sessions of which only replies wait


class DecideSession(Bound[None], tag="decide-session"):
    """Will `trust` a session's notes and turns, `accept` its staged writes, or `discard` all that waits."""

    id: str
    verdict: Literal["trust", "accept", "discard", "leave"]  # which stops asking about its replies


class Promote(Request, tag="promote"):
    id: str
    file: messages.IdentityFile | None = None


class Leave(Request, tag="leave"):
    """Take a note off the review queue, as it is."""

    id: str


class Discard(Request, tag="discard"):
    id: str


class Withdraw(Request, tag="withdraw"):
    id: str


class Why(Call[list[views.Provenance]], tag="why"):
    text: str


class ListSessions(Listing[list[views.SessionView]], tag="sessions"):  # the other workers may ask this too
    ids: list[str] | None = None
    project: str | None = None
    project_aliases: Aliases = []
    newest_first: bool = False
    titles: bool = False


class ShowSession(Listing[views.Conversation], tag="session"):
    id: str


class QuarantineSession(Bound[views.Quarantine], tag="quarantine"):
    session: str
    dry_run: bool = False


class Forget(Bound[views.Forgetting], tag="forget"):
    text: str | None = None
    session: str | None = None
    dry_run: bool = False
    delete_honcho_sessions: bool = False
    batch: str | None = None  # in place of a text or a session: take this import back
    project: str | None = None  # or erase this project's notes and turns
    project_aliases: Aliases = []


class TakeCheckpoint(Call[views.Checkpoint], tag="checkpoint"):
    pass


MemoryQuery = ShowFiles | ListNotes | BrowseNotes | ShowNote | ListRules | ListProjects | Why | TakeCheckpoint
HistoryQuery = Log | Diff | FindUndone | ShowActivity | ListImports | ShowLineages
SessionQuery = ListSessions | ShowSession | ListWaiting | ListReview
OwnerQuery = MemoryQuery | HistoryQuery | SessionQuery  # these are answered with `data` alone
Reading = Show | ShowBrief | ReadText | Search
Decision = Accept | Reject | Trust | Pin | Promote | Leave | Discard | Withdraw | AcceptRule | DiscardRule
OwnerChange = Decision | Write | Undo | DecideSession | QuarantineSession | Forget
OwnerRequest = OwnerQuery | Reading | OwnerChange | PutBack
