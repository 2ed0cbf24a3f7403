"""Reads a query: its words, the periods that it names, and what kind of answer it wants."""

import math
import re
from collections import Counter
from collections.abc import Collection
from datetime import date, datetime, time, timedelta

from msgspec import Struct

from boxmaker.bxcore import words
from boxmaker.bxcore.languages import ENGLISH
from boxmaker.bxcore.words import QueryWord
from boxmaker.workers.memory.recall import dates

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
_LOOKS_BACK = re.compile(r"(?i)\b(?:what|why|how|when|where|which)(?: \w+)? (?:did|was|were)\b|\bremind me\b")
# These name a chore or point at what is before the agent, and fit any piece of work.
_OF_ANY_WORK = frozenset(
    words.terms(
        """
        add address answer branch bug change check code comment commit correct current error explain feedback
        file fix following idea implement issue opinion plan pr problem proceed push question recent review
        run suggest test update
        """
    )
)

EMPHASIS = {"asking": 0.3, "filler": 0.5, "near": 0.5}  # of a word by its role; else 1
CHORE = 0.3  # the emphasis of such a word in a prompt
LEADING_WORDS = 10  # a prompt names its subject early: its first word counts double, and this one 1.5 times


class Question(Struct, frozen=True):
    words: list[QueryWord]
    stress: dict[QueryWord, float]  # how much each counts, its rarity apart
    subject: list[QueryWord]  # those that say what it is about
    periods: list[tuple[int, int]]  # from and until, in milliseconds
    wants_period: bool  # it has no other subject, so all of that period is an answer
    is_about_the_past: bool  # it names periods, and all are over
    asks_when: bool
    looks_back: bool  # it asks what was, so the best earlier session is wanted

    @classmethod
    def read(cls, text: str, today: date, languages: Collection[str], is_prompt: bool) -> "Question":
        periods, rest = dates.periods(text, today)
        found, counts = words.query_words(text, languages), Counter(words.terms(text))
        subject = [word for word in found if word.role == "telling" and _is_subject(word.forms[0])]
        stress = {}
        for place, word in enumerate(found):
            stress[word] = EMPHASIS.get(word.role, 1) * (1 + math.log(counts[word.forms[0]] or 1))
            if is_prompt or len(found) > 2 * LEADING_WORDS:
                stress[word] *= 1 + LEADING_WORDS / (LEADING_WORDS + place)
                stress[word] *= 1 if word in subject else CHORE
        return cls(
            words=found,
            stress=stress,
            subject=subject,
            periods=[(_midnight(first), _midnight(last + timedelta(1))) for first, last in periods],
            # `That is all for today` asks for nothing.
            wants_period=bool(periods and not _has_subject(rest) and (not is_prompt or _ASKS.search(rest))),
            is_about_the_past=bool(periods) and all(last < today for _, last in periods),
            asks_when=dates.asks_when(text),
            looks_back=bool(_LOOKS_BACK.search(text)),
        )


def subject_terms(text: str) -> set[str]:
    terms = set(words.spelt_out(text.split(), ENGLISH).split())
    return set(filter(_is_subject, terms - words.EVERYDAY_TERMS))


def _is_subject(term: str) -> bool:
    is_count = term.isascii() and len(term) <= (2 if term.isdigit() else 1)
    return not (is_count or term in _OF_ANY_WORK)


def _has_subject(rest: str) -> bool:
    left = words.query_words(_VERB.sub(" ", rest.replace("|'s", "|").replace("|’s", "|")))
    return any(word.role == "telling" and word.forms[0] not in _OF_ANY_PERIOD for word in left)


def _midnight(day: date) -> int:
    return int(datetime.combine(day, time()).timestamp()) * 1000
