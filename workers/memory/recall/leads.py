"""Asks the index which pages may answer a query. It only narrows the field: ranking reads the texts."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple

import tantivy

from boxmaker.bxcore.words import QueryWord
from boxmaker.workers.memory.recall import index
from boxmaker.workers.memory.recall.index import DAY, Row, Snapshot, among, any_of, during, having
from boxmaker.workers.memory.recall.interface import Query, Ref
from boxmaker.workers.memory.recall.passages import key_of
from boxmaker.workers.memory.recall.question import Question

if TYPE_CHECKING:
    from boxmaker.workers.memory.recall.vectors import Nearness

BY_WORDS, BY_MEANING = 40, 30
UNASKED = 60  # by words, for an automatic look-up, which weighs whole sessions
FAVOURED = 10  # more of each kind that ranking favours, if the best matches leave no room for them
WITH_CONTEXT = 10  # of the best matches, whose neighbouring turns are read too; half as many by meaning
MOST_NEAREST = 2000
LAG_DAYS = 14  # people tell of a day for a while after it

Sought = dict[QueryWord, float]  # each word with its stress


class Lead(NamedTuple):
    ref: Ref
    page: int
    wants_context: bool


class Finder:
    """Searches that see only what a query may be shown, so that nothing else can crowd out a hit."""

    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot = snapshot
        self._query = query
        least = UNASKED if query.automatic else BY_WORDS
        self._count = max(least, query.limit + 2 * FAVOURED) + min(len(query.known), BY_WORDS)
        self._required: list[tantivy.Query] = []
        barred = ["untrusted" if query.is_guarded else "owner"]
        if query.automatic:
            barred.append("dropped")
            if snapshot.frequency("tags", "in a project"):
                self._required.append(among("project", {0, *map(key_of, query.projects)}))
        # A filter costs tantivy its fastest path, so one that would bar nothing is left out.
        self._barred = [having("tags", tag) for tag in barred if snapshot.frequency("tags", tag)]
        if query.spared:
            notes = index.combined(having("tags", "noted"), [among("session", map(key_of, query.spared))], [])
            self._barred = [index.combined(bar, [], [notes]) for bar in self._barred]
        session = key_of(query.session)
        has_own = query.automatic and snapshot.frequency("session", session)
        self._own = [having("session", session)] if has_own else []
        if query.since or query.until:
            until = index.milliseconds(query.until) if query.until else None
            self._required.append(during(index.milliseconds(query.since or ""), until))
        if query.only_kind:
            self._required.append(having("tags", query.only_kind))
        if query.only_projects is not None:
            self._required.append(among("project", map(key_of, query.only_projects)))
        if query.only_session is not None:
            self._required.append(having("session", key_of(query.only_session)))

    def leads(self, question: Question, sought: Sought, meaning: "Nearness | None") -> list[Lead]:
        best = self._varied(_matching(sought, "terms", "asked"), self._count)
        near = self._by_meaning(meaning) if meaning else []
        rows = [*near, *self._favoured(question, sought, best)]
        if question.wants_period:
            rows += self._varied(any_of(starmap(during, question.periods)), self._count, newest=True)
        central = {row.key for row in best[:WITH_CONTEXT] + near[: WITH_CONTEXT // 2]}
        distinct = {(row.key, row.page): row for row in best + rows}.values()
        return [Lead(self._snapshot.ref(row), row.page, row.key in central) for row in distinct]

    def giving_up(self, terms: set[str]) -> list[Ref]:
        """Finds the newest texts which say that one of these is over."""
        tags = [tag for tag in map(index.ending, terms) if self._snapshot.frequency("tags", tag)]
        if not tags:
            return []
        query = index.combined(any_of(having("tags", tag) for tag in tags), self._required, self._barred)
        return list(map(self._snapshot.ref, self._snapshot.rows(query, FAVOURED, newest=True)))

    def _favoured(self, question: Question, sought: Sought, best: list[Row]) -> Iterable[Row]:
        is_full = len(best) >= self._count
        if not (is_full or self._own):
            return
        # Also of the asker's own session, where the owner may have corrected what would be injected.
        cued = index.combined(_matching(sought, "cued"), self._required, self._barred)
        yield from self._snapshot.rows(cued, FAVOURED)
        if not is_full:
            return
        any_word = _matching(sought, "terms")
        if self._query.automatic:  # turns must not crowd out a note, which is judged by itself
            yield from self._varied(any_word, FAVOURED, having("tags", "noted"))
        if question.periods:
            days = (during(start, end + LAG_DAYS * DAY) for start, end in question.periods)
            yield from self._varied(any_word, 2 * FAVOURED, any_of(days))
        if self._query.projects and not self._query.automatic:
            yield from self._varied(any_word, FAVOURED, among("project", map(key_of, self._query.projects)))
        if math.isclose(best[self._query.limit - 1].score, best[self._count - 1].score, rel_tol=1e-5):
            # tantivy broke the tie at the end of the list in favour of the oldest.
            tied = index.combined(any_word, self._required, self._barred + self._own)
            yield from self._snapshot.rows(tied, self._query.limit, favour_late=True)

    def _by_meaning(self, meaning: "Nearness") -> list[Row]:
        """Finds the pages of the nearest passages. If filters leave little of those, more are tried."""
        rows: dict[tuple[int, int], Row] = {}
        for count in (BY_MEANING // 2, 2 * BY_MEANING, 10 * BY_MEANING, MOST_NEAREST):
            nearest = meaning.nearest(count)
            for row in self._varied(among("digest", nearest), 2 * BY_MEANING, newest=True):
                rows.setdefault((row.key, row.page), row)
            if len(nearest) < count or len(rows) >= BY_MEANING:
                break
        return list(rows.values())

    def _varied(
        self, scored: tantivy.Query, count: int, *required: tantivy.Query, newest: bool = False
    ) -> list[Row]:
        """Returns the best `count` rows, and more from behind any text whose copies or pages crowd them."""
        rows: list[Row] = []
        excluded = self._barred + self._own
        for _ in range(3):
            query = index.combined(scored, [*self._required, *required], excluded)
            rows += (more := self._snapshot.rows(query, count, newest=newest))
            crowding = [copy for copy, times in Counter(row.copy for row in more).items() if times > 1]
            if len(more) < count or len({row.copy for row in rows}) >= count // 2:
                break
            excluded = [*excluded, among("copy", crowding)]
        return rows


def _matching(sought: Sought, *fields: str) -> tantivy.Query:
    return any_of(
        having(field, form) if stress == 1 else tantivy.Query.boost_query(having(field, form), stress)
        for word, stress in sought.items()
        for form in word.forms
        for field in fields
    )
