"""Says which notes supersede which, and which turns say what a superseded note said. Pure."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from boxmaker.bxcore.protocol.records import Note
from boxmaker.workers.memory.rules.excerpts import sentences_of, topics


class Claim(NamedTuple):
    targets: list[str]
    untrusted: bool
    secret: bool

    @classmethod
    def of(cls, note: Note) -> "Claim":
        return cls(note.replaces, note.untrusted, note.class_ == "secret")

    def counts_against(self, older: Note) -> bool:
        """An untrusted note supersedes nothing, and a secret one only a note that is secret too."""
        return not self.untrusted and (older.class_ == "secret" or not self.secret)


class Claims:
    """A note that is gone keeps its claim, so that taking out the middle of a chain revives nothing."""

    def __init__(self) -> None:
        self._made: dict[str, Claim] = {}
        self._against: dict[str, dict[str, None]] = {}

    def tell(self, note: Note) -> None:
        for target in self._made.pop(note.id).targets if note.id in self._made else ():
            self._against[target].pop(note.id, None)
        for target in note.replaces:
            self._made[note.id] = Claim.of(note)
            self._against.setdefault(target, {})[note.id] = None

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

    def behind(self, notes: Iterable[Note], present: Container[str]) -> list[str]:
        """Lists the present notes that `notes` claim to replace, also by way of notes that are gone."""
        found = [target for note in notes for target in note.replaces]
        for id in found:  # which grows
            if id not in present and id in self._made:
                found += [target for target in self._made[id].targets if target not in found]
        return [id for id in dict.fromkeys(found) if id in present]


def are_alike(one: set[str], other: set[str]) -> bool:
    """Tells by their topics whether two statements are about one thing."""
    return len(one & other) >= max(2, min(len(one), len(other)) / 2)


def says_old_thing(text: str, old: str, new: str) -> bool:
    """Tells whether a sentence of `text` says what the note `old` says, and its correction `new` does not."""
    before, after = topics(old), topics(new)
    # Where a figure has changed, the other words only say what it is a figure of.
    stale = {term for term in before - after if not term.isalpha()} or before - after
    if not stale or set() < after - before <= topics(text):  # the latter is the correction itself
        return False
    sentences = map(topics, sentences_of(text))
    return any(are_alike(said, before) and 2 * len(said & stale) >= len(stale) for said in sentences)
