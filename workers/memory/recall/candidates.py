"""Gathers from the index the passages that may answer a query, and what ranking must know of each."""

import math
from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Protocol

import tantivy
from msgspec import Struct

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import dates, index, names
from boxmaker.workers.memory.recall.index import DAY, Row, Snapshot, among, any_of, between, having
from boxmaker.workers.memory.recall.interface import Query
from boxmaker.workers.memory.recall.passages import key_of

CANDIDATES = 100  # from each way of searching
WITH_CONTEXT = 30  # of each way's best, whose neighbouring turns are looked at too
REACH = 2  # turns on either side
MOST_TERMS = 24  # the rarest; a float's 24 bits carry which of them a passage holds
MOST_ROWS = 2000
LAG_DAYS = 14  # people tell of a day for a while after it


class Meaning(Protocol):
    """A query's nearness to the stored vectors, which are named by their passage's digest."""

    spread: float  # of the similarity of unrelated texts

    def nearest(self, count: int) -> Mapping[int, float]: ...

    def knows(self, digest: int) -> bool: ...

    def surprises(self, digests: list[int]) -> list[float]:
        """How many standard deviations nearer each is than an unrelated text would be."""


class Question(Struct, frozen=True):
    """A query, read."""

    terms: list[str]
    topic: frozenset[str]  # the terms that say what it is about
    periods: list[tuple[int, int]]  # from and until, in milliseconds
    asks_when: bool
    asks_for_a_name: bool
    is_only_a_date: bool

    @classmethod
    def read(cls, text: str, today: date) -> "Question":
        terms = words.query_terms(text)
        periods, rest = dates.periods(text, today)
        spans = [(_midnight(first), _midnight(last + timedelta(1))) for first, last in periods]
        is_only_a_date = bool(periods) and words.FILLER_TERMS.issuperset(words.terms(rest))
        topic = frozenset(terms) - words.FILLER_TERMS
        return cls(terms, topic, spans, dates.asks_when(text), names.asks_for_one(text), is_only_a_date)


def _midnight(day: date) -> int:
    return int(datetime.combine(day, time()).timestamp()) * 1000


class Candidate(Struct, gc=False):
    row: Row
    held: int  # bit n is set if it holds the term n of `Candidates.terms`
    bm25: float | None  # None if word search did not rank it
    similarity: float | None = None  # None unless it is among the nearest
    surprise: float = 0.0
    is_embedded: bool = False


class Candidates(Struct):
    found: list[Candidate]
    terms: list[str]  # those looked for, the rarest last
    frequencies: dict[str, int]  # of every term of the query
    size: int  # of the index
    spread: float | None  # None without a model


def gather(snapshot: Snapshot, question: Question, query: Query, meaning: Meaning | None) -> Candidates:
    frequencies = {term: snapshot.frequency("terms", term) for term in question.terms}
    terms = sorted(filter(frequencies.get, frequencies), key=lambda term: -frequencies[term])[-MOST_TERMS:]
    search = _Search(snapshot, query)
    ranked = search.by_words(terms, question)
    near, similarity = search.by_meaning(meaning) if meaning else ([], {})
    listed = search.by_date(question) if question.is_only_a_date and not query.automatic else []

    places = {place(row) for rows in (*ranked, near, listed) for row in rows}
    for row in (row for rows in (*ranked, near) for row in rows[:WITH_CONTEXT] if row.number):
        places.update(range(place(row) - min(REACH, row.number - 1), place(row) + REACH + 1))
    bm25 = {(row.key, row.start): row.score for rows in reversed(ranked) for row in rows}
    found = [
        Candidate(row, int(row.score), bm25.get((row.key, row.start))) for row in search.at(places, terms)
    ]
    if meaning:
        surprises = dict(zip(similarity, meaning.surprises(list(similarity)), strict=True))
        for candidate in found:
            digest = candidate.row.digest
            candidate.is_embedded = meaning.knows(digest)
            if digest in similarity:
                candidate.similarity, candidate.surprise = similarity[digest], surprises[digest]
    return Candidates(found, terms, frequencies, snapshot.size, meaning.spread if meaning else None)


def place(row: Row) -> int:
    return row.session + row.number if row.number else row.key


class _Search:
    """Searches that see only what a query may be shown: nothing else can crowd out a hit or lend context."""

    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot = snapshot
        self._query = query
        self._count = max(CANDIDATES, 2 * query.limit)
        self._required: list[tantivy.Query] = []
        barred: list[tuple[str, str | int]] = [("tags", "untrusted" if is_guarded(query) else "owner")]
        if query.automatic:
            barred += [("tags", "dropped"), ("session", key_of(query.session))]
            if snapshot.frequency("tags", "in a project"):
                self._required.append(among("project", {0, *own_projects(query)}))
        # A filter costs tantivy its fastest path, so one that would bar nothing is left out.
        self._excluded = [having(field, value) for field, value in barred if snapshot.frequency(field, value)]
        if query.since:
            self._required.append(between("time", index.milliseconds(query.since), None))
        if query.only_kind:
            self._required.append(having("tags", query.only_kind))
        if query.only_projects is not None:
            self._required.append(among("project", map(key_of, query.only_projects)))
        if query.only_session is not None:
            self._required.append(having("session", key_of(query.only_session)))

    def by_words(self, terms: list[str], question: Question) -> list[list[Row]]:
        """The best matches. If there are more, also the best among those that ranking will favour."""
        any_term = any_of(having("terms", term) for term in terms)
        lists = [self._varied(any_term, self._count)]
        if len(best := lists[0]) < self._count:
            return lists
        if question.periods:
            lists.append(self._varied(any_term, CANDIDATES // 2, _during(question.periods, LAG_DAYS)))
        if own := own_projects(self._query):
            lists.append(self._varied(any_term, CANDIDATES // 4, among("project", own)))
        cut = best[self._count - 1].score
        if math.isclose(best[self._query.limit - 1].score, cut, rel_tol=1e-5):
            # tantivy broke the tie at the end of the list in favour of the oldest.
            lists.append(self._snapshot.rows(self._narrowed(any_term), self._count, favour_late=True))
            for row in lists[-1]:
                row.score = cut
        return lists

    def by_meaning(self, meaning: Meaning) -> tuple[list[Row], dict[int, float]]:
        for count in (CANDIDATES, MOST_ROWS):  # filters may leave little of the first
            similarity = meaning.nearest(count)
            rows = self._varied(among("digest", similarity), 2 * count, newest=True)
            if len(similarity) < count or len(rows) >= CANDIDATES // 2:
                break
        rows = sorted(rows, key=lambda row: -similarity[row.digest])[:CANDIDATES]
        return rows, {row.digest: similarity[row.digest] for row in rows}

    def by_date(self, question: Question) -> list[Row]:
        exact = any_of(between("time", start, end - 1) for start, end in question.periods)
        return self._varied(exact, self._count, newest=True)

    def at(self, places: set[int], terms: list[str]) -> list[Row]:
        """The rows in these places. Each one's score is the set of the terms that it holds, as bits."""
        constant = tantivy.Query.const_score_query
        bits = [(tantivy.Occur.Should, constant(having("terms", t), 1 << n)) for n, t in enumerate(terms)]
        there = tantivy.Query.boolean_query(
            [(tantivy.Occur.Must, constant(among("place", places), 0)), *bits]
        )
        return self._snapshot.rows(self._narrowed(there), MOST_ROWS) if places else []

    def _varied(
        self, scored: tantivy.Query, count: int, *required: tantivy.Query, newest: bool = False
    ) -> list[Row]:
        """The best `count` rows, and as many again from behind any text that crowds them."""
        rows: list[Row] = []
        crowding: list[tantivy.Query] = []
        for _ in range(3):
            query = index.combined(scored, [*self._required, *required], self._excluded + crowding)
            rows += (more := self._snapshot.rows(query, count, newest=newest))
            if len(more) < count or len({row.copy for row in rows}) >= count // 2:
                break
            for field in ("digest", "key"):
                seen = Counter(getattr(row, field) for row in more)
                crowding += (having(field, value) for value, times in seen.items() if times > 1)
        return rows

    def _narrowed(self, scored: tantivy.Query) -> tantivy.Query:
        return index.combined(scored, self._required, self._excluded)


def own_projects(query: Query) -> frozenset[int]:
    return frozenset(map(key_of, {query.project, *query.projects} - {None}))


def is_guarded(query: Query) -> bool:
    return query.trusted_only or query.automatic


def _during(periods: list[tuple[int, int]], lag: int) -> tantivy.Query:
    return any_of(between("day", start // DAY, end // DAY + lag) for start, end in periods)
