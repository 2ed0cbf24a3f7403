"""Finds a text's language, its function words and its stemmer. The lists and stemmers are libraries'."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

import Stemmer  # type: ignore[import-not-found]
from stop_words import get_stop_words  # type: ignore[import-untyped]

ENGLISH = "english"
# These share an alphabet, so only their function words tell them apart. In a tie the earlier wins.
LATIN = (
    *("spanish", "german", "french", "portuguese", "italian", "dutch", "polish", "turkish", "indonesian"),
    *("vietnamese", "swedish", "danish", "norwegian", "finnish", "czech", "romanian", "hungarian", "catalan"),
)
_OTHERS = (
    *("russian", "ukrainian", "bulgarian", "greek", "arabic", "persian", "hebrew", "hindi", "gujarati"),
    *("chinese", "japanese", "korean"),
)
_BY_SCRIPT = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
LATIN_SHARE = 0.9  # of an English text's letters. Others too hold English names, as of files
SAMPLE = 60  # words at the start of a text, by which its language is told

# The library's English list holds words such as `test` and `computer`.
ENGLISH_FUNCTION_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being between both but by
    can could did do does doing done during each for from had has have having he her here hers herself him
    himself his how i if in into is it its itself just me might more most must my myself no nor not of off
    on once only or other our ours out over please she should so some such than that the their theirs them
    themselves then there these they this those through to too until up us very was we were what when where
    which while who whom whose why will with would you your yours yourself
    """.split()  # noqa: SIM905
)

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ı": "i"})
_LETTERS = re.compile(r"[^\W\d_]+")


def unaccented(word: str) -> str:
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def stem(word: str, language: str) -> str:
    """Stems a word in lower case. One in another alphabet is stemmed by that, whatever the `language`."""
    if not word.isascii() and (script := unicodedata.name(word[0], "").partition(" ")[0]) != "LATIN":
        language = _BY_SCRIPT.get(script, "")
    elif language == ENGLISH:
        word = unaccented(word)
    return unaccented(_stemmer(language)(word)) or word


def is_function_word(word: str, languages: Iterable[str]) -> bool:
    """Looks a word up in `languages`, and in any that has a script of its own. English is left out."""
    found = _function_words().get(unaccented(word), ())
    return any((language in _OTHERS and not word.isascii()) or language in languages for language in found)


def of_text(written: list[str]) -> str:
    """Names the language of a text that is split at its spaces: English, unless another shows."""
    sample = written[:SAMPLE]
    foreign = len(_latin_words().intersection(sample))
    if not foreign or len(ENGLISH_FUNCTION_WORDS.intersection(sample)) >= foreign + (foreign > 1):
        return ENGLISH
    return guess(" ".join(sample)) or ENGLISH


def guess(text: str) -> str | None:
    """Guesses a language by its function words. Returns None if they do not tell."""
    distinct = {word.lower() for word in _LETTERS.findall(text[: 10 * SAMPLE]) if not word.isupper()}
    english = len(distinct & ENGLISH_FUNCTION_WORDS)
    counts = Counter(
        language for word in distinct for language in _function_words().get(unaccented(word), ())
    )
    best = max(LATIN, key=counts.__getitem__)
    if counts[best] > english and counts[best] >= 1 + all(map(str.isascii, distinct)):
        return best
    return ENGLISH if english > counts[best] else None


def may_be_english(text: str) -> bool:
    letters = unaccented("".join(_LETTERS.findall(text)))
    return sum(map(str.isascii, letters)) >= LATIN_SHARE * len(letters) and guess(text) in (ENGLISH, None)


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    return Stemmer.Stemmer(language, 0).stemWord if language in Stemmer.algorithms() else str


@cache
def _function_words() -> dict[str, tuple[str, ...]]:
    """Maps each function word to its languages."""
    found: dict[str, tuple[str, ...]] = {}
    for language in (*LATIN, *_OTHERS):
        for word in {unaccented(word) for word in get_stop_words(language, cache=False) if " " not in word}:
            if len(word) > 1 or not word.isascii() or word in "aeiouyzw":  # some lists hold the alphabet
                found[word] = (*found.get(word, ()), language)
    return found


@cache
def _latin_words() -> frozenset[str]:
    """Lists the function words that only other languages have, as they may be written."""
    listed = {word for language in LATIN for word in get_stop_words(language, cache=False)}
    foreign = {word for word in listed if unaccented(word) in _function_words()} - ENGLISH_FUNCTION_WORDS
    return frozenset(form for word in foreign for form in (word, word.capitalize(), unaccented(word)))
