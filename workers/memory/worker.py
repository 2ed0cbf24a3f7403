"""The memory worker's process: its phases, and its three desks."""

import gc
import sys
from typing import Any

import trio

from boxmaker.bxcore.messages import Reply
from boxmaker.bxcore.owner_requests import OwnerRequest
from boxmaker.bxcore.serving import LineServer
from boxmaker.bxcore.worker import Worker
from boxmaker.workers.memory import inspection, layout
from boxmaker.workers.memory.agent import AgentDesk
from boxmaker.workers.memory.documents import Documents
from boxmaker.workers.memory.owner import OwnerDesk
from boxmaker.workers.memory.peers import PeerDesk
from boxmaker.workers.memory.recall import Recall
from boxmaker.workers.memory.store import Store

WATCH_SECONDS = 0.5
# A write gives up the interpreter at each of its twenty system calls. While a search runs in a thread, it
# would wait Python's usual 5 ms every time to get it back.
SWITCH_SECONDS = 0.0001


class MemoryWorker(Worker):
    requests = OwnerRequest
    _recall: Recall | None = None

    async def check(self) -> None:
        layout.check(self.home)
        self._missing = layout.starters(self.home, self.settings)
        self._store = Store(self.home, self.settings)

    async def recover(self) -> None:
        layout.make_missing(self.home, self._missing)
        self._store.recover()
        gc.freeze()  # what was just loaded lives on, and need not be walked at every collection

    async def index(self) -> None:
        self._documents = Documents(self._store)
        self._recall = Recall(self.home, self._documents, self.settings.index.max_class)
        await self.nursery.start(self._recall.run)

    async def serve(self) -> None:
        assert self._recall
        sys.setswitchinterval(SWITCH_SECONDS)
        agent = AgentDesk(self._store, self._recall)
        self._owner = OwnerDesk(self._store, self._recall, agent)
        peers = PeerDesk(self._store, self._documents)
        self.nursery.start_soon(LineServer(self.listeners["agent"], agent.answer, agent.salvage_labels).run)
        self.nursery.start_soon(LineServer(self.listeners["workers"], peers.answer).run)
        self.nursery.start_soon(self._watch_files)

    async def handle(self, request: OwnerRequest) -> Reply:
        return await self._owner.answer(request)

    def status(self) -> dict[str, Any]:
        assert self._recall
        return inspection.status(self._store) | {"index": self._recall.status()}

    def close(self) -> None:
        if self._recall:
            self._store.tend()
            self._recall.close()

    async def _watch_files(self) -> None:
        while True:
            await trio.sleep(WATCH_SECONDS)
            self._store.tend()
