"""Cuts a note, or some turns, into the pages that `read` gives. Pure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from boxmaker.bxcore.protocol.hits import heading, remarks
from boxmaker.bxcore.protocol.messages import Hit
from boxmaker.workers.memory.rules.quoting import quoted

PAGE = 12_000  # characters
ROOM = PAGE - 300  # the rest is for the lines at a page's end
LONGEST_LINE = ROOM // 2


class Opened(NamedTuple):
    hit: Hit
    parts: dict[str, str]  # each text, by the line that goes before it, which may be empty


def paged(opened: Sequence[Opened], left_out: int) -> list[str]:
    pages: list[list[str]] = [[]]
    room = ROOM
    for line in _lines(opened):
        if len(line) >= room:
            pages.append([])
            room = ROOM
        pages[-1].append(line)
        room -= len(line) + 1
    ending = list(remarks([it.hit for it in opened], True, left_out))
    counted = len(pages) > 1
    return [
        "\n".join([*lines, *ending, *[f"(page {number} of {len(pages)})"] * counted])
        for number, lines in enumerate(pages, 1)
    ]


def _lines(opened: Sequence[Opened]) -> Iterator[str]:
    for place, (hit, parts) in enumerate(opened, 1):
        yield heading(place, hit)
        for lead, text in parts.items():
            yield from filter(None, [lead])
            for line in quoted(text):
                yield from _broken(line)


def _broken(line: str) -> Iterator[str]:
    start, mark = 0, ""
    while len(line) - start > LONGEST_LINE:
        end = line.rfind(" ", start + LONGEST_LINE // 2, start + LONGEST_LINE) + 1 or start + LONGEST_LINE
        yield mark + line[start:end]
        start, mark = end, "> "
    yield mark + line[start:]
