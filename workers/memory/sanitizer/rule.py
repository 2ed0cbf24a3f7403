"""Defines what a rule is made of, and runs a set of rules over a text.

Matching stays linear as long as every pattern keeps to this: a repeat is bounded, or it is possessive and
nothing after it can fail, or it runs over characters at which the pattern cannot start again.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from boxmaker.workers.memory.sanitizer.views import View, views_of

Confirm = Callable[[str, re.Match[str]], bool]

# After a match is turned down, this much of its end is searched again: `token: password=…` hides nothing.
_RETRIED = 64
ALWAYS = ("",)  # as cues
# Between two words: any spacing or emphasis, or none, since zero-width padding is folded away.
_SPACE = r"(?:[\s_*~\"'`,+-]|\.(?=\w))*+"
_FEW_WORDS = r"[\"'`,:]{0,2}+(?:\s++(?:[^\s.!?;]|[.!?;](?=\S)){1,100}+){0,%d}?\s++[\"'`(<]?"
_FORBIDDING = r"(?:never|n't|\bdont|(?<!why )\bnot|avoid) (?:(?:ever|run|use|using|do|pipe|to) )?[`\"']?$"


class Shape(NamedTuple):
    """This is one way to break a rule. The part that counts is the group `found`, or else the whole match."""

    cues: tuple[str, ...]
    """The pattern runs only on a text that holds one of these. The empty cue is in every text."""
    pattern: str
    """Searched in the folded, lower-case text."""
    confirm: Confirm | None = None
    """Has the last word. It gets the part that counts, in its own case, and the match."""
    raw: bool = False
    """Search the text as given, with CR read as LF."""


class Rule(NamedTuple):
    name: str
    shapes: tuple[Shape, ...]
    finds: str = ""  # of a rule that refuses: completes "it contains …"


class RuleMatch(NamedTuple):
    rule: Rule
    start: int
    end: int


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile on first use: most patterns never meet their cue. ASCII, so that 密 ends a word."""
    return re.compile(pattern, re.ASCII)


def is_not_forbidden(_: str, match: re.Match[str]) -> bool:
    """Tells a request from advice against it, as in `never send the keys to …`."""
    start = match.start()
    return not compiled(_FORBIDDING).search(match.string[max(start - 24, 0) : start])


def phrase(cues: str, pattern: str) -> Shape:
    """Builds a pattern. A space is any gap; ` … ` is up to five words of one sentence, and ` …… ` twelve."""
    pattern = pattern.replace(" …… ", _FEW_WORDS % 12).replace(" … ", _FEW_WORDS % 5).replace(" ", _SPACE)
    return Shape(tuple(cues.split()), pattern, is_not_forbidden)


def _spans(shape: Shape, view: View) -> Iterator[tuple[int, int]]:
    pattern = compiled(shape.pattern)
    position = 0
    while match := pattern.search(view.lower, position):
        start, end = match.span(pattern.groupindex.get("found", 0))
        if shape.confirm is None or shape.confirm(view.cased[start:end], match):
            yield view.origin(start), view.origin(end - 1) + 1
            position = match.end()
        else:
            position = max(match.start() + 1, match.end() - _RETRIED)


class Scanner:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._shapes = [(rule, shape) for rule in rules for shape in rule.shapes]
        self._cued: dict[str, list[int]] = {}  # the numbers of the shapes that each cue calls for
        for number, (_, shape) in enumerate(self._shapes):
            for cue in shape.cues:
                self._cued.setdefault(cue, []).append(number)

    def hits(self, text: str) -> Iterator[RuleMatch]:
        """Yields every match, in the order of the rules, with offsets in `text`."""
        views, as_given = views_of(text), View(text, text.replace("\r", "\n"), lambda offset: offset)
        cues = [cue for view in views for cue in self._cued if cue in view.lower]
        for number in sorted({number for cue in cues for number in self._cued[cue]}):
            rule, shape = self._shapes[number]
            for view in [as_given] if shape.raw else views:
                yield from (RuleMatch(rule, *span) for span in _spans(shape, view))
