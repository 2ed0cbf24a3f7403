"""Reads a query: its words, the periods that it names, and what kind of answer it wants."""

import re
from collections.abc import Collection
from datetime import date, datetime, time, timedelta

from msgspec import Struct

from boxmaker.bxcore import words
from boxmaker.bxcore.words import QueryWord
from boxmaker.workers.memory.recall import cues, dates

# In a question about a period the verb is no subject, whichever it is. Its place gives it away.
_VERB = re.compile(
    r"\b(?:we|i|you|claude|codex|gemini|agent|assistant)"
    r"(?:['’]\w+)?(?: (?:\w+ly|have|had|were|was|been|get|got|end up|ended up|manage to))* \w+"
    r"|\b(?:what|anything)(?:['’]s)?(?: (?:was|were|got|has|have|been))* (?:\w+(?:ed|ing|en)|went|broke)\b"
    r"|\b\w+ (?=me\b|us\b|what\b|everything\b)"
)
_OF_ANY_PERIOD = frozenset(
    words.terms(
        """
        accomplish activity afternoon change decide decision describe evening everything highlight list
        morning note outline overview progress recount report review rundown session stuff sum topic update
        """
    )
)
_ASKS = re.compile(r"\?|\b(?:what|recap|summar\w+|remind|review|overview|sum up|\w+ me)\b")


class Question(Struct, frozen=True):
    words: list[QueryWord]
    periods: list[tuple[int, int]]  # from and until, in milliseconds
    wants_period: bool  # it has no other subject, so all of that period is an answer
    is_about_the_past: bool  # it names periods, and all are over
    asks_when: bool
    asks_for_a_name: bool

    @classmethod
    def read(cls, text: str, today: date, languages: Collection[str], is_prompt: bool) -> "Question":
        periods, rest = dates.periods(text, today)
        return cls(
            words=words.query_words(text, languages),
            periods=[(_midnight(first), _midnight(last + timedelta(1))) for first, last in periods],
            # `That is all for today` asks for nothing.
            wants_period=bool(periods and not _has_subject(rest) and (not is_prompt or _ASKS.search(rest))),
            is_about_the_past=bool(periods) and all(last < today for _, last in periods),
            asks_when=dates.asks_when(text),
            asks_for_a_name=cues.asks_for_a_name(text),
        )

    @property
    def has_topic(self) -> bool:
        return any(word.role in ("everyday", "telling") for word in self.words)


def _has_subject(rest: str) -> bool:
    left = words.query_words(_VERB.sub(" ", rest.replace("|'s", "|").replace("|’s", "|")))
    return any(word.role == "telling" and word.forms[0] not in _OF_ANY_PERIOD for word in left)


def _midnight(day: date) -> int:
    return int(datetime.combine(day, time()).timestamp()) * 1000
