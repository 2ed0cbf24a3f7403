"""A store in memory, and a running `RecallEngine` over it."""

from contextlib import asynccontextmanager

import trio
from msgspec.structs import replace

from boxmaker.bxcore.home import Home
from boxmaker.bxcore.text import digest
from boxmaker.workers.memory.recall import RecallEngine
from boxmaker.workers.memory.recall.interface import Document, Query

TIME = "2026-03-01T12:00:00.000Z"


class Store:
    def __init__(self):
        self.commits = []
        self.kept = {}
        self.turns = {}
        self.handovers = {}
        self.erasures = 0
        self.changed = trio.Event()

    def note(self, text, session="notes", time=TIME, **labels):
        ref = digest(text, session, time, length=8)
        return self._add(ref=ref, kind="noted", session=session, record=0, time=time, text=text, **labels)

    def turn(self, text, reply="", session=None, time=TIME, **labels):
        """A turn, by default in a session of its own."""
        ref = self.head + 1
        session = session or f"s{ref}"
        self.turns.setdefault(session, []).append(ref)
        place = {"session": session, "record": len(self.turns[session])}
        return self._add(ref=ref, kind="turn", time=time, text=text, reply=reply, **place, **labels)

    def relabel(self, ref, **labels):
        self.kept[ref] = replace(self.kept[ref], **labels)
        self._commit(ref)

    def remove(self, ref):
        del self.kept[ref]
        self._commit(ref)

    def forget(self, ref):
        self.erasures += 1
        self.remove(ref)

    def _add(self, **fields):
        document = Document(**{"class_": "private", "untrusted": False} | fields)
        self.kept[document.ref] = document
        self._commit(document.ref)
        return document.ref

    def _commit(self, ref):
        self.commits.append(ref)
        self.changed.set()
        self.changed = trio.Event()

    @property
    def head(self):
        return len(self.commits)

    async def wait_past(self, cursor):
        while self.head <= cursor:
            await self.changed.wait()

    def fingerprint(self, cursor):
        return str(self.erasures)

    def touched(self, after, limit):
        refs = self.commits[after : after + limit]
        return refs, after + len(refs)

    def turns_of(self, session):
        return self.turns.get(session, ())

    def latest_sessions(self, projects):
        turns = (text for text in self.kept.values() if text.kind == "turn" and text.project in projects)
        latest = sorted(turns, key=lambda turn: (turn.time, turn.ref), reverse=True)
        return dict.fromkeys(turn.session for turn in latest)

    def handover(self, session):
        return self.handovers.get(session)

    def short_form(self, document):
        return document.ref if document.kind == "noted" else f"{document.session}#{document.record}"

    def documents(self, refs):
        return [self.kept.get(ref) for ref in refs]


class Searching(RecallEngine):
    async def ask(self, text, limit=5, project=None, **options):
        options |= {"projects": {project}} if project else {}
        return await self.search(Query(text=text, limit=limit, **options))

    async def texts(self, text, **options):
        return [hit.text for hit in (await self.ask(text, **options)).hits]


@asynccontextmanager
async def running(folder, store, max_class="private"):
    recall = Searching(Home(folder), store, max_class)
    async with trio.open_nursery() as nursery:
        await nursery.start(recall.run)
        yield recall
        nursery.cancel_scope.cancel()
    recall.close()


async def until(condition):
    """Real time, since the work waited for is done in threads."""
    with trio.fail_after(60):
        while not condition():
            await trio.sleep(0.01)
