"""Says what the ledger's lines add up to, and the rules that a line can break. No I/O."""

from bisect import insort
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Container, Hashable, Set

from boxmaker.bxcore.protocol.sync import HonchoSession
from boxmaker.workers.honcho_sync.ledger import records
from boxmaker.workers.honcho_sync.ledger.item import Item, Progress
from boxmaker.workers.honcho_sync.ledger.records import Decided

LONG_AGO = "1970-01-01T00:00:00.000Z"
WRITES = ("turn", "share", "conclude")  # the other kinds of item delete something


class Damage(Exception):
    """This is a line that cannot follow those before it."""


class LedgerState:
    def __init__(self) -> None:
        self.began = ""
        self.decided: set[str] = set()
        self.items: dict[str, Item] = {}  # but for turns that are over, which are nearly all of a long ledger
        self.waiting: dict[str, Item] = {}
        self.lanes = OrderedDict[Hashable, list[Item]]()  # the same, in the order that they must keep
        self.failed: dict[str, Item] = {}
        self.skips = Counter[str]()
        self.sent = 0
        self.cancelled = 0
        self.newest: Item | None = None  # of the highest `seq`: where reading the logs goes on
        self.walked: dict[str, int] = {}  # for each session, the turn last decided
        self.conclusions: dict[tuple[str, ...], list[Item]] = {}  # by digests; none that was deleted
        self.held = defaultdict[HonchoSession, list[int]](list)  # each `seq` written there since its purge
        self.doubt: records.Doubted | None = None
        self.abandoned_at = LONG_AGO  # the latest write whose outcome nobody will look for
        self.unscrubbed: list[Item] = []  # forgotten, with their digests still in the ledger

    def apply(self, line: records.AnyLine) -> None:
        if not self.began and not isinstance(line, records.Began):
            raise Damage("the first line is not when sync began")
        match line:
            case Decided():
                self._decide(line)
            case records.Attempted():
                item = self._waiting(line.item)
                item.writes += 1
                item.unknown_since = line.time
            case records.Sent():
                self._send(line)
            case records.Declined():
                item = self._waiting(line.item)
                item.writes = max(item.writes - 1, 0)
                item.unknown_since = LONG_AGO if item.writes else None  # an earlier one had settled
            case records.Deleting():
                self._waiting(line.item).deleting = True
            case records.Rerouted():
                self._abandon(item := self._waiting(line.item))
                item.decided.workspace, item.writes, item.unknown_since = line.workspace, 0, None
            case records.Failed():
                item = self.failed[line.item] = self._stop_waiting(line.item)
                item.state, item.reason = "failed", line.reason
                self._abandon(item)
            case records.Cancelled():
                has_failed = line.item in self.failed
                item = self.failed.pop(line.item) if has_failed else self._stop_waiting(line.item)
                item.state, item.reason = "cancelled", line.reason
                self.cancelled += 1
                self._abandon(item)
                self._settle(item)
            case records.Retried():
                if line.item not in self.failed:
                    raise Damage(f"item {line.item} is retried, but it has not failed")
                self._start_waiting(self.failed.pop(line.item))
            case records.Forgotten():
                item = self._known(line.item)
                item.forgotten = True
                if any(digest.strip("0") for digest in item.decided.digests):
                    self.unscrubbed.append(item)
            case records.Doubted():
                self.doubt, self.newest, self.walked = line, None, {}
                for item in (*self.waiting.values(), *self.failed.values()):
                    _call_in_doubt(item, line.time)
            case records.Began():
                if self.began:
                    raise Damage("sync began, but not on the first line")
                self.began = line.time

    def deletions(self) -> list[Item]:
        return [item for item in self.waiting.values() if item.kind not in WRITES]

    def items_of(self, seqs: Container[int]) -> list[Item]:
        return [item for item in self.items.values() if item.decided.seq in seqs]

    def sessions_holding(self, seqs: Set[int]) -> list[HonchoSession]:
        found = {session for session, held in self.held.items() if not seqs.isdisjoint(held)}
        for item in (*self.waiting.values(), *self.failed.values()):
            if item.writes and item.decided.honcho_session and item.decided.seq in seqs:
                found.add(item.decided.session)
        return sorted(found)

    def subject(self, item: Item) -> Item:
        """Returns the item whose digests `item` goes by."""
        return self.items[item.decided.target] if item.decided.target else item

    def lane_of(self, item: Item) -> Hashable:
        """Names an item's lane. Each session has one, and so has each entry."""
        if item.kind == "sweep":
            return item.id  # it waits long, and nothing depends on it
        if item.kind == "rebuild":
            return item.kind, item.decided.workspace
        return item.decided.honcho_session or self.subject(item).decided.digests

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
        removals = (item for item in self.lanes.get(entry.digests, ()) if item.kind == "unconclude")
        return bool(set(self.same_entry(entry)).difference(map(self.undone_by, removals)))

    def doubts(self, seq: int) -> bool:
        return self.doubt is not None and (self.doubt.through is None or seq <= self.doubt.through)

    def _decide(self, line: Decided) -> None:
        if line.item in self.decided:
            raise Damage(f"item {line.item} is decided twice")
        if line.target:
            self._known(line.target)
        item = self.items[line.item] = Item(line, len(self.decided), "skipped", line.skip)
        self.decided.add(line.item)
        if line.turn:
            self.walked[line.honcho_session] = line.turn
        if line.seq > (self.newest.decided.seq if self.newest else 0):
            self.newest = item
        if line.skip:
            self.skips[line.skip] += 1
            return self._settle(item)
        if line.kind == "conclude":
            self.conclusions.setdefault(line.digests, []).append(item)
        if self.doubt and self.doubts(line.seq):
            _call_in_doubt(item, self.doubt.time)
        return self._start_waiting(item)

    def _send(self, line: records.Sent) -> None:
        item = self._stop_waiting(line.item)
        item.state, item.unknown_since = "sent", None
        if item.kind not in ("sweep", "rebuild"):  # which are housekeeping
            self.sent += 1
        if item.kind == "conclude":
            item.ids = line.ids
        elif item.kind == "purge":
            self.held.pop(item.decided.session, None)
        elif line.undoes:
            self._delete(self._known(line.undoes))
        self._settle(item)

    def _delete(self, conclusion: Item) -> None:
        conclusion.state = "deleted"
        if conclusion.id in self.waiting:
            self._stop_waiting(conclusion.id)
        self.failed.pop(conclusion.id, None)  # or a retry would bring the entry back
        if conclusion in (alike := self.conclusions.get(conclusion.decided.digests, [])):
            alike.remove(conclusion)

    def _settle(self, item: Item) -> None:
        """Takes note of an item that has ended. Of a turn, only where it may be stored is worth keeping."""
        if item.writes and item.decided.honcho_session:
            self.held[item.decided.session].append(item.decided.seq)
        if item.kind == "turn":
            del self.items[item.id]

    def _abandon(self, item: Item) -> None:
        self.abandoned_at = max(self.abandoned_at, item.unknown_since or LONG_AGO)
        item.progress = Progress()

    def _start_waiting(self, item: Item) -> None:
        item.state, item.reason = "waiting", None
        self.waiting[item.id] = item
        # A retried item takes its old place.
        insort(self.lanes.setdefault(self.lane_of(item), []), item, key=lambda other: other.order)

    def _stop_waiting(self, name: str) -> Item:
        lane = self.lane_of(item := self._waiting(name))
        self.lanes[lane].remove(item)
        if not self.lanes[lane]:
            del self.lanes[lane]
        return self.waiting.pop(name)

    def _waiting(self, name: str) -> Item:
        if name not in self.waiting:
            raise Damage(f"item {name} is not waiting to be sent")
        return self.waiting[name]

    def _known(self, name: str) -> Item:
        if name not in self.items:
            raise Damage(f"item {name} was never decided")
        return self.items[name]


def _call_in_doubt(item: Item, time: str) -> None:
    if item.kind in WRITES:  # a deletion can simply be repeated
        item.writes, item.unknown_since = max(item.writes, 1), time
