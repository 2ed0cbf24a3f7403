"""Reading what the memory worker has committed, and deciding each item once."""

import os
from itertools import islice

import trio

from boxmaker.bxcore import times
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol.messages import OWNER
from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.bxcore.protocol.sync import sessions_holding
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync import decide, shaping
from boxmaker.workers.honcho_sync.decide import FORGOTTEN, Standing
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import Cancelled, Decided, Doubted, Forgotten
from boxmaker.workers.honcho_sync.ledger.state import Item
from boxmaker.workers.honcho_sync.memory_feed import MemoryFeed

PAGE = 200  # records in one request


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

    async def mirror_existing(self) -> int:
        """Conclude each entry of the identity files that Honcho lacks. Returns how many."""
        ledger, count = self._ledger, 0
        async with self._lock:
            await self._catch_up()
            for file in (await self._memory.identity()).files:
                # An entry that is newer than the cursor is about to be decided in the ordinary way.
                entries = [e for e in file.entries if not e.breaks and 0 < e.seq <= self._cursor]
                wanted = {(entry.seq, decide.digests_of(entry.text)) for entry in entries}
                for edit in await self._memory.fetch(entry.seq for entry in entries):
                    for decided in self._additions(edit, file.name):
                        if (edit.seq, decided.digests) in wanted and not ledger.stands(decided):
                            decided.item += f"/{os.urandom(4).hex()}"  # it may have been skipped before
                            ledger.add(decided)
                            count += 1
            ledger.commit()
        return count

    def _additions(self, edit: Edit | Turn, file: str) -> list[Decided]:
        if isinstance(edit, Turn):
            return []
        places = enumerate(edit.added, len(edit.removed))
        return [decide.decide_entry(edit, at, "conclude", self._honcho) for at, e in places if e.file == file]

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
        if reported.delivery in ledger.items:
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
        if edit.quarantines:
            self._purge(edit, shaping.session_name(edit.quarantines), early)
        if edit.erases:
            await self._forget(edit, set(edit.erases.records))
        if edit.erases and edit.erases.honcho_sessions:
            reached = (
                ledger.view(it) for it in ledger.items.values() if it.decided.seq in edit.erases.records
            )
            for held in sessions_holding(reached):
                name = f"{edit.delivery}/purge/{held.workspace}/{held.id}"
                ledger.decide(
                    Decided(name, "purge", edit.seq, workspace=held.workspace, honcho_session=held.id)
                )

    def _undoes_something(self, decided: Decided) -> bool:
        """A removal is always mirrored, even if the clock was set back to before sync began."""
        earlier = self._ledger.same_entry(decided) if decided.kind == "unconclude" else []
        return any(other.decided.seq < decided.seq for other in earlier)

    def _purge(self, quarantine: Edit, session: str, early: bool) -> None:
        # The session's waiting turns are rerouted when their turn comes, which is before the purge's.
        if not early or session in self._ledger.walked:
            name, trusted = f"{quarantine.delivery}/purge", self._honcho.workspaces.trusted or ""
            self._ledger.decide(
                Decided(name, "purge", quarantine.seq, workspace=trusted, honcho_session=session)
            )

    async def _forget(self, forget: Edit, seqs: set[int]) -> None:
        ledger = self._ledger
        reached = (item for item in list(ledger.items.values()) if item.decided.seq in seqs)
        lost_a_removal = False
        while page := list(islice(reached, PAGE)):
            for item, record in (await self._memory.records_of(page)).items():
                if not _is_erased(item, record):
                    continue
                if item.kind == "unconclude":  # one that waits goes on, by its digests
                    lost_a_removal |= item.state == "skipped"
                else:
                    self._withdraw(item, forget)
                if item.decided.digests and not item.forgotten:
                    ledger.add(Forgotten(item.id))
        if lost_a_removal:
            await self._withdraw_absent(forget)

    async def _withdraw_absent(self, forget: Edit) -> None:
        """A removal was erased before it was read. The files still tell which entries have left."""
        present = {
            (decide.peer_of(file.name, self._honcho), decide.digests_of(entry.text))
            for file in (await self._memory.identity()).files
            for entry in file.entries
        }
        for digests, items in list(self._ledger.conclusions.items()):
            for item in items:
                ours = item.decided.workspace == self._honcho.workspaces.trusted
                if ours and (item.decided.peer, digests) not in present:
                    self._withdraw(item, forget)

    def _withdraw(self, item: Item, forget: Edit) -> None:
        if item.state in ("waiting", "failed"):
            self._ledger.add(Cancelled(item.id, FORGOTTEN))
        if item.kind == "conclude" and item.writes and item.state != "deleted":
            name, workspace = f"{forget.delivery}/{item.id}", item.decided.workspace
            self._ledger.decide(Decided(name, "unconclude", forget.seq, workspace=workspace, target=item.id))


def _is_erased(item: Item, record: Edit | Turn) -> bool:
    if isinstance(record, Turn):
        return record.erased
    if item.decided.place is not None:
        return not record.items()[item.decided.place].text
    return item.kind == "share" and not record.shared
