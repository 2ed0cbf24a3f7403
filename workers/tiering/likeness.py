"""Tells whether two texts say the same, judged by their stemmed words."""

from collections.abc import Iterable

from boxmaker.bxcore.text import comparable
from boxmaker.bxcore.words import query_terms

NEAR_COPY_SHARE = 0.7  # of the words of both
SOURCE_SHARE = 0.5  # of the source's words


def words(text: str) -> frozenset[str]:
    return frozenset(query_terms(text) or [comparable(text)])


def is_near_copy(text: str, others: Iterable[frozenset[str]]) -> bool:
    """Tells whether `text` adds no word to one of `others`, or shares most words with it."""
    own = words(text)
    return any(own <= other or len(own & other) >= NEAR_COPY_SHARE * len(own | other) for other in others)


def draws_on(wording: frozenset[str], source: str) -> bool:
    original = words(source)
    return len(original & wording) >= SOURCE_SHARE * len(original)
