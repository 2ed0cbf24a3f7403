"""Defines the owner's requests that the sync worker answers, on `admin.sock`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from boxmaker.bxcore.protocol.control import Finding
from boxmaker.bxcore.protocol.messages import Call, Request
from boxmaker.bxcore.settings import HonchoSettings

LONGEST_QUESTION = 10_000  # characters: Honcho's own limit
Question = Annotated[str, Meta(min_length=1, max_length=LONGEST_QUESTION)]

FLEET_SESSION = "fleet"  # the one session of the fleet workspace, which all of the owner's agents share

# A `purge` deletes a session in Honcho. A `sweep` deletes late copies of a conclusion.
# A `rebuild` removes what Honcho derived in a workspace.
ItemKind = Literal["turn", "conclude", "unconclude", "share", "purge", "sweep", "rebuild"]
ItemState = Literal["waiting", "sent", "skipped", "failed", "cancelled", "deleted"]


class ItemView(Struct, kw_only=True):
    """This is a turn, or one action of an edit, as the ledger has it."""

    seq: int
    place: int | None  # its index in `Edit.items()`
    kind: ItemKind
    state: ItemState
    reason: str | None  # why it was skipped or cancelled, or failed
    workspace: str | None
    honcho_session: str | None
    maybe_stored: bool  # sent, or attempted with an unknown outcome; and not deleted since


class SyncStatus(Struct, kw_only=True):
    """This is the `sync` of `bxctl status --json`. The numbers count items."""

    enabled: bool = False
    began: str | None = None
    waiting: int = 0
    sent: int = 0
    skipped: int = 0
    failed: int = 0
    last_error: str | None = None  # None once delivery works again


class Mending(Struct):
    """Says what a comparison with Honcho found, beside the entries that it lacked."""

    deleted: list[str] = []  # conclusions of ours that stood for no entry, or were second copies
    unknown: list[str] = []  # those that may be someone else's, and stay
    caveat: str | None = None  # why Honcho could not be compared to the end


class SyncReport(SyncStatus, kw_only=True):
    cancelled: int = 0
    skips: dict[str, int] = {}  # by reason
    failures: list[ItemView] = []  # the latest ones
    deletions: list[ItemView] = []  # the first of those that Honcho does not yet show done
    retried: int = 0  # by this request
    mirrored: int = 0  # by this request
    mending: Mending | None = None  # by this request


class Shared(Struct):
    """This is a message that an agent posted for the fleet."""

    time: str
    agent: str
    text: str


class ShowSync(Call[SyncReport], tag="sync"):
    retry: bool = False
    mirror_existing: bool = False
    delete_unknown: bool = False  # with `mirror_existing`


class SyncItems(Call[list[ItemView]], tag="sync-items"):
    """Asks what became of the entries of these edits."""

    seqs: list[int]


class HonchoSession(Struct, frozen=True, order=True, gc=False):
    workspace: str
    id: str


class FindHonchoSessions(Call[list[HonchoSession]], tag="honcho-sessions"):
    """Asks for the sessions in Honcho that hold these turns and shares, or may."""

    seqs: list[int]


class ReadFleet(Call[list[Shared]], tag="fleet"):
    query: Question | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


class AskHoncho(Request, tag="ask-honcho"):
    """Asks for Honcho's answer, as the reply's text."""

    question: Question


class CheckHoncho(Call[list[Finding] | None], tag="check-honcho"):
    """Runs `doctor`'s check with the service's keys. The answer is None if it has other settings."""

    settings: HonchoSettings


SyncRequest = ShowSync | SyncItems | FindHonchoSessions | ReadFleet | AskHoncho | CheckHoncho
