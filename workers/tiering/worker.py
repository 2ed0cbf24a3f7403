"""Lists the tiers and runs the jobs. It does nothing between requests."""

from collections import defaultdict

import msgspec
import trio

from boxmaker.bxcore.process.worker import Worker
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.jobs import IdentityRow, JobReport, ListTiers, PerformJob, TierOptions, TierRow
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.owner import ListNotes
from boxmaker.bxcore.protocol.peers import ShowIdentity
from boxmaker.workers.tiering.learning.spending import Spending
from boxmaker.workers.tiering.memory_client import MemoryClient
from boxmaker.workers.tiering.recalls import note_rows


class TieringWorker(Worker):
    requests = ListTiers | PerformJob

    async def serve(self) -> None:
        self._spending = Spending(self.home)
        # Two jobs of one task must not plan on the same free room, or learn from the same turns.
        self._one_job = defaultdict[str, trio.Lock](trio.Lock)

    def status(self) -> object:
        return {"spend": self._spending.books.days}

    async def handle(self, request: ListTiers | PerformJob) -> Reply:
        # In threads, so that a long history or a slow model does not keep the heartbeat waiting.
        if isinstance(request, ListTiers):
            return wire.report(await trio.to_thread.run_sync(self._list, request, abandon_on_cancel=True))
        async with self._one_job[request.task]:
            return wire.report(await trio.to_thread.run_sync(self._perform, request, abandon_on_cancel=True))

    def _list(self, request: ListTiers) -> list[TierRow]:
        """Returns the entries, and then the notes."""
        with self._connect() as memory:
            files = memory.fetch(ShowIdentity()).files
            entries = [IdentityRow(file=file.name, text=each.text) for file in files for each in file.entries]
            rows, start = entries[request.page], max(request.start - len(entries), 0)
            if request.limit is None:
                notes = memory.fetch_all(ListNotes())[start:]
            else:
                notes = memory.fetch(ListNotes(start=start, limit=request.limit - len(rows)))
        return [*rows, *note_rows(notes, self.home.recalls)]

    def _perform(self, request: PerformJob) -> JobReport:
        from boxmaker.workers.tiering.job import TierJob
        from boxmaker.workers.tiering.learning.job import LearnJob

        with self._connect() as memory:
            if request.task == "learn":
                return LearnJob(request, self.home, memory, self._spending).run()
            options = msgspec.convert(request.options, TierOptions)
            return TierJob(request.run, options, memory, self.home).run(self.settings.memory.review)

    def _connect(self) -> MemoryClient:
        return MemoryClient(socket=self.home.socket("workers"), timeout=None)
