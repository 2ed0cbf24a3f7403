"""Which notes supersede which. Pure."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from boxmaker.bxcore.protocol.records import Note


class Claim(NamedTuple):
    target: str
    untrusted: bool
    secret: bool


class Claims:
    """A note that is gone keeps its claim, so that taking out the middle of a chain revives nothing."""

    def __init__(self) -> None:
        self._made: dict[str, Claim] = {}
        self._against: dict[str, dict[str, None]] = {}

    def tell(self, note: Note) -> None:
        if earlier := self._made.pop(note.id, None):
            del self._against[earlier.target][note.id]
        if note.supersedes:
            self._made[note.id] = Claim(note.supersedes, note.untrusted, note.class_ == "secret")
            self._against.setdefault(note.supersedes, {})[note.id] = None

    def against(self, id: str) -> list[str]:
        """The notes that name this one, whether that counts or not; the latest first."""
        return list(reversed(self._against.get(id, {})))

    def successor(self, note: Note, present: Container[str]) -> str | None:
        """The note that supersedes `note`. An untrusted one cannot, nor a secret one unless `note` is too."""
        ahead, seen = [note.id], {note.id}
        while ahead:
            for id in self._against.get(ahead.pop(), ()):
                claim = self._made[id]
                if id not in seen and not claim.untrusted and (note.class_ == "secret" or not claim.secret):
                    if id in present:
                        return id
                    seen.add(id)
                    ahead.append(id)
        return None

    def behind(self, id: str, present: Container[str]) -> Iterator[str]:
        """`id`, and if that note is gone, what it claimed to replace, up to a note that is present."""
        seen = set()
        while id not in seen:
            seen.add(id)
            yield id
            if id in present or id not in self._made:
                return
            id = self._made[id].target
