"""Delivers identity entries as conclusions, and deletes them again."""

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.records import Edit
from boxmaker.workers.honcho_sync import shaping
from boxmaker.workers.honcho_sync.decide import FORGOTTEN
from boxmaker.workers.honcho_sync.delivery.attempts import GONE, Delivery
from boxmaker.workers.honcho_sync.honcho import Trouble
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import Cancelled, Decided, Rerouted, Sent

SWEEP_PATIENCE = 2  # settling times: Honcho embeds a conclusion inside the request, which can take long


class ConclusionDelivery(Delivery):
    async def advance(self, items: list[Item]) -> None:
        item = items[0]
        steps = {"conclude": self._conclude, "unconclude": self._unconclude, "sweep": self._sweep}
        await steps[item.kind](item)
        self.ledger.scrub()

    async def _conclude(self, item: Item) -> None:
        decided, agent, peer = item.decided, self.settings.agent, item.decided.peer
        edit = (await self.memory.records_of([item])).get(item)
        text = edit.items()[decided.place or 0].text if isinstance(edit, Edit) else ""
        parts = shaping.conclusion_parts(text)
        if not parts or item.state != "waiting":
            return self.record(item, Cancelled(item.id, FORGOTTEN if edit else GONE))
        if len(parts) > shaping.MOST_IN_REQUEST:
            raise Trouble(f"the entry would make over {shaping.MOST_IN_REQUEST} conclusions", 413)
        if self._follow_settings(item) or await self.honcho.make_peers(decided.workspace, agent, peer):
            return None
        if item.unknown_since:
            return await self._look(item)
        rows = [{"content": part, "observer_id": agent, "observed_id": peer} for part in parts]
        return self._adopt(item, await self.write([item], "conclusions", rows))

    async def _look(self, item: Item) -> None:
        settled = self.let_settle(item, item.unknown_since or "")
        strays = await self._strays(item)
        ids = [strays[digest].pop() for digest in item.decided.digests if strays[digest]]
        if len(ids) == len(item.decided.digests):
            self._adopt(item, ids)
        elif settled:  # before that, finding nothing proves nothing
            item.unknown_since = None

    def _adopt(self, item: Item, ids: list[str]) -> None:
        if item.writes > 1:
            self._plan_sweep(item, item)
        self.record(item, Sent(item.id, tuple(ids)))

    async def _unconclude(self, item: Item) -> None:
        conclusion = self.ledger.undone_by(item)
        if not conclusion:
            if item.decided.target or not self._follow_settings(item):
                self.record(item, Cancelled(item.id, "Honcho has no such conclusion"))
            return
        found = [
            await self.honcho.delete_conclusion(conclusion.decided.workspace, id) for id in conclusion.ids
        ]
        may_have_strays = conclusion.writes > (1 if conclusion.ids else 0)  # copies whose ids we lack
        if may_have_strays or not all(found):  # after a restore, Honcho may have it under a new id
            await self._delete_strays(conclusion)
        if may_have_strays:
            self._plan_sweep(item, conclusion)
        self.record(item, Sent(item.id, conclusion.ids, undoes=conclusion.id))

    def _plan_sweep(self, after: Item, conclusion: Item) -> None:
        """Look once more later, for a copy that lands late."""
        workspace = conclusion.decided.workspace
        self.ledger.decide(Decided(f"{after.id}/sweep", "sweep", workspace=workspace, target=conclusion.id))

    async def _sweep(self, item: Item) -> None:
        if self.let_settle(item, times.now(), SWEEP_PATIENCE):
            await self._delete_strays(self.ledger.subject(item))
            self.record(item, Sent(item.id))

    def _follow_settings(self, item: Item) -> bool:
        """Reroute an item that was decided under another name of the trusted workspace."""
        trusted = self.settings.workspaces.trusted
        if moved := item.decided.workspace != trusted:
            self.record(item, Rerouted(item.id, trusted))
        return moved

    async def _strays(self, conclusion: Item) -> dict[str, list[str]]:
        """Maps each part's digest to the ids of Honcho's copies that no item owns.

        They are matched here, by digest, so that this works for a text that has been forgotten.
        """
        decided = conclusion.decided
        rows = await self.honcho.stated(decided.workspace, self.settings.agent, decided.peer)
        owned = {id for items in self.ledger.conclusions.values() for item in items for id in item.ids}
        strays: dict[str, list[str]] = {digest: [] for digest in decided.digests}
        for row in rows:
            if row.id not in owned:
                strays.get(row.digest, []).append(row.id)
        return strays

    async def _delete_strays(self, conclusion: Item) -> None:
        for ids in (await self._strays(conclusion)).values():
            for id in ids:
                await self.honcho.delete_conclusion(conclusion.decided.workspace, id)
