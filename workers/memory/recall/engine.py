"""Recall as the worker sees it."""

from collections.abc import Callable
from datetime import date
from typing import Any

import trio
from msgspec import Struct
from msgspec.structs import replace

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.log import runbook
from boxmaker.bxcore.messages import Class, Hit
from boxmaker.workers.memory.recall import passages, showing
from boxmaker.workers.memory.recall.candidates import Meaning, Question, gather, is_guarded
from boxmaker.workers.memory.recall.embedder import Embedder
from boxmaker.workers.memory.recall.index import UNTRUSTED, Broken, Snapshot
from boxmaker.workers.memory.recall.indexer import Indexer
from boxmaker.workers.memory.recall.ranking import rank
from boxmaker.workers.memory.searchable import Document, Found, Query, Ref, Source

SEARCH_THREADS = 2  # more would only take turns at the interpreter, and at the writer's expense


class Ranked(Struct):
    """What the index makes of a query. The store has the last word on each of its hits."""

    terms: frozenset[str]
    hits: list[tuple[Ref, float, int]]  # with its score, and the start of its best passage
    untrusted: list[Ref]  # what a `trusted_only` query would otherwise have been shown


class Recall:
    def __init__(self, home: Home, source: Source, max_class: Class) -> None:
        self._source = source
        self._max_class = max_class
        self._indexer = Indexer(home.index, source, max_class)
        self._embedder = Embedder(home, source, max_class, self._indexer)
        self._threads = trio.CapacityLimiter(SEARCH_THREADS)

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        await self._indexer.open()
        task_status.started()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._indexer.follow)
            nursery.start_soon(self._embedder.follow)

    async def search(self, query: Query) -> Found:
        ranked, is_complete = await self._ranked(query)
        # From here to the reply nothing waits, so the labels are those of this moment.
        width = showing.snippet_width(min(query.limit, len(ranked.hits)))
        hits: list[Hit] = []
        dropped: set[str] = set()
        left_out = set(ranked.untrusted)
        for ref, score, start in ranked.hits:
            if len(hits) == query.limit:
                break
            [document] = self._source.documents([ref])
            readings = passages.readings(document, self._max_class)
            text = readings.get("trusted") or readings.get("owner" if is_guarded(query) else "untrusted")
            if document and text and not (query.automatic and document.dropped):
                shown = showing.snippet(text, start, ranked.terms, width)
                hits.append(_hit(document, shown, score, document.untrusted and not is_guarded(query)))
                left_out.discard(ref)
                if document.dropped:
                    dropped.add(str(ref))
        return Found(hits, showing.answer(hits, dropped, len(left_out), is_complete))

    async def purge(self) -> None:
        """Leave nothing of a forgotten text under `index/`."""
        await self._indexer.rebuild()
        await self._embedder.settle()

    def status(self) -> dict[str, Any]:
        status = {
            "behind": max(self._indexer.behind, self._embedder.behind),
            "semantic": self._embedder.is_on,
        }
        problems = [problem for problem in (self._indexer.problem, self._embedder.problem) if problem]
        return status | ({"problem": "; ".join(problems)} if problems else {})

    def close(self) -> None:
        self._embedder.save()

    async def _ranked(self, query: Query) -> tuple[Ranked, bool]:
        measure = await self._embedder.meaning(query.text)
        for _ in range(2):  # a broken index is rebuilt in between
            snapshot, is_complete = await self._indexer.current(), self._indexer.is_built
            try:
                return await trio.to_thread.run_sync(
                    _rank, snapshot, query, measure, limiter=self._threads
                ), is_complete
            except Broken as error:
                await self._indexer.report(snapshot, error)
        raise Failure("storage", f"the index cannot be read; try again shortly{runbook('index-rebuilt')}")


def _rank(snapshot: Snapshot, query: Query, measure: Callable[[], Meaning] | None) -> Ranked:
    question = Question.read(query.text, date.today())
    meaning = measure() if measure and question.topic else None
    best = rank(gather(snapshot, question, query, meaning), question, query)
    untrusted = []
    if query.trusted_only and not query.automatic and snapshot.frequency("tags", "untrusted"):
        plain = replace(query, trusted_only=False)
        shown = rank(gather(snapshot, question, plain, meaning), question, plain)[: query.limit]
        untrusted = [snapshot.ref(row) for _, row in shown if row.marks & UNTRUSTED]
    spare = best[: 2 * query.limit]  # the store may have lost some since
    return Ranked(
        frozenset(question.terms), [(snapshot.ref(r), score, r.start) for score, r in spare], untrusted
    )


def _hit(document: Document, text: str, score: float, untrusted: bool) -> Hit:
    return Hit(
        kind=document.kind,
        session=document.session,
        record=document.record,
        time=document.time,
        text=text,
        class_=document.class_,
        untrusted=untrusted,
        score=score,
        id=document.ref if isinstance(document.ref, str) else None,
        project=document.project,
    )
