"""Recall as the worker sees it."""

from datetime import date
from functools import partial

import trio
from msgspec import Struct
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol.messages import Class, Hit
from boxmaker.bxcore.protocol.status import IndexStatus
from boxmaker.workers.memory.recall import passages, showing
from boxmaker.workers.memory.recall.candidates import Meaning, Question, gather, is_guarded
from boxmaker.workers.memory.recall.embedder import Embedder
from boxmaker.workers.memory.recall.index import UNTRUSTED, Broken, Snapshot
from boxmaker.workers.memory.recall.indexer import Indexer
from boxmaker.workers.memory.recall.interface import Document, Found, Query, Ref, Source
from boxmaker.workers.memory.recall.passages import Reading
from boxmaker.workers.memory.recall.ranking import rank

SEARCH_THREADS = 2  # more would only take turns at the interpreter, and at the writer's expense


class Ranked(Struct):
    """What the index makes of a query. The store has the last word on each of its hits."""

    terms: frozenset[str]
    hits: list[tuple[Ref, float, int]]  # with its score, and the start of its best passage
    untrusted: list[Ref]  # what a `trusted_only` query would otherwise have been shown


class RecallEngine:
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
        shown: list[showing.Shown] = []
        wanted: Reading = "owner" if is_guarded(query) else "untrusted"
        left_out = set(ranked.untrusted)
        for ref, score, start in ranked.hits:
            if len(shown) >= query.limit:
                break
            await trio.lowlevel.checkpoint()
            [document] = self._source.documents([ref])
            readings = passages.readings(document, self._max_class)
            reading: Reading = "trusted" if "trusted" in readings else wanted
            if not (document and reading in readings):
                continue
            left_out.discard(ref)
            if query.automatic and (document.dropped or document.outdated):
                continue
            if correction := self._correction(document):
                given = self._hit(correction, correction.text, score, untrusted=False)
                _add(shown, showing.Shown(given, 0), query)
            hit = self._hit(document, readings[reading], score, untrusted=reading == "untrusted")
            _add(shown, showing.Shown(hit, start), query)
        wording = partial(showing.answer, shown[: query.limit], ranked.terms, len(left_out), is_complete)
        return await trio.to_thread.run_sync(wording, limiter=self._threads)

    async def purge(self) -> None:
        """Leave nothing of a forgotten text under `index/`."""
        await self._indexer.rebuild()
        await self._embedder.settle()

    def status(self) -> IndexStatus:
        problem = "; ".join(filter(None, (self._indexer.problem, self._embedder.problem)))
        behind = max(self._indexer.behind, self._embedder.behind)
        return IndexStatus(behind, self._embedder.is_on, problem or None)

    def close(self) -> None:
        self._embedder.save()

    def _correction(self, document: Document) -> Document | None:
        """The turn in which the owner spoke against a disputed note."""
        [turn] = self._source.documents([document.correction]) if document.correction else [None]
        return turn if turn and turn.owner_spoke and passages.readings(turn, self._max_class) else None

    def _hit(self, document: Document, text: str, score: float, untrusted: bool) -> Hit:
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
            dropped=document.dropped,
            disputed=document.disputed,
            outdated=document.outdated,
            ref=self._source.short_form(document),
        )

    async def _ranked(self, query: Query) -> tuple[Ranked, bool]:
        meaning = await self._embedder.meaning(query.text, self._threads)
        for _ in range(2):  # a broken index is rebuilt in between
            snapshot = await self._indexer.current(but_for=query.session if query.automatic else None)
            is_complete = self._indexer.is_built
            try:
                ranked = await trio.to_thread.run_sync(_rank, snapshot, query, meaning, limiter=self._threads)
                return ranked, is_complete
            except Broken as error:
                await self._indexer.report(snapshot, error)
        raise Failure(Code.STORAGE, f"the index cannot be read; try again shortly{runbook('index-rebuilt')}")


def _rank(snapshot: Snapshot, query: Query, meaning: Meaning | None) -> Ranked:
    question = Question.read(query.text, date.today())
    best = rank(gather(snapshot, question, query, meaning), question, query)
    untrusted = []
    if query.trusted_only and not query.automatic and snapshot.frequency("tags", "untrusted"):
        plain = replace(query, trusted_only=False)
        shown = rank(gather(snapshot, question, plain, meaning), question, plain)[: query.limit]
        untrusted = [snapshot.ref(row) for _, row in shown if row.marks & UNTRUSTED]
    spare = best[: 2 * query.limit + len(query.known)]  # the store may have lost some since
    return Ranked(
        frozenset(question.terms), [(snapshot.ref(r), score, r.start) for score, r in spare], untrusted
    )


def _add(shown: list[showing.Shown], new: showing.Shown, query: Query) -> None:
    hit = new.hit
    is_known = (hit.id or f"{hit.session}#{hit.record}") in query.known or hit.ref in query.known
    if not is_known and all(hit.ref != other.hit.ref for other in shown):
        shown.append(new)
