"""Delivers turns and shares as messages."""

from itertools import takewhile
from typing import Any

from boxmaker.bxcore.protocol.records import Edit, Turn
from boxmaker.workers.honcho_sync import decide, shaping
from boxmaker.workers.honcho_sync.delivery.attempts import GONE, Delivery
from boxmaker.workers.honcho_sync.honcho import Message
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import Cancelled, Rerouted, Sent
from boxmaker.workers.honcho_sync.shaping import MOST_IN_REQUEST

BATCH_CHARACTERS = 200_000  # a batch stays under the 1 MB that gateways commonly allow

Rows = list[dict[str, Any]]


def rows_of(record: Edit | Turn, agent: str) -> Rows:
    """Returns the messages of a turn or a share. Their metadata is how an unknown outcome is looked up."""
    if isinstance(record, Turn):
        said = [(record.speaker, record.user), (agent, record.reply or "")]
    else:
        said = [(agent, record.shared or "")]
    parts = [(peer, part) for peer, text in said for part in shaping.message_parts(text)]
    return [
        {
            "content": part,
            "peer_id": peer,
            "created_at": record.time,
            "metadata": {"delivery_id": record.delivery, "part": number},
        }
        for number, (peer, part) in enumerate(parts)
    ]


class MessageDelivery(Delivery):
    async def advance(self, items: list[Item]) -> None:
        first = items[0]
        batch = [first]
        if _may_join(first, first):
            batch += takewhile(lambda item: _may_join(item, first), items[1:])
        records = await self._check(batch)
        if first not in records or await self._prepare(first, records[first]):
            return None
        rows = {item: rows_of(record, self.settings.agent) for item, record in records.items()}
        return await (self._look(first, rows[first]) if first.unknown_since else self._post(rows))

    async def _check(self, batch: list[Item]) -> dict[Item, Edit | Turn]:
        """Decide again, by the labels and settings of now. Returns those that are still to go as planned."""
        records = await self.memory.records_of(batch)
        standings = await self.memory.standings(records.values())
        for item in batch:
            if not (record := records.get(item)):
                self.record(item, Cancelled(item.id, GONE))
                continue
            now = standings[record.session]
            if isinstance(record, Turn):
                again = decide.decide_turn(record, now, self.ledger.began, self.settings)
            else:
                again = decide.decide_share(record, now, self.ledger.began, self.settings)
            if again.skip:
                self.record(item, Cancelled(item.id, again.skip))
            elif again.workspace != item.decided.workspace:
                self.record(item, Rerouted(item.id, again.workspace))
                return {}
        return {item: record for item, record in records.items() if item.state == "waiting"}

    async def _prepare(self, item: Item, record: Edit | Turn) -> bool:
        workspace, session = item.decided.workspace, item.decided.honcho_session
        if isinstance(record, Edit):
            return await self.honcho.make_workspace(workspace)
        return await self.honcho.make_session(workspace, session, self.settings.agent, record.speaker or "")

    async def _look(self, item: Item, rows: Rows) -> None:
        settled = self.let_settle(item, item.unknown_since or "")
        filters = {"metadata": {"delivery_id": item.delivery}}
        parts = item.progress.parts
        for message in await self.honcho.find(item.decided.workspace, _path(item), filters, Message):
            metadata = message.metadata or {}
            if metadata.get("delivery_id") == item.delivery and metadata.get("part") in range(len(rows)):
                parts.setdefault(metadata["part"], message.id)
        if not self._finish(item, rows) and settled:  # before that, finding nothing proves nothing
            item.unknown_since = None

    async def _post(self, rows: dict[Item, Rows]) -> None:
        going: list[tuple[Item, int]] = []
        size = 0
        for item, own in rows.items():
            missing = [part for part in range(len(own)) if part not in item.progress.parts]
            size += sum(len(own[part]["content"]) for part in missing)
            if going and (len(going) + len(missing) > MOST_IN_REQUEST or size > BATCH_CHARACTERS):
                break
            going += [(item, part) for part in missing[:MOST_IN_REQUEST]]
        items = list(dict.fromkeys(item for item, _ in going))
        ids = await self.write(items, _path(items[0]), [rows[item][part] for item, part in going])
        for (item, part), id in zip(going, ids, strict=True):
            item.progress.parts[part] = id
        for item in items:
            if not self._finish(item, rows[item]):
                item.unknown_since = None  # a turn too long for one request: the rest goes next

    def _finish(self, item: Item, rows: Rows) -> bool:
        parts = item.progress.parts
        if len(parts) == len(rows):
            self.record(item, Sent(item.id, tuple(id for _, id in sorted(parts.items()))))
        return len(parts) == len(rows)


def _may_join(item: Item, first: Item) -> bool:
    """Tells whether an item is fresh, and bound for the same place as the first of its batch."""
    is_alike = (item.kind, item.decided.workspace) == (first.kind, first.decided.workspace)
    return is_alike and not item.writes and not item.progress.alone


def _path(item: Item) -> str:
    return f"sessions/{item.decided.honcho_session}/messages"
