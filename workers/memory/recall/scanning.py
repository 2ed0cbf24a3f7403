"""Finds a query's words in a text. In a set of those words, bit n stands for word n."""

from collections.abc import Iterable
from itertools import compress

from msgspec import Struct

from boxmaker.bxcore import languages, words
from boxmaker.bxcore.words import QueryWord

CLOSE_BY = 5  # terms from one word to another that still stands together with it


class Side(Struct, gc=False):
    """Records what one side of a text holds."""

    counts: dict[int, int]  # of each word, by its bit
    held: int
    pairs: set[int]  # of words that stand together


class Worth(dict[int, float]):
    """Sums some values, by the set of their places as bits."""

    def __init__(self, values: Iterable[float]) -> None:
        super().__init__({0: 0.0} | {1 << place: value for place, value in enumerate(values)})

    def __missing__(self, bits: int) -> float:
        lowest = bits & -bits
        total = self[bits] = self[lowest] + self[bits ^ lowest]
        return total


class WordScanner:
    def __init__(self, weights: dict[QueryWord, float]) -> None:
        self.bits = {form: 1 << place for place, word in enumerate(weights) for form in word.forms}
        self.worth = Worth(weights.values())
        self._is_english = all(len(word.forms) == 1 for word in weights)

    def side(self, text: str) -> Side:
        written = text.split()
        language = languages.ENGLISH if self._is_english else languages.of_text(written)
        terms = words.spelt_out(written, language).split()
        counts: dict[int, int] = {}
        pairs = set()
        last_place = last_bit = 0
        for place in compress(range(len(terms)), map(self.bits.__contains__, terms)):
            bit = self.bits[terms[place]]
            counts[bit] = counts.get(bit, 0) + 1
            if last_bit and bit != last_bit and place - last_place <= CLOSE_BY:
                pairs.add(bit | last_bit)
            last_place, last_bit = place, bit
        return Side(counts, sum(counts), pairs)

    def match(self, text: str) -> float:
        """Says how much of the query a text holds."""
        return self.worth[self.side(text).held]
