"""Says what the ledger's lines add up to, and the rules that a line can break. No I/O."""

from collections import Counter
from collections.abc import Callable, Iterable, Set
from typing import Any

from boxmaker.bxcore.protocol.sync import HonchoSession, ItemView
from boxmaker.workers.honcho_sync.ledger import records
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import Decided
from boxmaker.workers.honcho_sync.ledger.settled import SettledTurns, TurnOutcome

LONG_AGO = "1970-01-01T00:00:00.000Z"
DELETIONS = ("unconclude", "sweep", "purge", "rebuild")
HOUSEKEEPING = ("sweep", "rebuild")  # not counted as sent


class Damage(Exception):
    """This is a line that cannot follow those before it."""


class LedgerState:
    def __init__(self) -> None:
        self.began = ""
        self.count = 0  # of all items
        self.items: dict[str, Item] = {}  # all but the settled turns
        self.settled = SettledTurns([], {})
        self.waiting: dict[str, Item] = {}
        self.deletions: dict[str, Item] = {}  # those among the waiting
        self.failed: dict[str, Item] = {}
        self.skips = Counter[str]()
        self.sent = 0
        self.cancelled = 0
        self.newest: Item | None = None  # of the highest `seq`: where reading the logs goes on
        self.walked: dict[str, int] = {}  # for each session, the turn last decided
        self.conclusions: dict[tuple[str, ...], list[Item]] = {}  # by digests; none that was deleted
        self.doubt: records.Doubted | None = None
        self.abandoned_at = LONG_AGO  # the latest write whose outcome nobody will look for
        self.unscrubbed: list[Item] = []  # forgotten, with their digests still in the ledger
        self.purged: dict[tuple[str, str], int] = {}  # the `order` of each session's latest purge
        self._by_seq: dict[int, list[Item]] = {}
        self._rules: dict[type, Callable[[Any], None]] = {
            records.Began: self._began,
            records.Decided: self._decided,
            records.Attempted: self._attempted,
            records.Declined: self._declined,
            records.Deleting: self._deleting,
            records.Rerouted: self._rerouted,
            records.Sent: self._sent,
            records.Failed: self._failed,
            records.Cancelled: self._cancelled,
            records.Retried: self._retried,
            records.Forgotten: self._forgotten,
            records.Doubted: self._doubted,
        }

    def apply(self, line: records.AnyLine) -> None:
        if not self.began and not isinstance(line, records.Began):
            raise Damage("the first line is not when sync began")
        self._rules[type(line)](line)

    def hold(self, item: Item) -> None:
        """Put an item wherever it must be found."""
        decided = item.decided
        self.items[decided.item] = item
        self._by_seq.setdefault(decided.seq, []).append(item)
        if item.state == "waiting":
            self._start_waiting(item)
        elif item.state == "failed":
            self.failed[decided.item] = item
        if decided.kind == "conclude" and item.state not in ("skipped", "deleted"):
            self.conclusions.setdefault(decided.digests, []).append(item)

    def is_decided(self, name: str, seq: int) -> bool:
        return name in self.items or self.settled.has(name, seq)

    def items_of(self, seqs: Iterable[int]) -> list[Item]:
        """Returns the items of these records, but for settled turns."""
        return [item for seq in seqs if seq for item in self._by_seq.get(seq, ())]

    def views_of(self, seqs: Set[int]) -> list[ItemView]:
        items = self.items_of(seqs)
        for seq, order, it in self.settled.among(seqs):
            decided = Decided("", "turn", seq, workspace=it.workspace, honcho_session=it.honcho_session)
            items.append(Item(decided, order, it.state, it.reason, it.written))
        return [self.view(item) for item in sorted(items, key=lambda item: item.order)]

    def sessions_holding(self, seqs: Set[int]) -> list[HonchoSession]:
        views = map(self.view, self.items_of(seqs))
        held = {
            (it.workspace or "", it.honcho_session) for it in views if it.maybe_stored and it.honcho_session
        }
        for _, order, it in self.settled.among(seqs):
            if it.written and order > self.purged.get((it.workspace, it.honcho_session), -1):
                held.add((it.workspace, it.honcho_session))
        return [HonchoSession(workspace, id) for workspace, id in sorted(held)]

    def subject(self, item: Item) -> Item:
        """Returns the item whose digests `item` goes by."""
        return self.items[item.decided.target] if item.decided.target else item

    def same_entry(self, entry: Decided) -> list[Item]:
        """Returns the conclusions, sent or yet to be, with this workspace, peer and text; the latest last."""
        return [
            other
            for other in self.conclusions.get(entry.digests, ())
            if other.state != "cancelled"
            and (other.decided.workspace, other.decided.peer) == (entry.workspace, entry.peer)
        ]

    def undone_by(self, unconclude: Item) -> Item | None:
        if unconclude.decided.target:
            target = self.subject(unconclude)
            return None if target.state == "deleted" else target
        earlier = [other for other in self.same_entry(unconclude.decided) if other.order < unconclude.order]
        return earlier[-1] if earlier else None

    def stands(self, entry: Decided) -> bool:
        """Tells whether Honcho will hold this entry once nothing waits."""
        standing = self.same_entry(entry)
        for item in self.deletions.values() if standing else ():
            if item.kind == "unconclude" and (undone := self.undone_by(item)) in standing:
                standing.remove(undone)
        return bool(standing)

    def doubts(self, seq: int) -> bool:
        return self.doubt is not None and (self.doubt.through is None or seq <= self.doubt.through)

    def view(self, item: Item) -> ItemView:
        decided = item.decided
        purged = item.order < self.purged.get((decided.workspace, decided.honcho_session), 0)
        state = "deleted" if purged and item.state == "sent" and item.kind != "purge" else item.state
        return ItemView(
            seq=decided.seq,
            place=decided.place,
            kind=decided.kind,
            state=state,
            reason=item.reason,
            workspace=decided.workspace or None,
            honcho_session=decided.honcho_session if decided.workspace and decided.honcho_session else None,
            maybe_stored=item.writes > 0 and state != "deleted" and not purged,
        )

    def _began(self, line: records.Began) -> None:
        if self.began:
            raise Damage("sync began, but not on the first line")
        self.began = line.time

    def _decided(self, line: Decided) -> None:
        if self.is_decided(line.item, line.seq):
            raise Damage(f"item {line.item} is decided twice")
        if line.target:
            self._known(line.target)
        self.hold(item := Item(line, self.count, "skipped" if line.skip else "waiting", line.skip))
        self.count += 1
        if line.turn:
            self.walked[line.honcho_session] = line.turn
        if line.seq > (self.newest.decided.seq if self.newest else 0):
            self.newest = item
        if line.skip:
            self.skips[line.skip] += 1
            self._settle(item)
        elif self.doubt and self.doubts(line.seq):
            self._call_in_doubt(item, self.doubt.time)

    def _attempted(self, line: records.Attempted) -> None:
        item = self._waiting(line.item)
        item.writes += 1
        item.unknown_since = line.time

    def _declined(self, line: records.Declined) -> None:
        item = self._waiting(line.item)
        item.writes = max(item.writes - 1, 0)
        item.unknown_since = LONG_AGO if item.writes else None  # an earlier one had settled

    def _deleting(self, line: records.Deleting) -> None:
        self._waiting(line.item).deleting = True

    def _rerouted(self, line: records.Rerouted) -> None:
        item = self._waiting(line.item)
        self._abandon(item)
        item.decided.workspace, item.writes, item.unknown_since = line.workspace, 0, None

    def _sent(self, line: records.Sent) -> None:
        item = self._stop_waiting(line.item)
        item.state, item.unknown_since = "sent", None
        kind = item.decided.kind
        if kind not in HOUSEKEEPING:
            self.sent += 1
        if kind == "conclude":
            item.ids = line.ids
        elif kind == "purge":
            self.purged[item.decided.workspace, item.decided.honcho_session] = item.order
        elif line.undoes:
            self._delete(self._known(line.undoes))
        self._settle(item)

    def _failed(self, line: records.Failed) -> None:
        item = self.failed[line.item] = self._stop_waiting(line.item)
        item.state, item.reason = "failed", line.reason
        self._abandon(item)

    def _cancelled(self, line: records.Cancelled) -> None:
        item = self.failed.pop(line.item) if line.item in self.failed else self._stop_waiting(line.item)
        item.state, item.reason = "cancelled", line.reason
        self.cancelled += 1
        self._abandon(item)
        self._settle(item)

    def _retried(self, line: records.Retried) -> None:
        if line.item not in self.failed:
            raise Damage(f"item {line.item} is retried, but it has not failed")
        item = self.failed.pop(line.item)
        item.state, item.reason = "waiting", None
        self._start_waiting(item)

    def _forgotten(self, line: records.Forgotten) -> None:
        item = self._known(line.item)
        item.forgotten = True
        if any(digest.strip("0") for digest in item.decided.digests):
            self.unscrubbed.append(item)

    def _doubted(self, line: records.Doubted) -> None:
        self.doubt, self.newest, self.walked = line, None, {}
        for item in (*self.waiting.values(), *self.failed.values()):
            self._call_in_doubt(item, line.time)

    def _delete(self, conclusion: Item) -> None:
        conclusion.state = "deleted"
        self.waiting.pop(conclusion.id, None)
        self.failed.pop(conclusion.id, None)  # or a retry would bring the entry back
        if conclusion in (alike := self.conclusions.get(conclusion.decided.digests, [])):
            alike.remove(conclusion)

    def _settle(self, item: Item) -> None:
        """Keeps only the outcome of a turn that has ended, since nothing more can happen to it."""
        decided = item.decided
        if decided.kind == "turn":
            del self.items[decided.item]
            self._by_seq[decided.seq].remove(item)
            if not self._by_seq[decided.seq]:
                del self._by_seq[decided.seq]
            outcome = TurnOutcome(
                decided.workspace, decided.honcho_session, item.state, item.reason, item.writes > 0
            )
            self.settled.add(decided.item, decided.seq, item.order, outcome)

    def _abandon(self, item: Item) -> None:
        self.abandoned_at = max(self.abandoned_at, item.unknown_since or LONG_AGO)

    @staticmethod
    def _call_in_doubt(item: Item, time: str) -> None:
        if item.kind in ("turn", "share", "conclude"):  # a deletion can simply be repeated
            item.writes, item.unknown_since = max(item.writes, 1), time

    def _waiting(self, name: str) -> Item:
        if name not in self.waiting:
            raise Damage(f"item {name} is not waiting to be sent")
        return self.waiting[name]

    def _start_waiting(self, item: Item) -> None:
        self.waiting[item.decided.item] = item
        if item.decided.kind in DELETIONS:
            self.deletions[item.id] = item

    def _stop_waiting(self, name: str) -> Item:
        self.deletions.pop(name, None)
        return self.waiting.pop(self._waiting(name).id)

    def _known(self, name: str) -> Item:
        if name not in self.items:
            raise Damage(f"item {name} was never decided")
        return self.items[name]
