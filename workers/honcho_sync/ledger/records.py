"""Defines the lines of the ledger. They hold references and digests, never a text."""

from typing import Annotated

from msgspec import Meta, Struct

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.sync import ItemKind


class Line(Struct, tag_field="type", omit_defaults=True, forbid_unknown_fields=True, gc=False):
    pass


class Began(Line, tag="began"):
    time: str

    def __post_init__(self) -> None:
        self.time = times.restamp(self.time)  # it is compared as text


class Decided(Line, tag="decided"):
    item: str  # the record's delivery id; for one action of an edit, `/` and more follow
    kind: ItemKind
    seq: int = 0
    place: Annotated[int, Meta(ge=0)] | None = None  # in `Edit.items()`
    turn: int = 0
    skip: str | None = None
    workspace: str = ""
    honcho_session: str = ""
    peer: str = ""  # whom a conclusion is about
    digests: tuple[str, ...] = ()  # of each part of a conclusion
    target: str | None = None  # the conclusion to delete, where it is not matched by its text


class Attempted(Line, tag="attempted"):
    """A write is about to go out. Until another line tells, its outcome is unknown."""

    item: str
    time: str


class Declined(Line, tag="declined"):
    """The latest attempt certainly stored nothing."""

    item: str


class Deleting(Line, tag="deleting"):
    """Honcho has agreed to delete a session, and does so in the background."""

    item: str


class Rerouted(Line, tag="rerouted"):
    item: str
    workspace: str


class Sent(Line, tag="sent"):
    item: str
    ids: tuple[str, ...] = ()
    undoes: str | None = None  # the conclusion that an unconclude deleted


class Failed(Line, tag="failed"):
    item: str
    reason: str


class Cancelled(Line, tag="cancelled"):
    item: str
    reason: str


class Retried(Line, tag="retried"):
    item: str


class Forgotten(Line, tag="forgotten"):
    """The item's text was erased, so its digests go too, once no deletion needs them."""

    item: str


class Doubted(Line, tag="doubted"):
    """The ledger may lag behind Honcho: what it does not show as sent, up to a `seq`, may have been."""

    time: str
    through: int | None = None  # not known yet; a second line gives it


AnyLine = (
    Began
    | Decided
    | Attempted
    | Declined
    | Deleting
    | Rerouted
    | Sent
    | Failed
    | Cancelled
    | Retried
    | Forgotten
    | Doubted
)
