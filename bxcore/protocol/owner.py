"""The owner's requests that the memory worker answers, on `admin.sock`."""

from typing import Annotated, Literal

from msgspec import Meta

from boxmaker.bxcore.protocol import views
from boxmaker.bxcore.protocol.messages import Args, Call, Count, IdentityFile, Listing, Request
from boxmaker.bxcore.protocol.records import Edit


class Show(Request, tag="show"):
    """The block, as the reply's text."""


class Write(Request, tag="write"):
    args: Args


class Search(Call[views.Coverage], tag="search"):  # the reply has `hits` too
    query: str
    limit: Annotated[int, Meta(ge=1)] = 5
    since: str | None = None
    project: str | None = None
    session: str | None = None
    kind: Literal["noted", "turn"] | None = None


class Log(Call[list[Edit]], tag="log"):
    last: Count = 20
    skip: Count = 0  # of the newest, to reach earlier pages


class Diff(Call[Edit], tag="diff"):
    id: str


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


class Trust(Request, tag="trust"):
    id: str


class Promote(Request, tag="promote"):
    id: str
    file: IdentityFile | None = None


class Leave(Request, tag="leave"):
    """Take a note off the review queue, as it is."""

    id: str


class Discard(Request, tag="discard"):
    id: str


class Why(Call[list[views.Provenance]], tag="why"):
    text: str


class ListSessions(Listing[list[views.SessionView]], tag="sessions"):  # the other workers may ask this too
    ids: list[str] | None = None


class ShowSession(Listing[views.Conversation], tag="session"):
    id: str


class QuarantineSession(Call[views.Quarantine], tag="quarantine"):
    session: str
    dry_run: bool = False


class Forget(Call[views.Forgetting], tag="forget"):
    text: str | None = None
    session: str | None = None
    dry_run: bool = False
    delete_honcho_sessions: bool = False


class TakeCheckpoint(Call[views.Checkpoint], tag="checkpoint"):
    pass


OwnerRequest = (
    Show
    | Write
    | Search
    | Log
    | Diff
    | Undo
    | ListWaiting
    | Accept
    | Reject
    | ListNotes
    | Trust
    | Promote
    | Leave
    | Discard
    | Why
    | ListSessions
    | ShowSession
    | QuarantineSession
    | Forget
    | TakeCheckpoint
)
