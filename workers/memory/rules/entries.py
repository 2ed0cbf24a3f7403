"""Reads, writes and changes the entries of `memory.md` and `user.md`. Pure."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from boxmaker.bxcore.protocol.messages import IdentityFile
from boxmaker.bxcore.protocol.records import Entry
from boxmaker.bxcore.text import digest, folded, undecoded_line
from boxmaker.workers.memory import sanitizer

SEPARATOR = "\n§\n"
UNDECODED = "undecoded-bytes"  # keeps an entry out of the block as a refuse rule does
CONFLICT = "conflict-markers"  # and so do these three
QUARANTINED = "quarantined"
FORGOTTEN = "forgotten"
REMEMBERED_TEXTS = 1024  # the same few entries are looked at on every write

# U+DCA7 is what a `§` saved in a Windows code page decodes to.
_SEPARATOR_LINE = re.compile("^[^\\S\\n]*[§\udca7][^\\S\\n]*$", re.MULTILINE)
CONFLICT_MARKER = re.compile(r"^(?:[<>|]{7}(?: .*)?|={7})$", re.MULTILINE)


def parse(content: str) -> list[str]:
    return [entry for part in _SEPARATOR_LINE.split(content) if (entry := part.strip())]


def render(entries: Sequence[str]) -> str:
    return SEPARATOR.join(entries) + "\n" if entries else ""


def size(entries: Iterable[str]) -> int:
    return sum(map(len, entries))


def entry_digest(entry: str) -> str:
    return digest(folded(entry))


@lru_cache(REMEMBERED_TEXTS)
def recorded(text: str) -> str:
    """Gives a text of the owner's files as it may be copied. A byte that did not decode reads `\\xfc`."""
    return sanitizer.mask(text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace"))


@lru_cache(REMEMBERED_TEXTS)
def broken_rule(text: str) -> str | None:
    if refusal := sanitizer.refuse(text):
        return refusal.rule
    return UNDECODED if undecoded_line(text) else CONFLICT if CONFLICT_MARKER.search(text) else None


def difference(
    file: IdentityFile, before: Sequence[str], after: Sequence[str], same: Callable[[str], str] = str
) -> tuple[list[Entry], list[Entry]]:
    """Returns what left and what came. No text is in both, so `patch` can be redone safely."""

    def only_in(these: Sequence[str], others: Sequence[str]) -> list[Entry]:
        known = set(map(same, others))
        return [
            Entry(file, recorded(text), at, broken_rule(text))
            for at, text in enumerate(these)
            if same(text) not in known
        ]

    return only_in(before, after), only_in(after, before)


def patch(file: str, entries: Sequence[str], removed: Iterable[Entry], added: Iterable[Entry]) -> list[str]:
    """Makes a change to `entries`, whatever else has changed, and even if it was made already."""
    slots: list[str | None] = list(map(recorded, entries))
    gone = set()
    for entry in removed:
        if entry.file == file and entry.text in slots:
            # By position if it can be: two entries may differ only in their secrets.
            at = entry.at if slots[entry.at : entry.at + 1] == [entry.text] else slots.index(entry.text)
            slots[at] = None
            gone.add(at)
    result = [text for at, text in enumerate(entries) if at not in gone]
    present = set(slots)
    for entry in added:
        if entry.file == file and entry.text and entry.text not in present:
            result.insert(entry.at, entry.text)
            present.add(entry.text)
    return result
