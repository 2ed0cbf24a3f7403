"""Finds a text's searchable terms. The index, the snippets and `bxctl recall` must agree on them.

A change here changes what is indexed: raise `VERSION` in the index too.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import cache
from typing import Literal, NamedTuple

from boxmaker.bxcore import languages
from boxmaker.bxcore.languages import ENGLISH

LONGEST_TERM = 64  # characters
REMEMBERED, LONGEST_REMEMBERED = 60_000, 60  # written words whose terms are kept at hand; characters

# Scripts that put no space between words, or whose words take endings. Kana, Han and Hangul count by
# characters and pairs. A letter of Thai, Lao, Burmese or Khmer says less, so those count by threes.
_KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc"
_SYLLABIC = f"{_KANA}\u3005\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003134f"
_ALPHABETIC = "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
_RUN = 3
# Vowel signs and accents, which `\w` leaves out.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c).startswith("M"))
_LETTER = f"(?:(?![{_SYLLABIC}{_ALPHABETIC}])[\\w{_MARKS}])"
_WORD = re.compile(f"([{_SYLLABIC}]+)|([{_ALPHABETIC}]+)|{_LETTER}+")
_WRITTEN_WORD = re.compile(f"([{_SYLLABIC}{_ALPHABETIC}])|{_LETTER}+(?:\\+\\+|#)?")
_ASCII_WORD = re.compile("[a-z0-9]+")
_UNSEEN = re.compile("[\u00ad\u200b-\u200d]|\x1b\\[[0-9;]*m")  # with a terminal's colours
_CONTRACTION = re.compile(r"\b[a-z]{2,6}n['’]t\b|(?<=\w)['’](?:s|m|d|re|ve|ll)\b", re.IGNORECASE)
_NAME = re.compile(r"\w+(?:(?:[-./\\]|::)\w+)*(?:\+\+|#)?")
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_SEPARATORS = re.compile(r"[\W_]+")
_PUNCTUATION = "!\"'()*,.:;<=>?[]`{|}"
# Particles; one kana, which is only a sound; and two hiragana, which are mostly grammar.
_PARTICLES = "的了是在我你他她们們吗嗎呢和就不这這那个個什么麼有哪里裡은는이가을를에의도다요니습합입까"
_GRAMMAR = re.compile(f"[{_KANA}]|[\u3041-\u3096]{{2}}|[{_PARTICLES}]{{1,2}}")

# The stemmer knows endings only. In each group, the first form stands for the others.
_IRREGULAR_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank drunk,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found,
    fly flew flown, foot feet, forget forgot forgotten, freeze froze frozen, get got gotten,
    give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    keep kept, know knew known, learn learnt, lend lent, lose lost, make made, man men, mean meant, meet met,
    mouse mice, pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent,
    shoot shot, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
    steal stole stolen, swim swam swum, take took taken, teach taught, tell told, think thought,
    throw threw thrown, tooth teeth, understand understood, wake woke woken, wear wore worn, win won,
    woman women, write wrote written
"""
# Two kinds of word that are searched for, but do not say what a query is about: those that only put the
# question, and those that any request may hold.
_ASKING_WORDS = """
    anything ask discuss know mention recall recap remember remind say something summarise summarize summary
    talk tell
"""
_FILLER_WORDS = """
    ahead chat continue conversation fine get give go good great happen hello help hey hi let like look make
    many much need next nice now ok okay one really right see show still sure take thank thing think try use
    want way well work yeah yes
"""

# These narrow a subject but are none: a text that shares only one of them is likely about something else.
_EVERYDAY_WORDS = """
    always another around away back bad best better big day different early else enough ever every few
    find first five four high hour keep kind last late least less little long lot low maybe minute month
    never new often old part people put same second several since small soon start three time today two type
    week whether within without year yesterday yet
"""


def _stems(text: str) -> list[str]:
    return [languages.stem(word, ENGLISH) for word in text.split()]


_BASE_FORMS = {form: forms[0] for forms in map(_stems, _IRREGULAR_FORMS.split(",")) for form in forms[1:]}
WEEKDAYS = _stems("monday tuesday wednesday thursday friday saturday sunday")
_BASE_FORMS |= {name: f"{name} day" for name in WEEKDAYS}  # so that `which day` finds them

STOP_TERMS = frozenset(_stems(" ".join(languages.ENGLISH_FUNCTION_WORDS)))
ASKING_TERMS = frozenset(_stems(_ASKING_WORDS))
FILLER_TERMS = STOP_TERMS.union(ASKING_TERMS, _stems(_FILLER_WORDS))
EVERYDAY_TERMS = FILLER_TERMS.union(_stems(_EVERYDAY_WORDS))

Role = Literal["function", "implied", "near", "asking", "filler", "everyday", "telling"]


class QueryWord(NamedTuple):
    forms: tuple[str, ...]  # its English term, and then its stems in other languages
    role: Role


class _Lexicon(dict[str, str]):
    """Caches the terms of each written word, with spaces between. Most words recur."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, written: str) -> str:
        if (bare := written.strip(_PUNCTUATION)) != written:
            found = self[bare]
        else:
            found = " ".join(form for word in _words(bare) for form in _forms(word, (self._language,)))
        if len(self) >= REMEMBERED:
            self.clear()
        if len(written) <= LONGEST_REMEMBERED:
            self[written] = found
        return found


_lexicon = cache(_Lexicon)


def spelt_out(written: list[str], language: str) -> str:
    """Returns the terms of a text that is split at its spaces, with spaces between."""
    return " ".join(map(_lexicon(language).__getitem__, written))


def terms(text: str) -> list[str]:
    """Returns every term of `text`: its words folded and stemmed, and each name both whole and in parts."""
    written = text.split()
    return spelt_out(written, languages.of_text(written)).split()


def term(word: str) -> str:
    return _lexicon(ENGLISH)[word].partition(" ")[0]


def forget() -> None:
    """Keep no word of any text at hand."""
    _lexicon.cache_clear()


def query_words(query: str, stored: Collection[str] = ()) -> list[QueryWord]:
    """Returns the words worth looking for, once each. Function words count only when there is nothing else.

    A few words may not tell their language, so they are also read in those that texts are `stored` in.
    """
    guess = languages.guess(query)
    spoken = () if guess == ENGLISH else (*filter(None, [guess]), *stored)
    found: dict[str, QueryWord] = {}
    for written in query.split():
        is_acronym = written.isupper() and not query.isupper()
        for word in _words(written):
            first, *others = _forms(word, spoken) or [""]
            if first := first.partition(" ")[0]:
                role = _role(word, first, () if is_acronym and len(word) > 1 else spoken)
                found.setdefault(first, QueryWord((first, *others), role))
    if not found.keys().isdisjoint(WEEKDAYS):
        # What names another day may be about the same.
        found.setdefault("day", QueryWord(("day",), "implied"))
    every = list(found.values())
    return [word for word in every if word.role != "function"] or every


def query_terms(query: str) -> list[str]:
    return [form for word in query_words(query) for form in word.forms]


def matches(text: str, wanted: frozenset[str]) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each written word that holds a wanted term."""
    lexicon = _lexicon(languages.of_text(text.split(maxsplit=languages.SAMPLE)))
    for word in _WRITTEN_WORD.finditer(text):
        start, end = word.span()
        near = (text[max(at, 0) : at + size] for size in (1, 2, _RUN) for at in range(end - size, end))
        if not wanted.isdisjoint(near if word[1] else lexicon[word[0]].split()):
            yield start, end


def _role(word: str, term: str, spoken: Collection[str]) -> Role:
    if term in STOP_TERMS or _GRAMMAR.fullmatch(word):
        return "function"
    if (spoken or not word.isascii()) and languages.is_function_word(word, spoken):
        return "function" if len(word) <= 3 else "asking"  # the lists also hold some longer, fuller words
    if len(word) == 2 and (word[0] in _PARTICLES) != (word[1] in _PARTICLES):
        return "filler"  # it reaches across the end of a word
    if term in FILLER_TERMS:
        return "asking" if term in ASKING_TERMS else "filler"
    return "everyday" if term in EVERYDAY_TERMS else "telling"


def _forms(word: str, spoken: Collection[str]) -> list[str]:
    """Returns a word's terms. The first is English, so that a name is the same in a text of any language."""
    if len(word) > LONGEST_TERM:
        return []
    term = languages.stem(word, ENGLISH)
    others = [languages.stem(word, language) for language in spoken if language != ENGLISH]
    return list(dict.fromkeys([_BASE_FORMS.get(term, term), *others]))


def _words(written: str) -> list[str]:
    """Returns the words of what stands between two spaces, in lower case."""
    if written.isascii() and _is_plain(written):
        return [written.lower()]
    if not (written.isascii() and written.isprintable()):
        written = unicodedata.normalize("NFKC", _UNSEEN.sub("", written))
    if "'" in written or "’" in written:
        written = _CONTRACTION.sub(lambda match: "not" if match[0][-1] in "tT" else "", written)
    names = (name for name in _NAME.findall(written) if name.isascii() and not _is_plain(name))
    text = " ".join([written, *(form for name in names for form in _other_forms(name))]).lower()
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return [word for match in _WORD.finditer(text.replace("_", " ")) for word in _unspaced(match)]


def _is_plain(word: str) -> bool:
    return word.isalpha() and word[1:].islower()


def _unspaced(match: re.Match[str]) -> list[str]:
    letters = match[0]
    if match[1]:
        return [*letters, *map(str.__add__, letters, letters[1:])]
    if match[2]:
        return [letters[at : at + _RUN] for at in range(max(len(letters) - _RUN, 0) + 1)]
    return [letters]


def _other_forms(name: str) -> Iterator[str]:
    """Adds the forms that its words would miss: `load_user` and `loadUser` get `loaduser`, `load`, `user`."""
    if name.endswith(("++", "#")):
        yield name.replace("++", "plusplus").replace("#", "sharp")
    segments = re.split(r"[./\\:]+", name)
    for whole in dict.fromkeys([name, re.split(r"[/\\]", name)[-1], *segments]):
        if len(words := _SEPARATORS.split(whole.strip("_+#"))) > 1:
            yield "".join(words)
    for word in _SEPARATORS.split(name):
        pieces = _PIECE.findall(word)
        is_hash = len(pieces) > 2 and len(word) < 3 * len(pieces) and not word.isalpha()
        if len(pieces) > 1 and not is_hash:  # a hash's scraps would match anything
            yield from (piece for piece in pieces if len(piece) > 1)
