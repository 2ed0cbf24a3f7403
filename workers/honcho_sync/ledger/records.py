"""Defines the lines of the ledger. They hold references and digests, never a text."""

from typing import Annotated

from msgspec import Meta, Struct

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.sync import HonchoSession, ItemKind


class Line(Struct, tag_field="type", omit_defaults=True, forbid_unknown_fields=True, gc=False):
    pass


class Began(Line, tag="began"):
    time: str

    def __post_init__(self) -> None:
        self.time = times.restamp(self.time)  # it is compared as text


class ItemLine(Line):
    item: str  # the record's delivery id; for one action of an edit, `/` and more follow


class Decided(ItemLine, tag="decided"):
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

    @property
    def session(self) -> HonchoSession:
        return HonchoSession(self.workspace, self.honcho_session)


class Attempted(ItemLine, tag="attempted"):
    """A write is about to go out. Until another line tells, its outcome is unknown."""

    time: str


class Declined(ItemLine, tag="declined"):
    """The latest attempt certainly stored nothing."""


class Deleting(ItemLine, tag="deleting"):
    """Honcho has agreed to delete a session, and does so in the background."""


class Rerouted(ItemLine, tag="rerouted"):
    workspace: str


class Sent(ItemLine, tag="sent"):
    ids: tuple[str, ...] = ()
    undoes: str | None = None  # the conclusion that an unconclude deleted


class Failed(ItemLine, tag="failed"):
    reason: str


class Cancelled(ItemLine, tag="cancelled"):
    reason: str


class Retried(ItemLine, tag="retried"):
    """A failed item waits again."""


class Forgotten(ItemLine, tag="forgotten"):
    """The item's text was erased, so its digests go too, once no deletion needs them."""


class Doubted(Line, tag="doubted"):
    """The ledger may lag behind Honcho: what it does not show as sent, up to a `seq`, may have been."""

    time: str
    through: int | None = None  # not known yet; a second line gives it


Outcome = Sent | Declined | Deleting | Failed | Cancelled
AnyLine = Began | Decided | Attempted | Outcome | Rerouted | Retried | Forgotten | Doubted
