"""The words of an answer: snippets, and the text that a model reads."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from boxmaker.bxcore import words
from boxmaker.bxcore.protocol.hits import heading, remarks
from boxmaker.bxcore.protocol.messages import Hit
from boxmaker.workers.memory.recall.interface import Found
from boxmaker.workers.memory.recall.passages import PASSAGE
from boxmaker.workers.memory.rules.quoting import quoted

ANSWER_BUDGET = 12_000  # characters of stored text in one answer, shared by its hits
SHORTEST_SNIPPET = 120
LONGEST_WORD = 30  # a cut moves this far at most to fall between words


class Shown(NamedTuple):
    hit: Hit  # with all of its text
    start: int  # of its best passage


def answer(shown: list[Shown], terms: frozenset[str], left_out: int, is_complete: bool) -> Found:
    width = max(SHORTEST_SNIPPET, min(PASSAGE, ANSWER_BUDGET // max(len(shown), 1)))
    hits, lines = [], []
    for place, (hit, start) in enumerate(shown, 1):
        text = snippet(hit.text, start, terms, width)
        hits.append(hit if len(hit.text) <= PASSAGE else replace(hit, text=text))
        lines.append(heading(place, hit))
        lines += (
            *quoted(text),
            *([f"(cut short; `read` {hit.ref} has all of it)"] if text != hit.text else []),
        )
    return Found(hits, "\n".join([*lines, *remarks(hits, is_complete, left_out)]), is_complete)


def snippet(text: str, start: int, terms: frozenset[str], width: int) -> str:
    """All of a short text. Of a long one, the best `width` characters near the passage at `start`."""
    if len(text) <= width:
        return text
    found = list(words.matches(text[start : start + PASSAGE], terms))
    begin = start
    if found:
        seen = Counter(term for _, _, held in found for term in held)

        def worth(first: int) -> float:
            reach = found[first][0] + width * 2 // 3
            held = {term for at, _, terms in found[first:] if at < reach for term in terms}
            return sum(1 / seen[term] for term in held)

        begin += found[max(range(len(found)), key=worth)][0] - width // 4
    begin = max(0, min(begin, len(text) - width))
    end = begin + width
    if begin:
        begin = text.find(" ", begin, begin + LONGEST_WORD) + 1 or begin
    if end < len(text) and (space := text.rfind(" ", end - LONGEST_WORD, end)) > 0:
        end = space
    return ("…" if begin else "") + text[begin:end] + ("…" if end < len(text) else "")
