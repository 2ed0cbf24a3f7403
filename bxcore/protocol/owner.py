"""The owner's requests that the memory worker answers, on `admin.sock`. Comments name the reply's `data`."""

from typing import Annotated, Literal

from msgspec import Meta

from boxmaker.bxcore.protocol.messages import Args, IdentityFile, Request

Count = Annotated[int, Meta(ge=0, le=1 << 48)]


class Show(Request, tag="show"):
    """The block, as the reply's text."""


class Write(Request, tag="write"):
    args: Args


class Search(Request, tag="search"):  # the reply has `hits`
    query: str
    limit: Annotated[int, Meta(ge=1)] = 5
    since: str | None = None
    project: str | None = None
    session: str | None = None
    kind: Literal["noted", "turn"] | None = None


class Log(Request, tag="log"):  # list[Edit]
    last: Count = 20


class Diff(Request, tag="diff"):  # Edit
    id: str


class Undo(Request, tag="undo"):
    id: str


class ListWaiting(Request, tag="waiting"):  # Waiting
    pass


class Accept(Request, tag="accept"):
    id: str


class Reject(Request, tag="reject"):
    id: str


class ListNotes(Request, tag="notes"):  # list[NoteView]; the other workers may ask this too
    start: Count = 0
    limit: Count = 500  # of the notes looked at; page on until none come back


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


class Why(Request, tag="why"):  # list[Provenance]
    text: str


class ListSessions(Request, tag="sessions"):  # list[SessionView]; the other workers may ask this too
    ids: list[str] | None = None


class ShowSession(Request, tag="session"):  # Conversation
    id: str


class QuarantineSession(Request, tag="quarantine"):  # Quarantine
    session: str
    dry_run: bool = False


class Forget(Request, tag="forget"):  # Forgetting
    text: str | None = None
    session: str | None = None
    dry_run: bool = False


class TakeCheckpoint(Request, tag="checkpoint"):  # Checkpoint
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
