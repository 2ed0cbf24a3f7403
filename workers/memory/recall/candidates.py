"""Reads the texts that may answer a query from the store, with what each holds of the query."""

import heapq
import math
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from boxmaker.bxcore import languages, words
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.bxcore.words import QueryWord
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.recall import passages, spelling
from boxmaker.workers.memory.recall.index import Snapshot, milliseconds
from boxmaker.workers.memory.recall.interface import Document, Query, Ref
from boxmaker.workers.memory.recall.leads import Closeness, Finder, Lead, Meaning
from boxmaker.workers.memory.recall.passages import Page, Sides, key_of
from boxmaker.workers.memory.recall.question import EMPHASIS, Question
from boxmaker.workers.memory.recall.scanning import Side, WordScanner, Worth

MOST_WORDS = 32  # of a query; the weightiest
LONGEST_QUESTION = 12  # words of a query that seeks one fact; a longer one describes a task
MOST_TYPED = 5  # words of a query in which slips are looked for; a longer one does without the word
SMALLEST_SAMPLE = 200  # pages; a smaller store says little of how rare a word is


class Candidate(Struct, eq=False):
    """This is one page of a text."""

    document: Document
    sides: Sides  # all that the asker may see of the text
    untrusted: bool
    page: Page
    asked: Side
    reply: Side
    held: int
    length: int  # in characters
    time: int  # in milliseconds
    order: tuple[int, int]  # greater if it is newer, even within one millisecond
    is_instruction: bool  # a standing one, that shares a word with the query
    closeness: Closeness | None = None

    @property
    def telling_sides(self) -> Sides:
        """Narrows a long text that matches by its meaning alone to the nearest passage."""
        if self.held or not self.closeness or self.length <= passages.PASSAGE:
            return self.sides
        asked, reply = self.page.passages()
        side = "asked" if self.closeness.place < len(asked) else "reply"
        return self.sides._replace(**{side: [*asked, *reply][self.closeness.place]})


Scored = tuple[float, Candidate]


class Unindexed(NamedTuple):
    """This is a page that the index has yet to take in."""

    document: Document
    page: int
    terms: set[str]
    language: str


class History(NamedTuple):
    """Describes the earlier sessions that an automatic look-up may draw on. They go by `key_of` their ids."""

    size: int
    holding: dict[QueryWord, int]  # how many of them hold a word
    ages: dict[int, int]  # of the latest: how many came after each


class Pool:
    """Runs one search. `find` and `fill` block; between them the engine reads the leads' texts."""

    def __init__(self, query: Query, max_class: Class, meaning: Meaning | None = None) -> None:
        self.query = query
        self.meaning = meaning
        self._max_class = max_class
        self.candidates: list[Candidate] = []
        self.session_lengths: dict[str | None, int] = {}  # in turns, for an automatic look-up

    def find(self, snapshot: Snapshot, fresh: list[Document]) -> list[Lead]:
        """Finds the leads. `fresh` are the texts that the index has yet to take in."""
        unindexed = [page for document in fresh for page in self._unindexed(document)]
        spoken = {*snapshot.languages, *(page.language for page in unindexed)}
        self.question = question = Question.read(self.query.text, date.today(), spoken, self.query.automatic)
        self.size = snapshot.size + len(unindexed)

        def frequency(word: QueryWord) -> int:
            return max(
                snapshot.frequency("terms", form) + sum(form in page.terms for page in unindexed)
                for form in word.forms
            )

        self.frequencies = {word: frequency(word) for word in question.words}
        near = self._near_words(snapshot, unindexed)
        self.frequencies |= {word: frequency(word) for word in near}
        stress = question.stress | dict.fromkeys(near, EMPHASIS["near"])
        weights = {
            word: idf(count, self.size) * stress[word] for word, count in self.frequencies.items() if count
        }
        self.words = heapq.nlargest(MOST_WORDS, weights, weights.__getitem__)  # that are looked for
        self.seeks_a_fact = len(question.words) <= LONGEST_QUESTION
        self.scanner = WordScanner({word: weights[word] for word in self.words})
        self.bits, self.worth = self.scanner.bits, self.scanner.worth
        self.near, self.subject = self.bits_of(near), self.bits_of(question.subject)
        self.telling = self.bits_of([word for word in self.words if word.role == "telling"] or self.words)
        finder = Finder(snapshot, self.query)
        if self.query.automatic:
            self.history = self._history(finder, unindexed)
        return finder.leads(question, {word: stress[word] for word in self.words}, self.meaning) + [
            Lead(page.document.ref, page.page, wants_context=True)
            for page in unindexed
            if question.wants_period or not page.terms.isdisjoint(self.bits)
        ]

    def fill(self, leads: list[Lead], documents: dict[Ref, Document | None]) -> None:
        """Takes in the leads and their neighbours. The store has the last word on labels."""
        wanted: dict[Ref, set[int]] = {}
        for lead in leads:
            wanted.setdefault(lead.ref, set()).add(lead.page)
        for ref, document in documents.items():
            if document and (shown := self.reading(document)):
                pages = passages.pages(shown[0])
                self.candidates += (
                    self._candidate(document, *shown, pages[page])
                    for page in wanted.get(ref, (0,))
                    if page < len(pages)
                )
        if not (self.meaning or self.question.wants_period):
            self.candidates = [candidate for candidate in self.candidates if candidate.held]
        if self.meaning:
            cut = (candidate.page.passages() for candidate in self.candidates)
            digests = [(list(map(key_of, asked)), list(map(key_of, reply))) for asked, reply in cut]
            for candidate, closeness in zip(self.candidates, self.meaning.closeness(digests), strict=True):
                candidate.closeness = closeness

    @cached_property
    def steady_worth(self) -> Worth:
        """Weighs the words as a store of some size would, so that shares of a query mean the same in any."""
        size = max(self.size, SMALLEST_SAMPLE)
        return Worth(idf(self.frequencies[word], size) * EMPHASIS.get(word.role, 1) for word in self.words)

    def bits_of(self, some: list[QueryWord]) -> int:
        return sum(1 << place for place, word in enumerate(self.words) if word in some)

    def reading(self, document: Document, is_guarded: bool = False) -> tuple[Sides, bool] | None:
        """Returns what the asker may see of a text, and whether that is untrusted."""
        is_guarded = is_guarded or self.query.is_guarded
        if document.kind == "noted" and document.session in self.query.spared:
            is_guarded = bool(sanitizer.flag(document.text))
        readings = passages.readings(document, self._max_class) if self.query.admits(document) else {}
        sides = readings.get("trusted") or readings.get("owner" if is_guarded else "untrusted")
        return sides and (sides, "untrusted" in readings and not is_guarded)

    def _near_words(self, snapshot: Snapshot, unindexed: list[Unindexed]) -> list[QueryWord]:
        """Finds what may be meant by a word that no text holds, or by the only word of a query."""
        typed, found = self.question.words, []
        if not (self.query.automatic or self.query.is_note or len(typed) > MOST_TYPED):
            for word in typed:
                if word.role == "telling" and (len(typed) == 1 or not self.frequencies[word]):
                    term = word.forms[0]
                    fresh = (other for page in unindexed for other in page.terms if other[0] == term[0])
                    found += spelling.meant(term, {*snapshot.terms_from(term[0]), *fresh})
        known = {form for word in typed for form in word.forms}
        return [QueryWord((term,), "near") for term in dict.fromkeys(found) if term not in known]

    def _history(self, finder: Finder, unindexed: list[Unindexed]) -> History:
        turns = (page for page in unindexed if page.document.kind == "turn")
        fresh = [
            (key_of(turn.session), turn, terms) for turn, _, terms, _ in turns if not self.query.is_own(turn)
        ]
        holding = {word: 0 for word, count in self.frequencies.items() if not count}
        for word in self.words:
            holding[word] = finder.count_sessions(
                word, {key for key, _, terms in fresh if word.forms[0] in terms}
            )
        latest = sorted([*finder.latest_turns(), *((milliseconds(turn.time), key) for key, turn, _ in fresh)])
        ages = {key: age for age, key in enumerate(dict.fromkeys(key for _, key in reversed(latest)))}
        return History(finder.count_sessions(None, {key for key, _, _ in fresh}), holding, ages)

    def _unindexed(self, document: Document) -> Iterator[Unindexed]:
        if shown := self.reading(document):
            for number, page in enumerate(passages.pages(shown[0])):
                written = f"{page.asked} {page.reply}".split()
                language = languages.of_text(written)
                yield Unindexed(document, number, set(words.spelt_out(written, language).split()), language)

    def _candidate(self, document: Document, sides: Sides, untrusted: bool, page: Page) -> Candidate:
        asked, reply = map(self.scanner.side, page)
        time = milliseconds(document.time)
        order = time, document.ref if isinstance(document.ref, int) else document.record
        held, length = asked.held | reply.held, len(page.asked) + len(page.reply)
        instructs = bool(asked.held) and document.instructs
        return Candidate(document, sides, untrusted, page, asked, reply, held, length, time, order, instructs)


def idf(frequency: int, size: int) -> float:
    return math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))
