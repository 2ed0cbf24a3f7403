"""Tells whether two texts say the same, judged by their stemmed words."""

from collections.abc import Iterable

from boxmaker.bxcore.text import comparable
from boxmaker.bxcore.words import query_terms, query_words

NEAR_COPY_SHARE = 0.7  # of the words of both
SOURCE_SHARE = 0.5  # of the source's words


def words(text: str) -> frozenset[str]:
    return frozenset(query_terms(text) or [comparable(text)])


def topic_words(text: str) -> frozenset[str]:
    """Gives the terms that say what a text is about, and that not any request would hold."""
    return frozenset(word.forms[0] for word in query_words(text) if word.role in ("telling", "everyday"))


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


def is_near_copy(text: str, others: Iterable[frozenset[str]]) -> bool:
    """Tells whether `text` adds no word to one of `others`, or shares most words with it."""
    own = words(text)
    return any(own <= other or overlap(own, other) >= NEAR_COPY_SHARE for other in others)


def draws_on(wording: frozenset[str], source: str) -> bool:
    original = words(source)
    return len(original & wording) >= SOURCE_SHARE * len(original)
