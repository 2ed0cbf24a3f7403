"""Binds an action to what the owner was shown.

A view words each thing that an action would do as an *effect*. The client hands back the marks of those
that it showed, and the service, which works them out afresh, has no other effect.
"""

from collections.abc import Iterable
from typing import TypeVar

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import Call
from boxmaker.bxcore.text import digest

T = TypeVar("T")


def marks(effects: Iterable[str]) -> frozenset[str]:
    return frozenset(map(digest, effects))


class Bound(Call[T], kw_only=True):
    """This is a call that spares what `shown` lacks, or that fails if it cannot be carried out in part."""

    shown: frozenset[str] | None = None  # None if the owner did not ask to look first

    def covers(self, effect: str) -> bool:
        return self.shown is None or digest(effect) in self.shown

    def unseen(self, effects: Iterable[str]) -> list[str]:
        return [effect for effect in effects if not self.covers(effect)]

    def require(self, effects: Iterable[str]) -> None:
        if self.unseen(effects):
            raise Failure(Code.STALE, "this would now do more than you were shown, so nothing was changed")
