"""Keeps the turns whose delivery is over, at 17 bytes each. They are nearly all of a long ledger."""

import struct
from collections.abc import Iterator, Set
from hashlib import blake2b

from msgspec import Struct

from boxmaker.bxcore.protocol.sync import ItemState

BLOCK = 64  # turns are filed by `seq`, and a look-up reads one block
ROW = struct.Struct("<8sBII")  # a digest of the item's name, its `seq` within the block, `order`, outcome


class TurnOutcome(Struct, frozen=True, array_like=True, gc=False):
    """Says how a turn ended. Most turns of a session share one."""

    workspace: str
    honcho_session: str
    state: ItemState
    reason: str | None
    written: bool


class SettledTurns:
    def __init__(self, outcomes: list[TurnOutcome], blocks: dict[int, bytearray]) -> None:
        self.outcomes = outcomes
        self.blocks = blocks
        self._numbers = {outcome: number for number, outcome in enumerate(outcomes)}

    def add(self, name: str, seq: int, order: int, outcome: TurnOutcome) -> None:
        number = self._numbers.setdefault(outcome, len(self.outcomes))
        if number == len(self.outcomes):
            self.outcomes.append(outcome)
        row = ROW.pack(_digest(name), seq % BLOCK, order, number)
        self.blocks.setdefault(seq // BLOCK, bytearray()).extend(row)

    def has(self, name: str, seq: int) -> bool:
        return _digest(name) in self.blocks.get(seq // BLOCK, b"")

    def among(self, seqs: Set[int]) -> Iterator[tuple[int, int, TurnOutcome]]:
        """Returns the `seq`, `order` and outcome of each."""
        for block in {seq // BLOCK for seq in seqs}:
            for _, within, order, number in ROW.iter_unpack(self.blocks.get(block, b"")):
                if (seq := block * BLOCK + within) in seqs:
                    yield seq, order, self.outcomes[number]


def _digest(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=8).digest()
