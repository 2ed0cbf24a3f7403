"""These rules say what each text rests on: a note on its write, a write on its turn, a copy on its note."""

from collections.abc import Iterable, Mapping, Sequence

from boxmaker.bxcore.protocol.messages import is_reserved
from boxmaker.bxcore.protocol.records import HAND_EDIT, AnyRecord, Edit, Entry, Note, Source, Staged, Turn
from boxmaker.workers.memory.rules import notes

Authored = tuple[int, str]  # an entry's text, after the `seq` of the edit that wrote it
Ref = int | str | Authored  # a record's `seq`, a note's id, or an entry
Footprint = set[Ref]  # all that rests on some records


def authored(entry: Entry, edit: Edit) -> Authored:
    """Tells an entry of `edit` from the same words written by somebody else."""
    return entry.by or edit.seq, entry.text


def name_sources(edit: Edit, known: Mapping[str, Note]) -> None:
    """Gives each copy that an edit makes its sources, unless it has some."""
    for entry in edit.added if edit.promotes else ():
        # One edit may copy several notes. An entry that is none of them word for word draws on them all.
        copied = [id for id in edit.promotes if id in known and known[id].text == entry.text]
        entry.sources = entry.sources or [Source(note=id) for id in copied or edit.promotes]
    for note in edit.notes_added if edit.removed else ():
        if note.source and not note.sources:
            places = (at for at, entry in enumerate(edit.removed) if notes.escaped(entry.text) == note.text)
            note.sources = [Source(entry=at) for at in places]
    if edit.action == HAND_EDIT and edit.notes_removed:  # a note that is reworded gets a new id
        by_header = {(note.time, note.session): note.id for note in edit.notes_removed if note.time}
        for note in edit.notes_added:
            if note.id not in known and (old := by_header.get((note.time, note.session))):
                note.sources = note.sources or [Source(note=old)]


class Lineage:
    """A text keeps its links when it is removed, since an undo may bring it back."""

    def __init__(self) -> None:
        self._sources: dict[Ref, Sequence[Ref]] = {}
        self._dependents: dict[Ref, list[Ref]] = {}
        self._staged: dict[str, int] = {}
        self.reworded: dict[Authored, int] = {}  # each with the edit that put something in its place
        self.open_writes: dict[str, dict[int, str]] = {}  # of each session since its last turn, with times

    def resting_on(self, refs: Iterable[Ref]) -> list[Ref]:
        """Lists `refs`, and all that rests on them, however indirectly."""
        return _reach(refs, self._dependents)

    def behind(self, ref: Ref) -> list[Ref]:
        """Lists all that a text rests on, the nearest first."""
        return _reach([ref], self._sources)[1:]

    def tell(self, record: AnyRecord) -> None:
        if type(record) is Turn:
            if record.session in self.open_writes and not record.imported:
                since_last_turn = self.open_writes.pop(record.session)
                for write in since_last_turn if record.writes is None else record.writes:
                    self._link(write, [record.seq])
        elif type(record) is Staged:
            self._staged[record.id] = record.seq
            self._open(record)
        elif type(record) is Edit:
            if record.accepts in self._staged:
                self._link(record.seq, [self._staged[record.accepts]])
            else:
                self._open(record)
            self._tell_texts(record)

    def _open(self, write: Edit | Staged) -> None:
        if not (write.imported or is_reserved(write.session)):
            self.open_writes.setdefault(write.session, {})[write.seq] = write.time

    def _tell_texts(self, edit: Edit) -> None:
        def named(item: Entry | Note) -> list[Ref]:
            return [
                source.turn or source.note or authored(edit.removed[source.entry or 0], edit)
                for source in item.sources
                if source.entry is None or source.entry < len(edit.removed)
            ]

        for entry in edit.added:
            self._link(authored(entry, edit), [entry.by or edit.seq, *named(entry)])
        for note in edit.notes_added:
            # A moved entry is its author's, and not of the write that moved it.
            self._link(note.id, (note.source and named(note)) or [edit.seq, *named(note)])
        if edit.added and not edit.promotes:
            self.reworded |= {authored(entry, edit): edit.seq for entry in edit.removed}

    def _link(self, ref: Ref, sources: Sequence[Ref]) -> None:
        if ref not in self._sources:
            self._sources[ref] = tuple(sources)
            for source in sources:
                self._dependents.setdefault(source, []).append(ref)


def _reach(start: Iterable[Ref], links: Mapping[Ref, Sequence[Ref]]) -> list[Ref]:
    found = list(seen := dict.fromkeys(start))
    for ref in found:  # which grows
        for other in links.get(ref, ()):
            if other not in seen:
                seen[other] = None
                found.append(other)
    return found


def has_write(footprint: Footprint, staged: Staged) -> bool:
    return not footprint.isdisjoint([staged.seq, *staged.promotes])
