"""Recall as the worker sees it."""

from typing import Any

import tantivy
import trio

from boxmaker.bxcore import words
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.messages import Class, Hit
from boxmaker.workers.memory.recall import passages, showing
from boxmaker.workers.memory.recall.index import combined, having
from boxmaker.workers.memory.recall.indexer import Indexer
from boxmaker.workers.memory.searchable import Found, Query, Source


class Recall:
    def __init__(self, home: Home, source: Source, max_class: Class) -> None:
        self._source = source
        self._max_class = max_class
        self._indexer = Indexer(home.index, source, max_class)

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        await self._indexer.open()
        task_status.started()
        await self._indexer.follow()

    async def search(self, query: Query) -> Found:
        snapshot = await self._indexer.current()
        terms = words.query_terms(query.text)
        trusted = query.trusted_only or query.automatic
        any_word = tantivy.Query.boolean_query([(tantivy.Occur.Should, having("terms", t)) for t in terms])
        barred = having("tags", "untrusted" if trusted else "owner")
        rows = snapshot.rows(combined(any_word, [], [barred]), query.limit)
        hits = []
        for row, found in zip(rows, self._source.documents([snapshot.ref(r) for r in rows]), strict=True):
            readings = passages.readings(found, self._max_class)
            text = readings.get("trusted") or readings.get("owner" if trusted else "untrusted")
            if found and text:
                hits.append(
                    Hit(
                        kind=found.kind,
                        session=found.session,
                        record=found.record,
                        time=found.time,
                        text=showing.snippet(text, row.start, frozenset(terms), 1000),
                        class_=found.class_,
                        untrusted=found.untrusted and not trusted,
                        score=row.score,
                        id=found.ref if isinstance(found.ref, str) else None,
                        project=found.project,
                    )
                )
        return Found(hits, showing.answer(hits, set(), 0, False, self._indexer.is_built))

    async def purge(self) -> None:
        await self._indexer.rebuild()

    def status(self) -> dict[str, Any]:
        problem = {"problem": self._indexer.problem} if self._indexer.problem else {}
        return {"behind": self._indexer.behind, "semantic": False} | problem

    def close(self) -> None:
        """Nothing is left to save: the index commits its cursor with its rows."""
