"""Finds a query's words in a text, without working out the terms of all its other words."""

import re
from typing import NamedTuple

from msgspec import Struct

from boxmaker.bxcore import languages, words
from boxmaker.bxcore.words import QueryWord

CLOSE_BY = 30  # characters between the starts of two words that still stand together

_BEYOND_ENGLISH = re.compile("[\xaa-\u1fff\u200b-\u200d\u2e80-\ufdff\uff00-\uffef\U00020000-\U0003ffff][^ ]*")
_WRITTEN = re.compile("[^ ]+")
_SENTENCE_END = re.compile(r"[\n。.!?](?:(?<=[\n。])|(?=\s))")

Places = list[tuple[int, set[int]]]  # where a written word starts, and the bit of each query word in it


class Side(Struct, gc=False):
    """Records what one side of a text holds. In a set of the query's words, bit n stands for word n."""

    counts: dict[int, int]  # of each word, by its bit
    held: int
    pairs: set[int]  # of words that stand together


class Sentence(NamedTuple):
    start: int
    text: str
    held: int


class WordScanner:
    def __init__(self, sought: list[QueryWord]) -> None:
        self.bits = {form: 1 << place for place, word in enumerate(sought) for form in word.forms}
        self._is_english = all(len(word.forms) == 1 for word in sought)
        self._starts = {start for form in self.bits if form.isascii() for start in words.starts_of(form)}
        self._known: dict[str, dict[str, set[int]]] = {}  # by language, then by written word
        self._found: dict[str, Places] = {}

    def side(self, text: str, is_thorough: bool = False) -> Side:
        counts: dict[int, int] = {}
        pairs = set()
        last_place = last_bit = 0
        for place, bits in self._find(text, is_thorough):
            for bit in bits:
                counts[bit] = counts.get(bit, 0) + 1
                if last_bit and bit != last_bit and place - last_place <= CLOSE_BY:
                    pairs.add(bit | last_bit)
                last_place, last_bit = place, bit
        return Side(counts, sum(counts), pairs)

    def sentences(self, text: str) -> list[Sentence]:
        """Returns those that hold a word of the query."""
        found: list[Sentence] = []
        ends = (match.end() for match in _SENTENCE_END.finditer(text))
        start = end = 0
        for place, bits in self._find(text):
            if place < end:
                found[-1] = Sentence(*found[-1][:2], found[-1].held | sum(bits))
                continue
            while end <= place:
                start, end = end, next(ends, len(text))
            sentence = text[start:end].lstrip()
            found.append(Sentence(end - len(sentence), sentence.rstrip(), sum(bits)))
        return found

    def _find(self, text: str, is_thorough: bool = False) -> Places:
        if text in self._found and not is_thorough:
            return self._found[text]
        language = (
            languages.ENGLISH
            if self._is_english
            else languages.of_text(text.split(maxsplit=languages.SAMPLE))
        )
        known, found = self._known.setdefault(language, {}), {}
        flat = text.replace("\n", " ").replace("。", " ") + " "
        for at in self._suspects(flat, is_thorough):
            begin = flat.rfind(" ", 0, at) + 1
            if (bits := known.get(written := flat[begin : flat.find(" ", at)])) is None:
                terms = words.spelt_out([written], language).split()
                bits = known[written] = {self.bits[term] for term in terms if term in self.bits}
            if bits:
                found[begin] = bits
        places = self._found[text] = sorted(found.items())
        return places

    def _suspects(self, flat: str, is_thorough: bool) -> list[int]:
        """Returns a place in each written word that is worth a look. A plain word starts like its stem."""
        if is_thorough:
            return [word.start() for word in _WRITTEN.finditer(flat)]
        places = [] if flat.isascii() else [word.start() for word in _BEYOND_ENGLISH.finditer(flat)]
        find = flat.replace("İ", "I").lower().find  # the one letter that grows in lower case
        for start in self._starts:
            at = find(start)
            while at >= 0:
                places.append(at)
                at = find(start, find(" ", at))
        return places
