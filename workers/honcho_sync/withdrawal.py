"""Makes the items that take a text back out of Honcho, after a forget, a quarantine or a rewind."""

from boxmaker.bxcore.protocol.records import Edit, Erasure, Turn
from boxmaker.bxcore.protocol.sync import HonchoSession, ItemKind
from boxmaker.bxcore.protocol.views import Identity
from boxmaker.bxcore.settings import HonchoSettings
from boxmaker.workers.honcho_sync import decide, shaping
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.item import Item
from boxmaker.workers.honcho_sync.ledger.records import Cancelled, Decided, Forgotten
from boxmaker.workers.honcho_sync.memory_feed import MemoryFeed


class Withdrawal:
    """Its items are named after their `cause`, so that a record which is read again adds nothing."""

    def __init__(self, ledger: Ledger, cause: str, seq: int = 0) -> None:
        self._ledger = ledger
        self._cause = cause
        self._seq = seq
        self._workspaces: set[str] = set()  # where Honcho may have derived something from the text

    def quarantine(self, session: HonchoSession) -> None:
        # The session's waiting turns are rerouted when their turn comes, which is before the purge's.
        self._purge("purge", session)
        self._rebuild()

    async def forget(self, erasure: Erasure, memory: MemoryFeed, honcho: HonchoSettings) -> None:
        ledger, lost_a_removal = self._ledger, False
        for item, record in (await memory.records_of(ledger.items_of(erasure.records))).items():
            if not _is_erased(item, record):
                continue
            if item.kind == "unconclude":  # one that waits goes on, by its digests
                lost_a_removal |= item.state == "skipped"
            else:
                self._withdraw(item)
            if item.decided.digests and not item.forgotten:
                ledger.add(Forgotten(item.id))
        if lost_a_removal:  # it was erased before it was read, but the files tell which entries have left
            for item in absent(ledger, await memory.identity(), honcho):
                self._withdraw(item)
        if erasure.honcho_sessions:
            for session in ledger.sessions_holding({*erasure.records, *erasure.earlier}):
                self._purge(f"purge/{session.workspace}/{session.id}", session)
        self._rebuild()

    async def rewind(self, latest: Turn, memory: MemoryFeed) -> None:
        """Deletes each session that holds a rewound turn, and queues it anew. Delivery drops the rewound."""
        ledger, turns = self._ledger, await memory.turns(latest.session, 1, latest.turn - 1)
        for session in ledger.sessions_holding({turn.seq for turn in turns if turn.turn in latest.rewinds}):
            if session.id != shaping.session_name(latest.session):
                continue  # it holds that `seq` of logs that were replaced since
            coming = (item.decided for item in ledger.lanes.get(session.id, ()))
            held = {*ledger.held[session], *(each.seq for each in coming if each.session == session)}
            self._purge(f"purge/{session.workspace}", session)
            for turn in turns:
                if turn.seq in held:
                    self._queue(f"{turn.delivery}/{self._cause}", "turn", turn.seq, session)

    def unconclude(self, item: Item) -> None:
        name, workspace = f"{self._cause}/{item.id}", item.decided.workspace
        self._ledger.decide(Decided(name, "unconclude", self._seq, workspace=workspace, target=item.id))

    def _withdraw(self, item: Item) -> None:
        if item.state in ("waiting", "failed"):
            self._ledger.add(Cancelled(item.id, decide.FORGOTTEN))
        if item.kind == "conclude" and item.writes:
            self._workspaces.add(item.decided.workspace)  # deductions outlive a conclusion
            if item.state != "deleted":
                self.unconclude(item)

    def _purge(self, name: str, session: HonchoSession) -> None:
        self._workspaces.add(session.workspace)
        self._queue(f"{self._cause}/{name}", "purge", self._seq, session)

    def _queue(self, name: str, kind: ItemKind, seq: int, session: HonchoSession) -> None:
        self._ledger.decide(Decided(name, kind, seq, workspace=session.workspace, honcho_session=session.id))

    def _rebuild(self) -> None:
        for workspace in sorted(self._workspaces):
            self._ledger.decide(Decided(f"{self._cause}/rebuild/{workspace}", "rebuild", workspace=workspace))


def absent(ledger: Ledger, identity: Identity, honcho: HonchoSettings) -> list[Item]:
    """Returns the conclusions in the trusted workspace whose entries are in no file."""
    entries = ((file.name, entry.text) for file in identity.files for entry in file.entries)
    present = {(decide.peer_of(file, honcho), decide.digests_of(text)) for file, text in entries}
    return [
        item
        for digests, items in ledger.conclusions.items()
        for item in items
        if item.decided.workspace == honcho.workspaces.trusted and (item.decided.peer, digests) not in present
    ]


def _is_erased(item: Item, record: Edit | Turn) -> bool:
    if isinstance(record, Turn):
        return record.erased
    if item.decided.place is not None:
        return not record.items()[item.decided.place].text
    return item.kind == "share" and not record.shared
