"""Compares the identity files with Honcho's conclusions, and mends both, for `--mirror-existing`."""

import os
from contextlib import suppress

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.records import Edit
from boxmaker.bxcore.protocol.sync import Mending
from boxmaker.bxcore.protocol.views import Identity
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync import decide
from boxmaker.workers.honcho_sync.honcho import Conclusion, Honcho, Trouble
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import Attempted, Decided, Sent
from boxmaker.workers.honcho_sync.memory_feed import MemoryFeed
from boxmaker.workers.honcho_sync.withdrawal import Withdrawal, absent


class Comparison:
    """This is one run. Intake must stand still meanwhile, at `cursor`; delivery goes on."""

    def __init__(self, ledger: Ledger, memory: MemoryFeed, honcho: Honcho, settings: HonchoSettings) -> None:
        self._ledger = ledger
        self._memory = memory
        self._honcho = honcho
        self._settings = settings
        self._workspace = settings.workspaces.trusted
        self._name = os.urandom(4).hex()
        self._mending = Mending()
        self._unowned: dict[str, Conclusion] = {}  # by id: in Honcho, but no item's

    async def mend(self, cursor: int, delete_unknown: bool) -> tuple[int, Mending]:
        """Returns how many entries Honcho lacked, and what else was found."""
        identity = await self._memory.identity()
        wanted = await self._wanted(identity, cursor)
        try:
            await self._compare(identity)
        except Trouble as trouble:  # the ledger alone still tells of entries that were never sent
            self._mending.caveat = trouble.cause
        lacked = sum(self._supply(decided) for decided in wanted if not self._ledger.stands(decided))
        self._ledger.commit()
        try:
            await self._clear_unowned(delete_unknown)
        except Trouble as trouble:
            self._mending.caveat = trouble.cause
        return lacked, self._mending

    async def _wanted(self, identity: Identity, cursor: int) -> list[Decided]:
        wanted = []
        for file in identity.files:
            # An entry that is newer than the cursor is about to be decided in the ordinary way.
            entries = [entry for entry in file.entries if not entry.breaks and 0 < entry.seq <= cursor]
            written = {(entry.seq, decide.digests_of(entry.text)) for entry in entries}
            for edit in await self._memory.fetch(entry.seq for entry in entries):
                if not isinstance(edit, Edit):
                    continue
                for place, entry in enumerate(edit.added, len(edit.removed)):
                    if entry.file == file.name and (edit.seq, decide.digests_of(entry.text)) in written:
                        wanted.append(decide.decide_entry(edit, place, "conclude", self._settings))
        return wanted

    async def _compare(self, identity: Identity) -> None:
        ledger, settings = self._ledger, self._settings
        # The listing may or may not show what is on its way, so that is left to delivery.
        unsettled = (*ledger.waiting.values(), *ledger.failed.values())
        moving = {digest for item in unsettled for digest in ledger.subject(item).decided.digests}
        rows = {
            row.id: row
            for peer in (settings.owner, settings.agent)
            for row in await self._honcho.stated(self._workspace, settings.agent, peer)
        }
        gone, withdrawal = set(absent(ledger, identity, settings)), Withdrawal(ledger, self._name)
        for item in self._conclusions():
            if item.state == "sent" and moving.isdisjoint(item.decided.digests):
                if item in gone:
                    self._mending.deleted += [rows[id].content for id in item.ids if id in rows]
                if item in gone or not all(id in rows for id in item.ids):
                    withdrawal.unconclude(item)
        owned = {id for item in self._conclusions() for id in item.ids}
        self._unowned = {id: row for id, row in rows.items() if id not in owned and row.digest not in moving}

    def _supply(self, decided: Decided) -> bool:
        """Queue an entry, or adopt Honcho's copy of it. True if there is none."""
        decided.item += f"/{self._name}"  # it may have been skipped before
        self._ledger.add(decided)
        copies = {row.digest: id for id, row in self._unowned.items() if row.observed_id == decided.peer}
        if not all(digest in copies for digest in decided.digests):
            return True
        ids = tuple(copies[digest] for digest in decided.digests)
        self._ledger.add(Attempted(decided.item, times.now()), Sent(decided.item, ids))
        self._unowned = {id: row for id, row in self._unowned.items() if id not in ids}
        return False

    async def _clear_unowned(self, delete_unknown: bool) -> None:
        """Deletes unowned conclusions. Honcho names no author, so one is ours by its text or its time."""
        known = {
            (item.decided.peer, digest)
            for item in self._ledger.items.values()
            if item.kind == "conclude"
            for digest in item.decided.digests
        }
        for id, row in self._unowned.items():
            if delete_unknown or (row.observed_id, row.digest) in known or self._predates_restore(row):
                await self._honcho.delete_conclusion(self._workspace, id)
                self._mending.deleted.append(row.content)
            else:
                self._mending.unknown.append(row.content)

    def _predates_restore(self, row: Conclusion) -> bool:
        """Tells whether it is from the time of which a restore may have taken the ledger's record."""
        with suppress(ValueError):
            doubt = self._ledger.doubt
            return doubt is not None and self._ledger.began <= times.restamp(row.created_at) <= doubt.time
        return False

    def _conclusions(self) -> list[Item]:
        every = (item for alike in self._ledger.conclusions.values() for item in alike)
        return [item for item in every if item.decided.workspace == self._workspace]
