"""Cuts what is searched of a note or a turn into pages for words, and passages for meaning."""

import hashlib
from itertools import zip_longest
from typing import Literal, NamedTuple

from boxmaker.bxcore.protocol.messages import CLASS_RANK, Class
from boxmaker.workers.memory.recall.interface import Document

PAGE, PASSAGE, BRIEF_EXCHANGE = 6000, 1000, 600  # characters
OVERLAP = 150  # so that a sentence on a boundary is whole in one piece

# An untrusted turn that the owner began is read twice: whole, and as the owner's words alone.
Reading = Literal["trusted", "untrusted", "owner"]


class Sides(NamedTuple):
    asked: str  # the user's words, or a note's text
    reply: str = ""
    changed: str = ""  # a line that names the files

    @property
    def length(self) -> int:
        return len(self.asked) + len(self.reply)

    @property
    def whole(self) -> str:
        return "\n".join(filter(None, self))


class Page(NamedTuple):
    """Most texts are one page. A huge one ranks as its best, and so costs a search no more than others."""

    asked: str
    reply: str

    def passages(self) -> tuple[list[str], list[str]]:
        """Cuts each side into passages. A brief exchange is one, since each side explains the other."""
        if self.asked and self.reply and len(self.asked) + len(self.reply) <= BRIEF_EXCHANGE:
            return [f"{self.asked}\n{self.reply}"], []
        return cut(self.asked, PASSAGE), cut(self.reply, PASSAGE)


def readings(document: Document | None, max_class: Class) -> dict[Reading, Sides]:
    if document is None or CLASS_RANK[document.class_] > CLASS_RANK[max_class]:
        return {}
    sides = Sides(
        document.text, document.reply, "changed: " + ", ".join(document.files) if document.files else ""
    )
    if not document.untrusted or (document.owner_spoke and not (sides.reply or sides.changed)):
        return {"trusted": sides}
    return {"untrusted": sides, "owner": Sides(sides.asked)} if document.owner_spoke else {"untrusted": sides}


def pages(sides: Sides) -> list[Page]:
    reply = f"{sides.reply}\n{sides.changed}" if sides.changed else sides.reply
    if len(sides.asked) <= PAGE >= len(reply):
        return [Page(sides.asked, reply)]
    return [Page(*pair) for pair in zip_longest(cut(sides.asked, PAGE), cut(reply, PAGE), fillvalue="")]


def cut(text: str, size: int) -> list[str]:
    """Returns overlapping pieces of at most `size` characters."""
    if len(text) <= size:
        return [text] if text and not text.isspace() else []
    pieces, start = [], 0
    while len(text) - start > size:
        end = _break_before(text, start + size)
        pieces.append(text[start:end])
        start = _break_before(text, end - OVERLAP)
    return [*pieces, text[start:]]


def _break_before(text: str, position: int) -> int:
    for mark in ("\n", ". ", "。", " "):
        if (at := text.rfind(mark, position - OVERLAP, position)) >= 0:
            return at + len(mark)
    return position


def key_of(text: str | int | None) -> int:
    """Returns a digest that fits a column of the index. 0 stands for none."""
    if text is None or isinstance(text, int):
        return text or 0
    digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1 | 1 << 62  # above every `seq`
