"""Offers recall to the worker."""

from collections.abc import Callable, Iterable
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
from boxmaker.workers.memory.recall import showing, updates, work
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
        shown = self._shown(ranked, pool)
        near = await self._following(shown, query)
        pieces = await self._in_thread(work.pieces, shown, near, pool)
        lines = await self._in_thread(showing.answer, pieces, pool)
        left_over = [step for piece in pieces[len(lines) :] for step in piece]
        hits = [step.hit for step in shown if step.hit and step not in left_over]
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
        found = await self._read(lead.ref for lead in leads)
        if (query := pool.query).automatic:
            latest = self._source.latest_sessions(query.projects or [None])
            pool.latest = [session for session in islice(latest, LATEST) if session != query.session]
            sessions = {text.session: self._source.turns_of(text.session) for text in found.values()}
            pool.session_lengths = {session: len(turns) for session, turns in sessions.items()}
            pool.session_lengths[query.session] = len(self._source.turns_of(query.session or ""))
            further = [turns[0] for turns in sessions.values() if turns]
        else:
            central = (found[lead.ref] for lead in leads if lead.wants_context and lead.ref in found)
            further = [ref for text in central if text.length < LONG for ref in self._near(text, 1)]
        found |= await self._read(ref for ref in further if ref not in found)
        await self._in_thread(pool.fill, leads, found)
        if endings := await self._in_thread(updates.find_endings, pool):
            await self._in_thread(pool.add_endings, (await self._read(endings)).values())

    def _near(self, text: Document, ahead: int) -> list[int]:
        """Lists the turn before a turn, and some after it."""
        turns = self._source.turns_of(text.session) if text.kind == "turn" else ()
        return [ref for ref in turns[max(text.record - 2, 0) : text.record + ahead] if ref != text.ref]

    async def _following(self, shown: list[Step], query: Query) -> dict[Ref, list[Document]]:
        """Reads what may belong with each turn that is a hit."""
        wanted = [
            (step.document, self._near(step.document, work.AHEAD if place < FOLLOWED else 1))
            for place, step in enumerate(shown)
            if step.page and step.document.kind == "turn"
        ]
        found = await self._read(ref for _, refs in wanted for ref in refs)
        near = {}
        for turn, refs in wanted:
            handover = self._source.handover(turn.session) if query.automatic else None
            near[turn.ref] = list(filter(None, [*map(found.get, refs), handover]))
        return near

    async def _read(self, refs: Iterable[Ref]) -> dict[Ref, Document]:
        wanted, found = list(dict.fromkeys(refs)), {}
        for start in range(0, len(wanted), READ_AT_ONCE):
            if start:
                await trio.lowlevel.checkpoint()
            for document in filter(None, self._source.documents(wanted[start : start + READ_AT_ONCE])):
                found[document.ref] = document
        return found

    async def _left_out(self, query: Query, meaning: "Nearness | None", given: list[Scored]) -> int:
        """Counts how many untrusted hits a `trusted_only` query would otherwise have been shown."""
        if query.automatic or not query.trusted_only:
            return 0
        pool, _ = await self.gather(replace(query, trusted_only=False), meaning)
        untrusted = {text.document.ref for _, text in await self._in_thread(rank, pool) if text.untrusted}
        return len(untrusted - {text.document.ref for _, text in given})

    def _shown(self, ranked: list[Scored], pool: Pool) -> list[Step]:
        """Lists the hits to show. A disputed note comes after the owner's own words against it."""
        shown: dict[Ref, Step] = {}
        for score, text in ranked:
            correction = text.document.correction
            for turn in filter(None, self._source.documents([correction]) if correction else ()):
                may_see = turn.owner_spoke and pool.reading(turn) and not sanitizer.flag(turn.text)
                if may_see and not pool.query.has_seen(turn):
                    shown.setdefault(turn.ref, self._step(turn, Sides(turn.text), False, score))
            step = self._step(text.document, text.telling_sides, text.untrusted, score)
            shown.setdefault(text.document.ref, step._replace(page=text.page))
        return list(shown.values())[: pool.query.limit]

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
