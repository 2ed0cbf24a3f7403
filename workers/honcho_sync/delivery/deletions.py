"""Deletes a session, and what Honcho derived. Honcho works in the background, so both end with a look."""

import trio
from msgspec import Struct

from boxmaker.workers.honcho_sync.delivery.attempts import Delivery
from boxmaker.workers.honcho_sync.delivery.outages import pause
from boxmaker.workers.honcho_sync.honcho import Conclusion, Created, Trouble, decode
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import Deleting, Sent

DERIVED_LEVELS = ["deductive", "inductive", "contradiction"]  # all but "explicit"
DREAMS_ARE_OFF = 400

Pair = tuple[str, str]  # who observes whom


class PeerCard(Struct):
    peer_card: list[str] | None = None


class QueueStatus(Struct):
    in_progress_work_units: int


class DeletionDelivery(Delivery):
    async def advance(self, items: list[Item]) -> None:
        await (self._purge(items[0]) if items[0].kind == "purge" else self._rebuild(*items))

    async def _purge(self, item: Item) -> None:
        # A write that landed after the deletion would make the session anew.
        if not self.let_settle(item, self.ledger.abandoned_at):
            return None
        honcho, workspace, session = self.honcho, item.decided.workspace, item.decided.honcho_session
        if not item.deleting and await honcho.delete(workspace, f"sessions/{session}"):
            self.record(item, Deleting(item.id))
            self.ledger.commit()
        gone = not await honcho.lists_any(workspace, f"sessions/{session}/messages", {})
        # A session is not listed while it is deleted. If it is back, another agent has made it anew.
        if gone or (item.deleting and await honcho.lists_any(workspace, "sessions", {"id": session})):
            return self.record(item, Sent(item.id))
        return _look_again(item)

    async def _rebuild(self, item: Item, *alike: Item) -> None:
        """Deletes all that our text could feed, since Honcho does not say what a deduction came from."""
        honcho, workspace = self.honcho, item.decided.workspace
        agent, owner = self.settings.agent, self.settings.owner
        await honcho.make_workspace(workspace)
        peers = [peer.id for peer in await honcho.find(workspace, "peers", {}, Created)]
        pairs = {(observer, peer) for peer in peers for observer in (agent, peer) if observer in peers}
        for row in await self._deductions(workspace, pairs):
            await honcho.delete_conclusion(workspace, row.id)
        for pair in sorted(pairs):  # even one that reads as empty: Honcho may answer from a stale cache
            await honcho.call(workspace, "PUT", _card_path(pair), {"peer_card": []})
        if not await self._is_clear(workspace, pairs):
            return _look_again(item)
        if await honcho.lists_any(workspace, "conclusions", {"observer_id": agent, "observed_id": owner}):
            await self._ask_for_a_new_card(workspace)
        return self.ledger.add(*(Sent(each.id) for each in (item, *alike)))

    async def _is_clear(self, workspace: str, pairs: set[Pair]) -> bool:
        # First: a dream that read the text before it went is either still at work, or has left its traces.
        queue = decode(await self.honcho.call(workspace, "GET", "queue/status"), QueueStatus)
        if queue.in_progress_work_units or await self._deductions(workspace, pairs):
            return False
        for pair in sorted(pairs):
            if decode(await self.honcho.call(workspace, "GET", _card_path(pair)), PeerCard).peer_card:
                return False
        return True

    async def _deductions(self, workspace: str, pairs: set[Pair]) -> list[Conclusion]:
        rows = await self.honcho.conclusions(workspace, {"level": {"in": DERIVED_LEVELS}})
        derived = (row for row in rows if row.level in DERIVED_LEVELS)
        return [row for row in derived if (row.observer_id, row.observed_id) in pairs]

    async def _ask_for_a_new_card(self, workspace: str) -> None:
        pair = {"observer": self.settings.agent, "observed": self.settings.owner}
        dream = {**pair, "dream_type": "card_refresh", "rebuild": True}
        try:
            await self.honcho.call(workspace, "POST", "schedule_dream", dream)
        except Trouble as trouble:
            if trouble.status not in (DREAMS_ARE_OFF, 422):  # or it knows no such dream; the card stays empty
                raise


def _look_again(item: Item) -> None:
    item.progress.looks += 1
    item.progress.due = trio.current_time() + pause(item.progress.looks)


def _card_path(pair: Pair) -> str:
    return f"peers/{pair[0]}/card?target={pair[1]}"
