"""Describes one thing to deliver, and how far it has come."""

from msgspec import Struct, field

from boxmaker.bxcore.protocol.sync import ItemState, ItemView
from boxmaker.workers.honcho_sync.ledger.records import Decided


class Progress(Struct):
    """This is what the running process knows of a waiting item, beyond the ledger."""

    due: float = 0  # on trio's clock, as is the next: leave it until then
    settled: float | None = None  # from then on, a write that has not landed is taken for lost
    errors: int = 0  # in a row, that may be the item's own fault
    delivered_before: int = 0  # how many writes of its sort had succeeded at the first of them
    looks: int = 0  # that found Honcho still at work on it
    alone: bool = False  # it was in a batch that was refused
    parts: dict[int, str] = {}  # Honcho's ids of the parts known to be stored


class Item(Struct, eq=False):
    decided: Decided
    order: int
    state: ItemState
    reason: str | None = None
    writes: int = 0  # attempts that stored it, or may have
    unknown_since: str | None = None  # set while it must be looked for before it is sent
    ids: tuple[str, ...] = ()  # kept for conclusions only: nothing else can be deleted by id
    forgotten: bool = False
    deleting: bool = False
    progress: Progress = field(default_factory=Progress)

    @property
    def id(self) -> str:
        return self.decided.item

    @property
    def kind(self) -> str:
        return self.decided.kind

    @property
    def delivery(self) -> str:
        return self.id.partition("/")[0]

    def view(self) -> ItemView:
        return ItemView(
            seq=self.decided.seq,
            place=self.decided.place,
            kind=self.decided.kind,
            state=self.state,
            reason=self.reason,
            workspace=self.decided.workspace or None,
            honcho_session=self.decided.honcho_session or None,
            maybe_stored=self.writes > 0 and self.state != "deleted",
        )
