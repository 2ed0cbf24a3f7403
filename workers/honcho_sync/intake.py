"""Reads what the memory worker has committed, and decides each item once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from boxmaker.bxcore import times
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.messages import OWNER
from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync import decide, shaping
from boxmaker.workers.honcho_sync.decide import Standing
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import Decided, Doubted
from boxmaker.workers.honcho_sync.memory_feed import PAGE, MemoryFeed
from boxmaker.workers.honcho_sync.withdrawal import Withdrawal


class Intake:
    def __init__(self, ledger: Ledger, memory: MemoryFeed, honcho: HonchoSettings) -> None:
        self._ledger = ledger
        self._memory = memory
        self._honcho = honcho
        self._lock = trio.Lock()
        # The newest decided record is read again: a crash may have kept only some of its lines.
        self._cursor = ledger.newest.decided.seq - 1 if ledger.newest else 0

    async def wait(self) -> None:
        while not await self._memory.wait_for_more(self._cursor):
            pass

    async def catch_up(self) -> None:
        async with self._lock:
            await self._catch_up()

    @asynccontextmanager
    async def standing_still(self) -> AsyncIterator[int]:
        """Catch up, and decide nothing more meanwhile. Gives the `seq` up to which all is decided."""
        async with self._lock:
            await self._catch_up()
            yield self._cursor

    async def _catch_up(self) -> None:
        ledger = self._ledger
        if ledger.newest and not await self._memory.records_of([ledger.newest]):
            log(f"the logs are not those that the ledger was kept for{runbook('honcho-logs-replaced')}")
            ledger.add(Doubted(times.now()))
            self._cursor = 0
        while True:
            pulled = await self._memory.pull(self._cursor)
            if pulled.head < self._cursor:
                self._cursor = 0
                continue
            if ledger.doubt and ledger.doubt.through is None:
                ledger.add(Doubted(ledger.doubt.time, pulled.head))
            standings = await self._memory.standings(record for record in pulled.records if record.sync)
            for record in pulled.records:
                now = standings.get(record.session, Standing())
                if isinstance(record, Edit):
                    await self._take_edit(record, now)
                elif record.sync:
                    await self._walk(record, now)
            ledger.commit()
            ledger.scrub()
            self._cursor = pulled.cursor
            if pulled.cursor >= pulled.head:
                return

    async def _walk(self, reported: Turn, now: Standing) -> None:
        """Decide every undecided turn of the session, up to the reported one."""
        ledger, session = self._ledger, reported.session
        if ledger.is_decided(reported.delivery, reported.seq):
            return
        for first in range(ledger.walked.get(shaping.session_name(session), 0) + 1, reported.turn, PAGE):
            last = min(first + PAGE, reported.turn) - 1
            turns = await self._memory.turns(session, first, last)
            if missing := set(range(first, last + 1)) - {turn.turn for turn in turns}:
                log(f"session {session} has no turn {min(missing)}{runbook('honcho-logs-replaced')}")
            for turn in turns:
                ledger.decide(decide.decide_turn(turn, now, ledger.began, self._honcho))
        ledger.decide(decide.decide_turn(reported, now, ledger.began, self._honcho))

    async def _take_edit(self, edit: Edit, now: Standing) -> None:
        ledger, honcho = self._ledger, self._honcho
        early = edit.time < ledger.began
        for decided in decide.decide_entries(edit, honcho):
            if early and not self._undoes_something(decided):
                if not edit.sync or edit.session == OWNER:  # such as what the first start found in the files
                    continue
                decided.skip, decided.workspace, decided.digests = decide.EARLY_EDIT, "", ()
            if decided.kind == "conclude" and ledger.doubts(edit.seq) and ledger.stands(decided):
                # A new journal records the files afresh, though their entries were concluded long ago.
                decided = decide.decide_entry(edit, decided.place or 0, "conclude", honcho, "Honcho has it")
            ledger.decide(decided)
        if edit.shared is not None:
            ledger.decide(decide.decide_share(edit, now, ledger.began, honcho))
        quarantined = edit.quarantines and shaping.session_name(edit.quarantines)
        if quarantined and (not early or quarantined in ledger.walked):
            Withdrawal(ledger, edit.delivery, edit.seq).quarantine(
                honcho.workspaces.trusted or "", quarantined
            )
        if edit.erases:
            await Withdrawal(ledger, edit.delivery, edit.seq).forget(edit.erases, self._memory, honcho)

    def _undoes_something(self, decided: Decided) -> bool:
        """Tells whether a removal takes back what was sent, and so is mirrored whatever its time."""
        earlier = self._ledger.same_entry(decided) if decided.kind == "unconclude" else []
        return any(other.decided.seq < decided.seq for other in earlier)
