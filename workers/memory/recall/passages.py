"""What is indexed of a note or a turn: its readings, each cut into passages of a size that ranks well."""

import hashlib
from typing import Literal

from boxmaker.bxcore.protocol.messages import CLASS_RANK, Class
from boxmaker.workers.memory.recall.interface import Document

PASSAGE = 1000  # characters
OVERLAP = 150  # so that a sentence on a boundary is whole in one passage

# An untrusted turn that the owner began is read twice: whole, and as the owner's words alone.
Reading = Literal["trusted", "untrusted", "owner"]


def readings(document: Document | None, max_class: Class) -> dict[Reading, str]:
    if document is None or CLASS_RANK[document.class_] > CLASS_RANK[max_class]:
        return {}
    changed = "changed: " + ", ".join(document.files) if document.files else ""
    whole = "\n".join(part for part in (document.text, document.reply, changed) if part)
    if not document.untrusted or (document.owner_spoke and whole == document.text):
        return {"trusted": whole}
    return {"untrusted": whole, "owner": document.text} if document.owner_spoke else {"untrusted": whole}


def spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each passage."""
    found, start = [], 0
    while len(text) - start > PASSAGE:
        end = _break_before(text, start + PASSAGE)
        found.append((start, end))
        start = _break_before(text, end - OVERLAP)
    return [*found, (start, len(text))] if text.strip() else []


def _break_before(text: str, position: int) -> int:
    for mark in ("\n", ". ", "。", " "):
        if (at := text.rfind(mark, position - OVERLAP, position)) >= 0:
            return at + len(mark)
    return position


def key_of(text: str | int | None) -> int:
    """A digest that fits a column of the index. 0 stands for none."""
    if text is None or isinstance(text, int):
        return text or 0
    digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1 | 1 << 62  # above every `seq`
