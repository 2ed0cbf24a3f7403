"""Lists the tiers and runs the jobs. It does nothing between requests."""

from collections import defaultdict

import msgspec
import trio

from boxmaker.bxcore.client.blocking import Client
from boxmaker.bxcore.process.worker import Worker
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import Launch
from boxmaker.bxcore.protocol.jobs import JobReport, ListTiers, PerformJob, TierOptions, TierRow
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.owner import ListNotes
from boxmaker.bxcore.protocol.status import TieringStatus
from boxmaker.workers.tiering.learning.spending import Spending
from boxmaker.workers.tiering.listing import identity_rows, note_row
from boxmaker.workers.tiering.memory_client import MemoryClient
from boxmaker.workers.tiering.recalls import RecallLogs, keys_of


class TieringWorker(Worker):
    requests = ListTiers | PerformJob

    def __init__(self, launch: Launch, nursery: trio.Nursery) -> None:
        super().__init__(launch, nursery)
        self._logs = RecallLogs(self.home.recalls)
        self._spending = Spending(self.home)
        # Two jobs of one task must not plan on the same free room, or learn from the same turns.
        self._one_job = defaultdict[str, trio.Lock](trio.Lock)

    def status(self) -> TieringStatus:
        return TieringStatus(self._spending.books.days)

    async def handle(self, request: ListTiers | PerformJob) -> Reply:
        # In threads, so that a long history or a slow model does not keep the heartbeat waiting.
        if isinstance(request, ListTiers):
            return wire.report(await trio.to_thread.run_sync(self._list, request, abandon_on_cancel=True))
        async with self._one_job[request.task]:
            return wire.report(await trio.to_thread.run_sync(self._perform, request, abandon_on_cancel=True))

    def _list(self, request: ListTiers) -> list[TierRow]:
        """Returns the entries, and then the notes."""
        with self._connect() as client:
            memory = MemoryClient(client)
            entries = identity_rows(memory.identity().files)
            rows, start = entries[request.page], max(request.start - len(entries), 0)
            if request.limit is None:
                notes = list(memory.notes())[start:]
            else:
                notes = memory.fetch(ListNotes(start=start, limit=request.limit - len(rows)))
        usage = self._logs.usage({key for note in notes for key in keys_of(note)})
        return [*rows, *(note_row(note, usage) for note in notes)]

    def _perform(self, request: PerformJob) -> JobReport:
        from boxmaker.workers.tiering.job import TierJob
        from boxmaker.workers.tiering.learning.job import LearnJob

        with self._connect() as client:
            if request.task == "learn":
                return LearnJob(request, self.home, MemoryClient(client), self._spending).run()
            options = msgspec.convert(request.options, TierOptions)
            job = TierJob(request.run, options, MemoryClient(client), self._logs)
            return job.run(self.home, self.settings.memory.review)

    def _connect(self) -> Client:
        return Client(socket=self.home.socket("workers"), timeout=None)
