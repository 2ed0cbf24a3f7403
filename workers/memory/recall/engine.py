"""Offers recall to the worker."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import trio
from msgspec.structs import replace

from boxmaker.bxcore import words
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.protocol.hits import remarks
from boxmaker.bxcore.protocol.messages import Class, Hit
from boxmaker.bxcore.protocol.status import IndexStatus
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.recall import passages, showing, work
from boxmaker.workers.memory.recall.candidates import Pool, Scored
from boxmaker.workers.memory.recall.documents import Documents
from boxmaker.workers.memory.recall.embedder import Embedder
from boxmaker.workers.memory.recall.index import Broken
from boxmaker.workers.memory.recall.indexer import Indexer
from boxmaker.workers.memory.recall.interface import Document, Found, Query, Ref
from boxmaker.workers.memory.recall.leads import Lead
from boxmaker.workers.memory.recall.passages import Sides
from boxmaker.workers.memory.recall.ranking import GOOD_SCORE, rank
from boxmaker.workers.memory.recall.work import Step

if TYPE_CHECKING:
    from boxmaker.workers.memory.recall.vectors import Nearness

T = TypeVar("T")

SEARCH_THREADS = 2  # more would only take turns at the interpreter, and at the writer's expense
READ_AT_ONCE = 64  # texts; a write waits for that many at most
LONG = 1500  # characters; such a text needs no context
LATEST = 200  # sessions that have an age; all others count as equally old
FOLLOWED = 3  # of the best hits, whose sessions are read on for amendments


class RecallEngine:
    def __init__(self, home: Home, source: Documents, max_class: Class) -> None:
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
        meaning = await self._embedder.meaning(query.text, self._threads)
        pool, is_complete = await self.gather(query, meaning)
        ranked = await self._in_thread(rank, pool)
        left_out = await self._left_out(query, meaning, ranked)
        shown = self._shown(ranked, query)
        near = {
            step.document.ref: await self._following(step.document, query, is_best=place < FOLLOWED)
            for place, step in enumerate(shown)
            if step.page and step.document.kind == "turn"
        }
        lines = await self._in_thread(lambda: list(showing.lines(work.pieces(shown, near, pool), pool)))
        hits = [step.hit for step in shown if step.hit]
        return Found(hits, "\n".join([*lines, *remarks(hits, is_complete, left_out)]), is_complete)

    async def gather(self, query: Query, meaning: "Nearness | None") -> tuple[Pool, bool]:
        """Returns the candidates for a query, and whether the index was complete."""
        for _ in range(2):  # a broken index is rebuilt in between
            snapshot, fresh = await self._indexer.current()
            pool, is_complete = Pool(query, self._max_class, meaning), self._indexer.is_built
            try:
                await self._fill(pool, await self._in_thread(pool.find, snapshot, fresh))
                return pool, is_complete
            except Broken as error:
                await self._indexer.report(snapshot, error)
        raise Failure(Code.STORAGE, f"the index cannot be read; try again shortly{runbook('index-rebuilt')}")

    async def purge(self) -> None:
        """Leave nothing of a forgotten text under `index/`."""
        try:
            await self._indexer.rebuild()
        finally:
            words.forget()  # only now: a batch that was under way has added to them
        await self._embedder.settle()

    def status(self) -> IndexStatus:
        problem = "; ".join(filter(None, (self._indexer.problem, self._embedder.problem)))
        behind = max(self._indexer.behind, self._embedder.behind)
        return IndexStatus(behind, self._embedder.is_on, problem or None)

    def close(self) -> None:
        self._embedder.save()

    async def _fill(self, pool: Pool, leads: list[Lead]) -> None:
        documents = await self._read(lead.ref for lead in leads)
        found = {ref: text for ref, text in documents.items() if text}
        if (query := pool.query).automatic:
            latest = self._source.latest_sessions(query.projects or [None])
            pool.latest = [session for session in islice(latest, LATEST) if session != query.session]
            sessions = {text.session: self._source.turns_of(text.session) for text in found.values()}
            pool.session_lengths = {session: len(turns) for session, turns in sessions.items()}
            pool.session_lengths[query.session] = len(self._source.turns_of(query.session or ""))
            further = [turns[0] for turns in sessions.values() if turns]
        else:
            brief = {ref for ref, text in found.items() if len(text.text) + len(text.reply) < LONG}
            central = (found[lead.ref] for lead in leads if lead.wants_context and lead.ref in brief)
            further = [ref for text in central if text.kind == "turn" for ref in self._near(text, 1)]
        documents |= await self._read(ref for ref in further if ref not in documents)
        await self._in_thread(pool.fill, leads, documents)

    def _near(self, turn: Document, ahead: int) -> Sequence[int]:
        """Lists the turns of a session from the one before `turn` on."""
        return self._source.turns_of(turn.session)[max(turn.record - 2, 0) : turn.record + ahead]

    async def _following(self, turn: Document, query: Query, is_best: bool) -> list[Document]:
        """Reads what may belong with a turn that is a hit."""
        turns = await self._read(
            ref for ref in self._near(turn, work.AHEAD if is_best else 1) if ref != turn.ref
        )
        handover = self._source.handover(turn.session) if query.automatic else None
        return list(filter(None, [*turns.values(), handover]))

    async def _read(self, refs: Iterable[Ref]) -> dict[Ref, Document | None]:
        wanted = list(dict.fromkeys(refs))
        documents: list[Document | None] = []
        for start in range(0, len(wanted), READ_AT_ONCE):
            if start:
                await trio.lowlevel.checkpoint()
            documents += self._source.documents(wanted[start : start + READ_AT_ONCE])
        return dict(zip(wanted, documents, strict=True))

    async def _left_out(self, query: Query, meaning: "Nearness | None", given: list[Scored]) -> int:
        """Counts how many untrusted hits a `trusted_only` query would otherwise have been shown."""
        if query.automatic or not query.trusted_only:
            return 0
        pool, _ = await self.gather(replace(query, trusted_only=False), meaning)
        if not any(candidate.untrusted for candidate in pool.candidates):
            return 0
        untrusted = {text.document.ref for _, text in await self._in_thread(rank, pool) if text.untrusted}
        return len(untrusted - {text.document.ref for _, text in given})

    def _shown(self, ranked: list[Scored], query: Query) -> list[Step]:
        """Lists the hits to show. A disputed note comes after the owner's own words against it."""
        shown: dict[Ref, Step] = {}
        for score, text in ranked:
            if turn := self._correction(text.document, query):
                shown.setdefault(turn.ref, self._step(turn, Sides(turn.text), False, score))
            step = self._step(text.document, text.telling_sides, text.untrusted, score)
            shown.setdefault(text.document.ref, step._replace(page=text.page))
        return list(shown.values())[: query.limit]

    def _correction(self, note: Document, query: Query) -> Document | None:
        [turn] = self._source.documents([note.correction]) if note.correction else [None]
        if not (
            turn and turn.owner_spoke and passages.readings(turn, self._max_class) and query.admits(turn)
        ):
            return None
        return None if query.has_seen(turn) or sanitizer.flag(turn.text) else turn

    def _step(self, document: Document, sides: Sides, untrusted: bool, score: float) -> Step:
        hit = Hit(
            kind=document.kind,
            session=document.session,
            record=document.record,
            time=document.time,
            text=sides.whole,
            class_=document.class_,
            untrusted=untrusted,
            score=round(max(score, 0) / GOOD_SCORE, 4),
            id=document.ref if isinstance(document.ref, str) else None,
            project=document.project,
            dropped=document.dropped,
            disputed=document.disputed,
            outdated=document.outdated,
            ref=self._source.short_form(document),
        )
        return Step(document, sides, untrusted, hit)

    async def _in_thread(self, call: Callable[..., T], *arguments: object) -> T:
        return await trio.to_thread.run_sync(call, *arguments, limiter=self._threads)
