"""Runs the sync worker's process: its part of the start, and the owner's requests."""

from contextlib import suppress

import trio
from msgspec.structs import asdict

from boxmaker.bxcore import durable, times
from boxmaker.bxcore.errors import Code, Failure, ServiceUnavailable
from boxmaker.bxcore.process.worker import Worker
from boxmaker.bxcore.protocol import sync as ask
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.sync import SyncReport, SyncRequest, SyncStatus
from boxmaker.workers.honcho_sync import doctor, reading
from boxmaker.workers.honcho_sync.comparison import Comparison
from boxmaker.workers.honcho_sync.delivery.sender import Sender
from boxmaker.workers.honcho_sync.honcho import Honcho, Trouble
from boxmaker.workers.honcho_sync.intake import Intake
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import Doubted, Retried
from boxmaker.workers.honcho_sync.memory_feed import Loop, MemoryFeed

CATCH_UP_SECONDS = 5  # a report waits this long to include what was just written
MOST_SHOWN = 100  # failures, and deletions
TICK_SECONDS = 0.002


class SyncWorker(Worker):
    requests = SyncRequest

    async def check(self) -> None:
        assert self.settings.honcho
        self._settings = self.settings.honcho
        self._honcho = Honcho(self._settings)
        self._ledger = Ledger(self.home.ledger)

    async def begin(self) -> None:
        # Entries found in the files were journalled a moment ago, and must fall before `began`.
        await trio.sleep(TICK_SECONDS)
        self._ledger.begin()
        if self.home.restored.exists():
            self._ledger.commit(Doubted(times.now()))
            durable.remove(self.home.restored)
        for copy in self.home.run.glob("*honcho-ledger.snapshot*"):
            durable.remove(copy)  # an earlier release kept it, with digests that no forget would now reach

    async def serve(self) -> None:
        doctor.note_credentials(self.home, self._settings)
        memory = self._memory = MemoryFeed(self.home.socket("workers"))
        self._intake = Intake(self._ledger, memory, self._settings)
        self._sender = Sender(self._ledger, memory, self._honcho, self._settings)
        self._loops = [
            Loop(self._intake.catch_up, self._intake.wait),
            Loop(self._sender.step, self._sender.wait),
        ]
        for loop in self._loops:
            self.nursery.start_soon(loop.run)

    def status(self) -> object:
        return {"sync": self._status()}

    async def handle(self, request: SyncRequest) -> Reply:
        ledger, honcho, settings = self._ledger, self._honcho, self._settings
        try:
            if isinstance(request, ask.ShowSync | ask.SyncItems | ask.FindHonchoSessions):
                # A ledger that cannot be written is in `last_error`, which is how the owner learns of it.
                with trio.move_on_after(CATCH_UP_SECONDS), suppress(OSError, Failure):
                    await self._intake.catch_up()
            match request:
                case ask.ShowSync():
                    return wire.report(await self._report(request))
                case ask.SyncItems():
                    return wire.report([item.view() for item in ledger.items_of(set(request.seqs))])
                case ask.FindHonchoSessions():
                    return wire.report(ledger.sessions_holding(set(request.seqs)))
                case ask.CheckHoncho():
                    return wire.report(await doctor.check_as_worker(settings, request.settings))
                case ask.ReadFleet():
                    return wire.report(await reading.read_fleet(honcho, settings, request))
                case ask.AskHoncho():
                    return wire.report(None, await reading.ask(honcho, settings, request.question))
        except ServiceUnavailable:
            raise Failure(Code.UNAVAILABLE, "the memory worker does not answer; try again") from None
        except Trouble as trouble:
            raise Failure(Code.UNAVAILABLE, f"{trouble.cause}; check with `bxctl doctor`") from None

    async def _report(self, request: ask.ShowSync) -> SyncReport:
        ledger = self._ledger
        mirrored, mending = 0, None
        if request.mirror_existing:
            await self._intake.catch_up()  # to its end, however long that takes
            async with self._intake.lock:
                comparison = Comparison(ledger, self._memory, self._honcho, self._settings)
                mirrored, mending = await comparison.mend(self._intake.cursor, request.delete_unknown)
        retried = [Retried(name) for name in ledger.failed] if request.retry else []
        if retried:
            ledger.commit(*retried)
        return SyncReport(
            **asdict(self._status()),
            cancelled=ledger.cancelled,
            skips=dict(ledger.skips.most_common()),
            failures=[item.view() for item in ledger.failed.values()][-MOST_SHOWN:],
            deletions=[item.view() for item in ledger.deletions() if item.kind != "sweep"][:MOST_SHOWN],
            retried=len(retried),
            mirrored=mirrored,
            mending=mending,
        )

    def _status(self) -> SyncStatus:
        ledger = self._ledger
        paused = next((loop.error for loop in self._loops if loop.error), None)
        return SyncStatus(
            enabled=True,
            began=ledger.began,
            waiting=sum(item.kind != "sweep" for item in ledger.waiting.values()),
            sent=ledger.sent,
            skipped=ledger.skips.total(),
            failed=len(ledger.failed),
            last_error=paused or (self._sender.outages.last_error if ledger.waiting else None),
        )
