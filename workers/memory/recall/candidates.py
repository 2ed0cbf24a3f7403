"""The texts that may answer a query, read from the store, with what each holds of the query."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from msgspec import Struct

from boxmaker.bxcore import languages, words
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.bxcore.words import QueryWord
from boxmaker.workers.memory.recall import cues, passages
from boxmaker.workers.memory.recall.index import Snapshot, milliseconds
from boxmaker.workers.memory.recall.interface import Document, Query, Ref
from boxmaker.workers.memory.recall.leads import EMPHASIS, Closeness, Finder, Lead, Meaning
from boxmaker.workers.memory.recall.passages import Page, Sides, key_of
from boxmaker.workers.memory.recall.question import Question

MOST_WORDS = 32  # of a query; the rarest
CLOSE_BY = 4  # terms between two words of the query that still stand together

_SENTENCE = re.compile(r"(?:[^\n.!?。]++|[.!?](?![\s]))++[.!?。]?")


class Side(Struct, gc=False):
    """Sets of the query's words are bits: bit n stands for `Pool.words[n]`."""

    terms: list[str]
    counts: dict[int, int]  # of each word that it holds, by its bit
    held: int
    pairs: set[int]  # of words that stand together


class Candidate(Struct, eq=False):
    """One page of a text."""

    document: Document
    sides: Sides  # all that the asker may see of the text
    untrusted: bool
    page: Page
    asked: Side
    reply: Side
    held: int
    length: int  # in terms
    time: int  # in milliseconds
    is_instruction: bool
    closeness: Closeness | None = None

    @property
    def age_order(self) -> tuple[int, int]:
        return self.time, self.document.ref if isinstance(self.document.ref, int) else self.document.record


class Sentence(NamedTuple):
    start: int
    text: str
    held: int


class Pool:
    """One search. `find` and `fill` block; between them the engine reads the leads' texts from the store."""

    def __init__(self, query: Query, max_class: Class, meaning: Meaning | None = None) -> None:
        self.query = query
        self.meaning = meaning
        self._max_class = max_class
        self.question: Question
        self.size = 0  # of the index
        self.frequencies: dict[QueryWord, int] = {}  # of every word of the query
        self.words: list[QueryWord] = []  # those that are looked for
        self.bits: dict[str, int] = {}  # of each of their forms
        self.worth: dict[int, float]  # of a set of them, by their rarity
        self.candidates: list[Candidate] = []

    def find(self, snapshot: Snapshot, fresh: list[Document]) -> list[Lead]:
        """`fresh` are the texts that the index has yet to take in."""
        unindexed = [(document.ref, *page) for document in fresh for page in self._term_sets(document)]
        spoken = {*snapshot.languages, *(language for *_, language in unindexed)}
        self.question = question = Question.read(self.query.text, date.today(), spoken, self.query.automatic)
        self.size = snapshot.size + len(unindexed)
        self.frequencies = frequencies = {
            word: max(
                snapshot.frequency("terms", form) + sum(form in terms for _, _, terms, _ in unindexed)
                for form in word.forms
            )
            for word in question.words
        }
        rarest = set(sorted(filter(frequencies.get, frequencies), key=frequencies.__getitem__)[:MOST_WORDS])
        self.words = [word for word in question.words if word in rarest]
        self.bits = {form: 1 << place for place, word in enumerate(self.words) for form in word.forms}
        self.worth = Worth(
            idf(frequencies[word], self.size) * EMPHASIS.get(word.role, 1) for word in self.words
        )
        return Finder(snapshot, self.query).leads(question, self.words, self.meaning) + [
            Lead(ref, page, wants_context=True)
            for ref, page, terms, _ in unindexed
            if question.wants_period or not terms.isdisjoint(self.bits)
        ]

    def fill(self, leads: list[Lead], documents: dict[Ref, Document | None]) -> None:
        """`documents` are the leads and their neighbours. The store has the last word on labels."""
        wanted: dict[Ref, set[int]] = {}
        for lead in leads:
            wanted.setdefault(lead.ref, set()).add(lead.page)
        for ref, document in documents.items():
            if document and (shown := self._reading(document)):
                pages = passages.pages(shown[0])
                self.candidates += (
                    self._candidate(document, *shown, pages[page])
                    for page in wanted.get(ref, (0,))
                    if page < len(pages)
                )
        if self.meaning:
            cut = (candidate.page.passages() for candidate in self.candidates)
            digests = [(list(map(key_of, asked)), list(map(key_of, reply))) for asked, reply in cut]
            for candidate, closeness in zip(self.candidates, self.meaning.closeness(digests), strict=True):
                candidate.closeness = closeness

    def best_sentence(self, text: str) -> Sentence:
        """The first of those that hold most of the query."""
        language = languages.of_text(text.split(maxsplit=languages.SAMPLE))
        best, bits = Sentence(0, "", 0), self.bits
        for match in _SENTENCE.finditer(text):
            held = sum(
                {bits[term] for term in bits.keys() & words.spelt_out(match[0].split(), language).split()}
            )
            if self.worth[held] > self.worth[best.held]:
                best = Sentence(match.start(), match[0], held)
        return best

    def _reading(self, document: Document) -> tuple[Sides, bool] | None:
        """What the asker may see of a text, and whether that is untrusted."""
        query, readings = self.query, passages.readings(document, self._max_class)
        sides = readings.get("trusted") or readings.get("owner" if query.is_guarded else "untrusted")
        return (
            (sides, "untrusted" in readings and not query.is_guarded)
            if sides and query.admits(document)
            else None
        )

    def _term_sets(self, document: Document) -> Iterator[tuple[int, set[str], str]]:
        if shown := self._reading(document):
            for number, page in enumerate(passages.pages(shown[0])):
                written = f"{page.asked} {page.reply}".split()
                language = languages.of_text(written)
                yield number, set(words.spelt_out(written, language).split()), language

    def _candidate(self, document: Document, sides: Sides, untrusted: bool, page: Page) -> Candidate:
        written = page.asked.split(), page.reply.split()
        language = languages.of_text(written[0] + written[1][: languages.SAMPLE])
        asked, reply = (self._side(words.spelt_out(side, language).split()) for side in written)
        is_note = document.kind == "noted"
        return Candidate(
            document,
            sides,
            untrusted,
            page,
            asked,
            reply,
            held=asked.held | reply.held,
            length=len(asked.terms) + len(reply.terms),
            time=milliseconds(document.time),
            is_instruction=(is_note or document.owner_spoke) and cues.is_instruction(sides.asked, is_note),
        )

    def _side(self, terms: list[str]) -> Side:
        bits = self.bits
        counts: dict[int, int] = {}
        pairs = set()
        last_place = last_bit = 0
        for place in [place for place, term in enumerate(terms) if term in bits]:
            bit = bits[terms[place]]
            counts[bit] = counts.get(bit, 0) + 1
            if last_bit and bit != last_bit and place - last_place <= CLOSE_BY:
                pairs.add(bit | last_bit)
            last_place, last_bit = place, bit
        return Side(terms, counts, sum(counts), pairs)


class Worth(dict[int, float]):
    """The sum of some values, by the set of their places as bits."""

    def __init__(self, values: Iterable[float]) -> None:
        super().__init__({0: 0.0} | {1 << place: value for place, value in enumerate(values)})

    def __missing__(self, bits: int) -> float:
        lowest = bits & -bits
        total = self[bits] = self[lowest] + self[bits ^ lowest]
        return total


def idf(frequency: int, size: int) -> float:
    return math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))
