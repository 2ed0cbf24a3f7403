"""Words an answer: snippets, and the text that a model reads."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from boxmaker.bxcore import words
from boxmaker.bxcore.protocol.hits import heading, remarks
from boxmaker.bxcore.protocol.messages import Hit
from boxmaker.workers.memory.recall.candidates import Candidate, Pool
from boxmaker.workers.memory.recall.interface import Found
from boxmaker.workers.memory.recall.passages import PAGE, PASSAGE, Sides
from boxmaker.workers.memory.rules.quoting import quoted

ANSWER_BUDGET = 12_000  # characters in one answer, shared by its hits
AUTOMATIC_BUDGET = 1_900  # nobody asked for this one, and it comes with every prompt
SHORTEST_SNIPPET = 100
MARKS = 45  # characters that a cut adds to a hit
LONGEST_WORD = 30  # a cut moves this far at most to fall between words
CHANGED_WIDTH = 80


class Shown(NamedTuple):
    hit: Hit  # with all of its text
    candidate: Candidate | None  # None for a text that was added to the ranked ones


def answer(shown: list[Shown], pool: Pool, left_out: int, is_complete: bool) -> Found:
    budget = AUTOMATIC_BUDGET if pool.query.automatic else ANSWER_BUDGET
    budget -= sum(len(heading(1, hit)) for hit, _ in shown)
    hits: list[Hit] = []
    lines: list[str] = []
    widths = _shares([len(hit.text) for hit, _ in shown], budget)
    for place, ((hit, candidate), width) in enumerate(zip(shown, widths, strict=True), 1):
        is_cut = len(hit.text) > width
        text = _excerpt(hit.text, candidate, pool, width - MARKS) if is_cut else hit.text
        hits.append(replace(hit, text=text) if len(hit.text) > PASSAGE or pool.query.automatic else hit)
        lines += heading(place, hit), *quoted(text)
        if is_cut:
            lines.append(f"(cut short; `read` {hit.ref} has all of it)")
    return Found(hits, "\n".join([*lines, *remarks(hits, is_complete, left_out)]), is_complete)


def snippet(text: str, terms: frozenset[str], width: int, start: int = 0, length: int = PASSAGE) -> str:
    """Returns all of a short text. Of a long one, the best `width` characters around the part at `start`."""
    if len(text) <= width:
        return text
    begin = start
    if length > width and (found := list(words.matches(text[start : start + length], terms))):
        seen = Counter(term for _, _, held in found for term in held)

        def worth(first: int) -> float:
            reach = found[first][0] + width * 2 // 3
            held = {term for at, _, terms in found[first : first + 20] if at < reach for term in terms}
            return sum(1 / seen[term] for term in held)

        begin = max(start, begin + found[max(range(len(found)), key=worth)][0] - width // 4)
    elif start + length <= width:
        begin = 0
    begin = min(begin, len(text) - width)
    end = begin + width
    if begin and not text[begin - 1].isspace():
        begin = text.find(" ", begin, begin + LONGEST_WORD) + 1 or begin
    if end < len(text) and (space := text.rfind(" ", max(begin, end - LONGEST_WORD), end)) > 0:
        end = space
    return ("…" if begin else "") + text[begin:end].strip() + ("…" if end < len(text) else "")


def _shares(lengths: list[int], budget: int) -> list[int]:
    """Shares the room equally, but what a short text does not need goes to the longer ones."""
    widths = [0] * len(lengths)
    for done, place in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        widths[place] = min(PASSAGE, max(SHORTEST_SNIPPET + MARKS, budget // (len(lengths) - done)))
        budget -= min(widths[place], lengths[place])
    return widths


def _excerpt(whole: str, it: Candidate | None, pool: Pool, width: int) -> str:
    """Returns what was asked, the part of the reply that matches, and the files if one of them does."""
    if not it:
        return _part(whole, whole[:PASSAGE], pool, width)
    asked, reply, changed = it.sides
    changed = (
        _part(changed, changed[:PAGE], pool, CHANGED_WIDTH) if pool.best_sentence(changed[:PAGE]).held else ""
    )
    width -= len(changed)
    is_in_reply = pool.worth[it.reply.held] > pool.worth[it.asked.held]
    asked_width = min(len(asked), max(width // (3 if is_in_reply else 2), width - len(reply)))
    near = it.page
    if it.closeness and not it.held:
        passage = [*(sides := it.page.passages())[0], *sides[1]][it.closeness.place]
        near = near._replace(**{"asked" if it.closeness.place < len(sides[0]) else "reply": passage})
    reply_part = near.reply.removesuffix(f"\n{it.sides.changed}") if it.sides.changed else near.reply
    parts = _part(asked, near.asked, pool, asked_width), _part(reply, reply_part, pool, width - asked_width)
    return "\n".join(line for line in Sides(*parts, changed).whole.splitlines() if line.strip())


def _part(side: str, piece: str, pool: Pool, width: int) -> str:
    """Returns a snippet of `side` around the best sentence of a `piece` of it."""
    if len(side) <= width:
        return side
    sentence = pool.best_sentence(piece)
    start = max(side.find(piece), 0) + sentence.start
    return snippet(side, frozenset(pool.bits), width, start, len(sentence.text))
