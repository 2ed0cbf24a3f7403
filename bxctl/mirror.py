"""What Honcho has of some records, for commands that are about memory itself."""

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol.sync import ItemView, SyncItems
from boxmaker.bxctl.commands.common import fetch

SYNC_OFF = "no: sync is off"


def mirrored_items(seqs: list[int]) -> list[ItemView] | str:
    """The ledger's items for these records, or why they cannot be had."""
    try:
        return fetch(SyncItems(seqs), list[ItemView])
    except Failure as failure:
        return SYNC_OFF if failure.code == "off" else f"unknown: {failure.text}"
