"""Reads the texts that may answer a query from the store, with what each holds of the query."""

import heapq
import math
from collections.abc import Iterable, Iterator
from datetime import date

from msgspec import Struct

from boxmaker.bxcore import languages, words
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.bxcore.words import QueryWord
from boxmaker.workers.memory.recall import cues, passages
from boxmaker.workers.memory.recall.index import Snapshot, milliseconds
from boxmaker.workers.memory.recall.interface import Document, Query, Ref
from boxmaker.workers.memory.recall.leads import EMPHASIS, Closeness, Finder, Lead, Meaning
from boxmaker.workers.memory.recall.passages import PAGE, Page, Sides, key_of
from boxmaker.workers.memory.recall.question import Question
from boxmaker.workers.memory.recall.scanning import Sentence, Side, WordScanner

MOST_WORDS = 32  # of a query; the rarest
FOLLOWED = 5  # of the best matches, for a later text that gives up what they name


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
    gives_up: set[str]  # the terms of what the user says is over
    closeness: Closeness | None = None


class Pool:
    """Runs one search. `find` and `fill` block; between them the engine reads the leads' texts."""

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
        self.sequels: list[Candidate] = []  # no hits, but they may update one

    def find(self, snapshot: Snapshot, fresh: list[Document]) -> list[Lead]:
        """Finds the leads. `fresh` are the texts that the index has yet to take in."""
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
        self._scanner = WordScanner(self.words)
        self.bits = self._scanner.bits
        self.worth = Worth(
            idf(frequencies[word], self.size) * EMPHASIS.get(word.role, 1) for word in self.words
        )
        self._finder, self._fresh = Finder(snapshot, self.query), fresh
        return self._finder.leads(question, self.words, self.meaning) + [
            Lead(ref, page, wants_context=True)
            for ref, page, terms, _ in unindexed
            if question.wants_period or not terms.isdisjoint(self.bits)
        ]

    def fill(self, leads: list[Lead], documents: dict[Ref, Document | None]) -> list[Ref]:
        """Takes in the leads and their neighbours. The store has the last word on labels.

        Returns the texts for `add_sequels`.
        """
        wanted: dict[Ref, set[int]] = {}
        for lead in leads:
            wanted.setdefault(lead.ref, set()).add(lead.page)
        with_words = {lead.ref for lead in leads if lead.has_words}
        for ref, document in documents.items():
            if document and (shown := self._reading(document)):
                pages = passages.pages(shown[0])
                self.candidates += (
                    self._candidate(document, *shown, pages[page], ref in with_words)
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
        return self._sequels_to_read()

    def add_sequels(self, documents: dict[Ref, Document | None]) -> None:
        for document in filter(None, documents.values()):
            if shown := self._reading(document):
                self.sequels.append(self._candidate(document, *shown, passages.pages(shown[0])[0], False))

    def _sequels_to_read(self) -> list[Ref]:
        """Finds updates that share no word with the query: `I sold the Civic` for `which car?`."""
        best = heapq.nlargest(FOLLOWED, self.candidates, key=lambda it: self.worth[it.asked.held])
        stated = (self.best_sentence(it.page.asked).text for it in best)
        terms = {term for text in stated if len(text) < cues.PLAIN for term in words.terms(text)}
        found = self._finder.giving_up(terms - self.bits.keys())
        found += (it.ref for it in self._fresh if not terms.isdisjoint(cues.given_up(it.text[:PAGE])))
        taken = {candidate.document.ref for candidate in self.candidates}
        return [ref for ref in found if ref not in taken]

    def bits_of(self, some: list[QueryWord]) -> int:
        return sum(1 << place for place, word in enumerate(self.words) if word in some)

    def best_sentence(self, text: str) -> Sentence:
        """Returns the first of those that hold most of the query."""
        sentences = self._scanner.sentences(text)
        return max(sentences, key=lambda sentence: self.worth[sentence.held], default=Sentence(0, "", 0))

    def _reading(self, document: Document) -> tuple[Sides, bool] | None:
        """Returns what the asker may see of a text, and whether that is untrusted."""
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

    def _candidate(
        self, document: Document, sides: Sides, untrusted: bool, page: Page, has_words: bool
    ) -> Candidate:
        asked, reply = map(self._scanner.side, page)
        if has_words and not (asked.held or reply.held):  # then it is a joined-up one
            asked, reply = (self._scanner.side(text, is_thorough=True) for text in page)
        is_note, time = document.kind == "noted", milliseconds(document.time)
        return Candidate(
            document,
            sides,
            untrusted,
            page,
            asked,
            reply,
            asked.held | reply.held,
            len(page.asked) + len(page.reply),
            time,
            (time, document.ref if isinstance(document.ref, int) else document.record),
            bool(asked.held)
            and (is_note or document.owner_spoke)
            and cues.is_instruction(sides.asked, is_note),
            cues.given_up(page.asked),
        )


class Worth(dict[int, float]):
    """Sums some values, by the set of their places as bits."""

    def __init__(self, values: Iterable[float]) -> None:
        super().__init__({0: 0.0} | {1 << place: value for place, value in enumerate(values)})

    def __missing__(self, bits: int) -> float:
        lowest = bits & -bits
        total = self[bits] = self[lowest] + self[bits ^ lowest]
        return total


def idf(frequency: int, size: int) -> float:
    return math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))
