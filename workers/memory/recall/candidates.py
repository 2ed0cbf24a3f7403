"""Reads the texts that may answer a query from the store, with what each holds of the query."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from typing import TYPE_CHECKING

from msgspec import Struct

from boxmaker.bxcore import languages, words
from boxmaker.bxcore.protocol.messages import Class
from boxmaker.bxcore.words import QueryWord
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.recall import cues, passages, spelling
from boxmaker.workers.memory.recall.index import Snapshot, milliseconds
from boxmaker.workers.memory.recall.interface import Document, Query, Ref
from boxmaker.workers.memory.recall.leads import Finder, Lead
from boxmaker.workers.memory.recall.passages import Page, Sides, key_of
from boxmaker.workers.memory.recall.question import EMPHASIS, Question
from boxmaker.workers.memory.recall.scanning import Side, WordScanner, Worth

if TYPE_CHECKING:
    from boxmaker.workers.memory.recall.vectors import Closeness, Nearness

MOST_WORDS = 32  # of a query; the weightiest
LONGEST_QUESTION = 16  # words of a query that seeks one fact; a longer one describes a task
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
    closeness: "Closeness | None" = None

    @property
    def surprise(self) -> float:
        return self.closeness.surprise if self.closeness else 0

    @property
    def counts(self) -> dict[int, int]:
        asked, reply = self.asked.counts, self.reply.counts
        return asked | {bit: count + asked.get(bit, 0) for bit, count in reply.items()}

    @property
    def telling_sides(self) -> Sides:
        """Narrows a long text that matches by its meaning alone to the nearest passage."""
        if self.held or not self.closeness or self.length <= passages.PASSAGE:
            return self.sides
        asked, reply = self.page.passages()
        side = "asked" if self.closeness.place < len(asked) else "reply"
        return self.sides._replace(**{side: [*asked, *reply][self.closeness.place]})


Scored = tuple[float, Candidate]


class Pool:
    """Runs one search. `find` and `fill` block; between them the engine reads the leads' texts."""

    def __init__(self, query: Query, max_class: Class, meaning: "Nearness | None" = None) -> None:
        self.query = query
        self.meaning = meaning
        self._max_class = max_class
        self.candidates: list[Candidate] = []
        self.endings: dict[Candidate, set[str]] = {}  # texts that give up a likely answer, with its terms
        # For an automatic look-up: the turns of each session, and the project's other sessions, latest first.
        self.session_lengths: dict[str | None, int] = {}
        self.latest: list[str] = []

    def find(self, snapshot: Snapshot, fresh: list[Document]) -> list[Lead]:
        """Finds the leads. `fresh` are the texts that the index has yet to take in."""
        texts = dict(self._pages(fresh))
        unindexed = {lead: set(words.terms(text)) for lead, text in texts.items()}
        fresh_terms = Counter(term for terms in unindexed.values() for term in terms)
        spoken = {*snapshot.languages, *(languages.of_text(text.split()) for text in texts.values())}
        self.question = question = Question.read(self.query.text, date.today(), spoken, self.query.automatic)
        self.size = snapshot.size + len(unindexed)

        def frequency(word: QueryWord) -> int:
            return max(snapshot.frequency("terms", form) + fresh_terms[form] for form in word.forms)

        self.frequencies = {word: frequency(word) for word in question.words}
        near = list(self._near_words(snapshot, fresh_terms))
        self.frequencies |= {word: frequency(word) for word in near}
        stress = question.stress | dict.fromkeys(near, EMPHASIS["near"])
        size = max(self.size, SMALLEST_SAMPLE)
        weights = {word: idf(count, size) * stress[word] for word, count in self.frequencies.items() if count}
        self.words = heapq.nlargest(MOST_WORDS, weights, weights.__getitem__)  # that are looked for
        steady = (idf(self.frequencies[word], size) * EMPHASIS.get(word.role, 1) for word in self.words)
        self.steady_worth = Worth(steady)  # the same wherever in a prompt a word stands
        self.seeks_a_fact = len(question.words) <= LONGEST_QUESTION
        self.scanner = WordScanner({word: weights[word] for word in self.words})
        self.bits, self.worth = self.scanner.bits, self.scanner.worth
        self.near, self.subject = self.bits_of(near), self.bits_of(question.subject)
        self.telling = self.bits_of([word for word in self.words if word.role == "telling"] or self.words)
        sought = {word: stress[word] for word in self.words}
        self._finder, self._fresh = Finder(snapshot, self.query), fresh
        return self._finder.leads(question, sought, self.meaning) + [
            lead for lead, terms in unindexed.items() if question.wants_period or terms & self.bits.keys()
        ]

    def fill(self, leads: list[Lead], documents: dict[Ref, Document]) -> None:
        """Takes in the leads and their neighbours. The store has the last word on labels."""
        wanted: dict[Ref, set[int]] = {}
        for lead in leads:
            wanted.setdefault(lead.ref, set()).add(lead.page)
        for ref, document in documents.items():
            if shown := self.reading(document):
                pages = passages.pages(shown[0])
                self.candidates += (
                    self._candidate(document, *shown, pages[page])
                    for page in wanted.get(ref, (0,))
                    if page < len(pages)
                )
        if not (self.meaning or self.question.wants_period):
            self.candidates = [candidate for candidate in self.candidates if candidate.held]

    def giving_up(self, terms: set[str]) -> list[Ref]:
        """Finds the texts which say that one of these is over. They may share no word with the query."""
        fresh = [document.ref for document in self._fresh if terms & cues.given_up(document.text)]
        return self._finder.giving_up(terms) + fresh

    def add_endings(self, documents: Iterable[Document]) -> None:
        taken = {candidate.document.ref: candidate for candidate in self.candidates}
        for document in documents:
            if shown := self.reading(document):
                opening = self._candidate(document, *shown, passages.pages(shown[0])[0])
                self.endings[taken.get(document.ref, opening)] = cues.given_up(document.text)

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

    def _near_words(self, snapshot: Snapshot, fresh_terms: Collection[str]) -> Iterator[QueryWord]:
        """Finds what may be meant by a word that no text holds, or by the only word of a query."""
        typed = self.question.words
        if self.query.automatic or self.query.is_note or len(typed) > MOST_TYPED:
            return
        known = {form for word in typed for form in word.forms}
        for word in typed:
            if word.role == "telling" and (len(typed) == 1 or not self.frequencies[word]):
                stored = {*snapshot.terms_from(word.forms[0][0]), *fresh_terms} - known
                yield from (QueryWord((term,), "near") for term in spelling.meant(word.forms[0], stored))

    def _pages(self, documents: list[Document]) -> Iterator[tuple[Lead, str]]:
        for document in documents:
            if shown := self.reading(document):
                for number, page in enumerate(passages.pages(shown[0])):
                    yield Lead(document.ref, number, wants_context=True), " ".join(page)

    def _candidate(self, document: Document, sides: Sides, untrusted: bool, page: Page) -> Candidate:
        asked, reply = map(self.scanner.side, page)
        time = milliseconds(document.time)
        order = time, document.ref if isinstance(document.ref, int) else document.record
        held, length = asked.held | reply.held, len(page.asked) + len(page.reply)
        instructs = bool(asked.held) and document.instructs
        text = Candidate(document, sides, untrusted, page, asked, reply, held, length, time, order, instructs)
        if self.meaning:
            text.closeness = self.meaning.closeness(*(list(map(key_of, side)) for side in page.passages()))
        return text


def idf(frequency: int, size: int) -> float:
    return math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))
