"""Reads what the memory worker has committed, and decides each item once."""

import trio

from boxmaker.bxcore import times
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.messages import OWNER
from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.protocol.sync import HonchoSession
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync import decide, shaping
from boxmaker.workers.honcho_sync.decide import Standing
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import Decided, Doubted
from boxmaker.workers.honcho_sync.memory_feed import MemoryFeed
from boxmaker.workers.honcho_sync.withdrawal import Withdrawal


class Intake:
    def __init__(self, ledger: Ledger, memory: MemoryFeed, honcho: HonchoSettings) -> None:
        self._ledger = ledger
        self._memory = memory
        self._honcho = honcho
        self.lock = trio.Lock()  # while another holds it, nothing past `cursor` is decided
        # The newest decided record is read again: a crash may have kept only some of its lines.
        self.cursor = ledger.newest.decided.seq - 1 if ledger.newest else 0

    async def wait(self) -> None:
        await self._memory.wait_for_more(self.cursor)

    async def catch_up(self) -> None:
        async with self.lock:
            if self._ledger.newest and not await self._memory.records_of([self._ledger.newest]):
                log(f"the logs are not those that the ledger was kept for{runbook('honcho-logs-replaced')}")
                self._ledger.add(Doubted(times.now()))
                self.cursor = 0
            while await self._take_page():
                pass

    async def _take_page(self) -> bool:
        """Decides the next records, and tells whether there are more."""
        ledger, pulled = self._ledger, await self._memory.pull(self.cursor)
        if pulled.head < self.cursor:
            self.cursor = 0
            return True
        if ledger.doubt and ledger.doubt.through is None:
            ledger.add(Doubted(ledger.doubt.time, pulled.head))
        standings = await self._memory.standings(record for record in pulled.records if record.sync)
        for record in pulled.records:
            now = standings.get(record.session, Standing())
            if isinstance(record, Edit):
                await self._take_edit(record, now)
                continue
            if record.rewinds:
                await Withdrawal(ledger, record.delivery, record.seq).rewind(record, self._memory)
            if record.sync and record.delivery not in ledger.decided:
                await self._walk(record, now)
        ledger.commit()
        ledger.scrub()
        self.cursor = pulled.cursor
        return pulled.cursor < pulled.head

    async def _walk(self, reported: Turn, now: Standing) -> None:
        """Decide every undecided turn of the session, up to the reported one."""
        ledger, session = self._ledger, reported.session
        first = ledger.walked.get(shaping.session_name(session), 0) + 1
        earlier = await self._memory.turns(session, first, reported.turn - 1)
        if missing := set(range(first, reported.turn)) - {turn.turn for turn in earlier}:
            log(f"session {session} has no turn {min(missing)}{runbook('honcho-logs-replaced')}")
        for turn in (*earlier, reported):
            ledger.decide(decide.decide_turn(turn, now, ledger.began, self._honcho))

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
                decided.skip, decided.workspace, decided.digests = "Honcho has it", "", ()
            ledger.decide(decided)
        if edit.shared is not None:
            ledger.decide(decide.decide_share(edit, now, ledger.began, honcho))
        withdrawal = Withdrawal(ledger, edit.delivery, edit.seq)
        quarantined = edit.quarantines and shaping.session_name(edit.quarantines)
        if quarantined and (not early or quarantined in ledger.walked):
            withdrawal.quarantine(HonchoSession(honcho.workspaces.trusted, quarantined))
        if edit.erases:
            await withdrawal.forget(edit.erases, self._memory, honcho)

    def _undoes_something(self, decided: Decided) -> bool:
        """Tells whether a removal takes back what was sent, and so is mirrored whatever its time."""
        earlier = self._ledger.same_entry(decided) if decided.kind == "unconclude" else []
        return any(other.decided.seq < decided.seq for other in earlier)
