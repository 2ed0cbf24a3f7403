"""Says which notes supersede which. Pure."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from boxmaker.bxcore.protocol.records import Note


class Claim(NamedTuple):
    target: str
    untrusted: bool
    secret: bool

    @classmethod
    def of(cls, note: Note) -> "Claim":
        return cls(note.supersedes or "", note.untrusted, note.class_ == "secret")

    def counts_against(self, older: Note) -> bool:
        """An untrusted note supersedes nothing, and a secret one only a note that is secret too."""
        return not self.untrusted and (older.class_ == "secret" or not self.secret)


class Claims:
    """A note that is gone keeps its claim, so that taking out the middle of a chain revives nothing."""

    def __init__(self) -> None:
        self._made: dict[str, Claim] = {}
        self._against: dict[str, dict[str, None]] = {}

    def tell(self, note: Note) -> None:
        if earlier := self._made.pop(note.id, None):
            del self._against[earlier.target][note.id]
        if note.supersedes:
            self._made[note.id] = Claim.of(note)
            self._against.setdefault(note.supersedes, {})[note.id] = None

    def against(self, id: str) -> list[str]:
        """Returns the notes that name this one, whether that counts or not; the latest first."""
        return list(reversed(self._against.get(id, {})))

    def successor(self, note: Note, present: Container[str]) -> str | None:
        """Names the note that supersedes `note`."""
        ahead, seen = [note.id], {note.id}
        while ahead:
            for id in self._against.get(ahead.pop(), ()):
                if id not in seen and self._made[id].counts_against(note):
                    if id in present:
                        return id
                    seen.add(id)
                    ahead.append(id)
        return None

    def behind(self, id: str, present: Container[str]) -> Iterator[str]:
        """Yields `id`, and if that note is gone, what it claimed to replace, up to a note that is present."""
        seen = set()
        while id not in seen:
            seen.add(id)
            yield id
            if id in present or id not in self._made:
                return
            id = self._made[id].target
