"""What a forget reaches, and records without it. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from boxmaker.bxcore.records import (
    Answered,
    AnyRecord,
    Edit,
    Entry,
    Erasure,
    LoggedRecall,
    Note,
    Staged,
    Turn,
)
from boxmaker.bxcore.text import comparable
from boxmaker.workers.memory import arguments

FORGOTTEN_ANSWER = "this answer quoted a text that has since been forgotten"


def folded(text: str) -> str:
    return comparable(text).casefold()


@dataclass
class Target:
    """A text, in any case and spacing; or all that one session said."""

    needle: str = ""  # folded
    session: str | None = None
    # Entries and notes that go whatever they hold: the session's, or those whose match the journal masks.
    entry_texts: set[str] = field(default_factory=set)
    note_ids: set[str] = field(default_factory=set)

    def holds(self, *texts: str | None) -> bool:
        return bool(self.needle) and any(self.needle in folded(text) for text in texts if text)

    def reaches_entry(self, text: str | None) -> bool:
        return text in self.entry_texts or self.holds(text)

    def reaches(self, item: Entry | Note) -> bool:
        if isinstance(item, Note) and item.how == "noted":
            return item.id in self.note_ids or item.session == self.session or self.holds(item.text)
        return self.reaches_entry(item.text) or (isinstance(item, Note) and item.id in self.note_ids)

    def reaches_query(self, recall: LoggedRecall | None, line: bytes) -> bool:
        if recall is None:  # torn, yet it may hold words
            return self.holds(line.decode(errors="replace")) or f'"session":"{self.session}"'.encode() in line
        return bool(recall.query) and (recall.session == self.session or self.holds(recall.query))


def note_places(target: Target, record: AnyRecord, erasure: Erasure) -> None:
    """Add to `erasure` the places in `record` that `target` reaches."""
    own = record.session == target.session
    whole = False
    match record:
        case Turn():
            whole = not record.erased and (own or target.holds(record.user, record.reply, record.speaker))
        case Staged(args=args) if args:
            texts = [*arguments.texts(args), *arguments.olds(args)]
            whole = (
                own
                or any(map(target.reaches_entry, texts))
                or not target.note_ids.isdisjoint(record.promotes)
            )
        case Answered(reply=reply):
            quoted = reply.text.partition("\n")[2]
            whole = bool(quoted) and target.reaches_entry(quoted)
        case Edit():
            whole = bool(record.shared) and (own or target.holds(record.shared))
            if places := [at for at, item in enumerate(record.items()) if item.text and target.reaches(item)]:
                erasure.records[record.seq] = places
            olds = [
                at
                for at, meant in enumerate(record.meant)
                if meant.old and (own or target.reaches_entry(meant.old))
            ]
            if olds:
                erasure.meant[record.seq] = olds
    if whole:
        erasure.records[record.seq] = []


def erased_items(record: AnyRecord, erasure: Erasure) -> list[Entry | Note]:
    items = record.items() if isinstance(record, Edit) else []
    return [items[at] for at in erasure.records.get(record.seq, ())]


def doomed(records: Iterable[AnyRecord], erasure: Erasure) -> tuple[set[str], set[str]]:
    """The entries' texts and the notes' ids that the Markdown files must lose."""
    items = [item for record in records for item in erased_items(record, erasure) if item.text]
    return {i.text for i in items if isinstance(i, Entry)}, {i.id for i in items if isinstance(i, Note)}


def scrubbed(record: AnyRecord, erasure: Erasure) -> AnyRecord:
    """`record` without its erased texts. It keeps its numbers and its key, so a repeat stays a repeat."""
    match record:
        case Turn():
            return replace(record, user="", reply=None, speaker=None, erased=True)
        case Staged():
            return replace(record, args=None)
        case Answered():
            return replace(record, reply=replace(record.reply, text=FORGOTTEN_ANSWER))
        case Edit():
            for item in erased_items(record, erasure):
                item.text = ""
            for at in erasure.meant.get(record.seq, ()):
                record.meant[at].old = None
            return replace(record, shared="") if record.shared else record
    return record
