"""Runs the memory worker's process: its phases, and its three sockets."""

import sys

import trio

from boxmaker.bxcore.process.serving import LineServer
from boxmaker.bxcore.process.worker import Worker
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.owner import OwnerRequest
from boxmaker.bxcore.protocol.status import MemoryStatus
from boxmaker.workers.memory.actions import queries
from boxmaker.workers.memory.api.agent import AgentApi
from boxmaker.workers.memory.api.owner import OwnerApi
from boxmaker.workers.memory.api.peers import PeerApi
from boxmaker.workers.memory.recall import RecallEngine
from boxmaker.workers.memory.recall.documents import Documents
from boxmaker.workers.memory.store import layout
from boxmaker.workers.memory.store.commit import Store

WATCH_SECONDS = 0.5
# A write gives up the interpreter at each of its twenty system calls. While a search runs in a thread, it
# would wait Python's usual 5 ms every time to get it back.
SWITCH_SECONDS = 0.0001


class MemoryWorker(Worker):
    requests = OwnerRequest
    _recall: RecallEngine | None = None

    async def check(self) -> None:
        layout.check(self.home)
        self._missing = layout.starters(self.home, self.settings)
        self._store = Store(self.home, self.settings)

    async def recover(self) -> None:
        layout.make_missing(self.home, self._missing)
        self._store.recover()

    async def begin(self) -> None:
        self._documents = Documents(self._store)
        self._recall = RecallEngine(self.home, self._documents, self.settings.index.max_class)
        await self.nursery.start(self._recall.run)

    async def serve(self) -> None:
        assert self._recall
        sys.setswitchinterval(SWITCH_SECONDS)
        agent = AgentApi(self._store, self._recall)
        self._owner = OwnerApi(self._store, self._recall, agent)
        peers = PeerApi(self._store, self._documents)
        self.nursery.start_soon(LineServer(self.listeners["agent"], agent.answer, agent.salvage_labels).run)
        self.nursery.start_soon(LineServer(self.listeners["workers"], peers.answer).run)
        self.nursery.start_soon(self._watch_files)
        self.nursery.start_soon(self._store.recalls.count_past)

    async def handle(self, request: OwnerRequest) -> Reply:
        return await self._owner.answer(request)

    def status(self) -> MemoryStatus:
        assert self._recall
        return queries.status(self._store, self._recall.status())

    def close(self) -> None:
        if self._recall:
            self._store.sync_marker()
            self._recall.close()

    async def _watch_files(self) -> None:
        while True:
            await trio.sleep(WATCH_SECONDS)
            await self._store.tend()
