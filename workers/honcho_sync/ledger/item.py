"""Describes one thing to deliver, and how far it has come."""

from msgspec import Struct

from boxmaker.bxcore.protocol.sync import ItemState
from boxmaker.workers.honcho_sync.ledger.records import Decided


class Item(Struct, gc=False, eq=False):
    decided: Decided
    order: int
    state: ItemState
    reason: str | None = None
    writes: int = 0  # attempts that stored it, or may have
    unknown_since: str | None = None  # set while it must be looked for before it is sent
    ids: tuple[str, ...] = ()  # kept for conclusions only: nothing else can be deleted by id
    forgotten: bool = False
    deleting: bool = False

    @property
    def id(self) -> str:
        return self.decided.item

    @property
    def kind(self) -> str:
        return self.decided.kind

    @property
    def delivery(self) -> str:
        return self.id.partition("/")[0]

    @property
    def may_have_strays(self) -> bool:
        """Tells whether Honcho may hold a copy whose id the ledger lacks."""
        return self.writes > (1 if self.ids else 0)
