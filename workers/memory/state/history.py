"""This view indexes the records themselves: edits by id, requests by key, imports by name."""

from array import array
from collections import Counter, defaultdict

from boxmaker.bxcore.protocol.records import AnyRecord, Edit, Turn

BUCKET = 3  # hex digits of a key's digest


class History:
    """Every `int` here is a `seq`, except in the counters."""

    def __init__(self) -> None:
        self.edits: dict[str, int] = {}
        self.undone: dict[str, str] = {}  # by which edit
        self._takes_back: dict[str, list[str]] = {}  # the edits that each undo or quarantine reversed
        self.erasures: list[int] = []
        self.forgotten: set[str] = set()  # keys, and the ids of notes
        self.retirements: list[int] = []  # edits that removed an entry or rejected a write
        self.promoted: set[str] = set()  # ids of notes
        self.batches: dict[str, array[int]] = {}
        self.turns_by_hour, self.edits_by_hour = Counter[str](), Counter[str]()
        self._edits_by_day: dict[str, int] = {}
        self._keys: defaultdict[str, bytearray] = defaultdict(bytearray)  # a quarter of a dict's memory

    @property
    def last_edit(self) -> int:
        return next(reversed(self.edits.values()), 0)

    @property
    def last_erasure(self) -> int:
        return self.erasures[-1] if self.erasures else 0

    def next_edit_id(self, time: str) -> str:
        day = time[:10]
        return f"{day}-{self._edits_by_day.get(day, 0) + 1:04}"

    def find_key(self, key: str) -> int:
        """Gives the latest `seq` with this key, or 0."""
        _, found, rest = self._keys[key[:BUCKET]].rpartition(f";{key}=".encode())
        return int(rest.partition(b";")[0]) if found else 0

    def tell(self, record: AnyRecord) -> None:
        if record.key:
            self._keys[record.key[:BUCKET]] += f";{record.key}={record.seq}".encode()
        if record.batch:
            self.batches.setdefault(record.batch, array("q")).append(record.seq)
        if type(record) is Turn:
            self.turns_by_hour[record.time[:13]] += 1
        elif type(record) is Edit:
            self._tell_edit(record)

    def _tell_edit(self, edit: Edit) -> None:
        self.edits[edit.id] = edit.seq
        self._edits_by_day[edit.id[:10]] = int(edit.id[11:])
        self.edits_by_hour[edit.time[:13]] += 1
        self.promoted.update(edit.promotes)
        if edit.removed or edit.turned_down:
            self.retirements.append(edit.seq)
        if undone := [edit.undoes] if edit.action == "undo" and edit.undoes else edit.reverts:
            self._takes_back[edit.id] = undone
            self._mark_undone(edit.id)
        if edit.erases:
            self.erasures.append(edit.seq)
            if edit.erases.takes_back:
                taken = edit.erases.records.keys()
                self.batches = {name: seqs for name, seqs in self.batches.items() if taken.isdisjoint(seqs)}
            else:
                self.forgotten.update(edit.erases.keys, edit.erases.notes)

    def _mark_undone(self, latest: str) -> None:
        """Follows a chain of undos, each of which brings back what the one before it undid."""
        chain = [latest]
        for by in chain:  # which grows
            for id in self._takes_back.get(by, ()):
                if by not in self.undone:
                    self.undone[id] = by
                elif self.undone.get(id) == by:
                    del self.undone[id]
                chain.append(id)
