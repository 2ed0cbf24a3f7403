"""Says what a forget reaches, and records without it. Pure."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code
from boxmaker.bxcore.protocol import records
from boxmaker.bxcore.protocol.messages import olds_of, texts_of
from boxmaker.bxcore.protocol.records import AnyRecord, Edit, Entry, Erasure, Note, Staged, Turn
from boxmaker.bxcore.text import digest, ending_key, folded
from boxmaker.workers.memory.rules.lineage import Footprint, authored, has_write

FORGOTTEN_ANSWER = "this answer quoted a text that has since been forgotten"


@dataclass
class ForgetTarget:
    """This is a text, in any case and spacing; or all of one session, one import or one project."""

    needles: list[str]  # folded
    session: str | None = None
    batch: str | None = None
    brought: set[str] = field(default_factory=set)  # the sessions whose turns all came with that batch
    # These go whatever they hold: what rests on the target, and what the journal has only masked.
    reached: Footprint = field(default_factory=set)
    entry_texts: set[str] = field(default_factory=set)
    projects: frozenset[str] = frozenset()  # the names of one

    def owns(self, record: AnyRecord) -> bool:
        is_own = record.batch == self.batch if self.batch else record.session == self.session
        return is_own or record.project in self.projects or record.seq in self.reached

    def holds(self, *texts: str | None) -> bool:
        return any(_holds(text, needle) for needle in self.needles for text in texts if text)

    def reaches_entry(self, text: str | None) -> bool:
        return text in self.entry_texts or self.holds(text)

    def reaches(self, item: Entry | Note, edit: Edit) -> bool:
        if isinstance(item, Entry):
            is_reached = authored(item, edit) in self.reached
        else:
            is_reached = item.id in self.reached or (item.session == self.session and not item.source)
            is_reached |= item.project in self.projects
        return is_reached or (bool(self.needles) and self.reaches_entry(item.text))

    def reaches_query(self, recall: records.LoggedRecall | None, line: bytes) -> bool:
        if recall is None:  # torn, yet it may hold words
            return self.holds(line.decode(errors="replace")) or f'"session":"{self.session}"'.encode() in line
        is_own = recall.session == self.session or recall.project in self.projects
        return bool(recall.query) and (is_own or self.holds(recall.query))


def _holds(text: str, needle: str) -> bool:
    if text.isascii() and needle.partition(" ")[0] not in text.lower():
        return False  # as for nearly every text, at a tenth of the cost
    return needle in folded(text)


def note_places(target: ForgetTarget, record: AnyRecord, erasure: Erasure) -> None:
    """Add to `erasure` the places in `record` that `target` reaches."""
    own = target.owns(record)
    whole = False
    match record:
        case Turn(erased=False):
            texts = [record.user, record.reply, record.speaker, record.branch, *record.files]
            whole = own or target.holds(*texts)
        case records.Labelled(cause=cause) if cause:
            whole = own or record.session in target.brought or target.holds(cause)
        case records.Listed():
            whole = own and bool(record.file)
        case Staged(args=args) if args:
            texts = [*texts_of(args), *olds_of(args)]
            whole = own or any(map(target.reaches_entry, texts)) or has_write(target.reached, record)
        case records.Answered(reply=reply):
            quotes = target.holds(reply.text) or any(text in reply.text for text in target.entry_texts)
            whole = reply.code == Code.STALE and reply.text != FORGOTTEN_ANSWER and quotes
            whole |= own and bool(target.batch)
        case Edit():
            whole = bool(record.shared) and (own or target.holds(record.shared))
            items = enumerate(record.items())
            if places := [at for at, item in items if item.text and target.reaches(item, record)]:
                erasure.records[record.seq] = places
            olds = enumerate(meant.old for meant in record.meant)
            if places := [at for at, old in olds if old and (own or target.reaches_entry(old))]:
                erasure.meant[record.seq] = places
    if whole:
        erasure.records[record.seq] = []


def erased_items(record: AnyRecord, erasure: Erasure) -> list[Entry | Note]:
    items = record.items() if isinstance(record, Edit) else []
    return [items[at] for at in erasure.records.get(record.seq, ())]


def entry_key(edit: Edit, entry: Entry) -> str:
    """Names an entry that `edit` added, with nothing that would confirm a guess of its words."""
    return digest(edit.delivery, entry.file, str(entry.at), length=24)


def keys_of(record: AnyRecord, erasure: Erasure, target: ForgetTarget) -> Iterator[str]:
    """Yields the keys under which an export, a fork or a memory file would bring back what `record` loses."""
    if isinstance(record, Turn):
        yield record.lasting_key
    elif isinstance(record, records.Labelled) and record.cause:
        if ":" in record.cause or target.holds(record.cause):  # or it is only a kind, which many have
            yield digest(record.cause)
    elif record.key:
        yield record.key
    for item in erased_items(record, erasure):
        if isinstance(item, Entry):
            assert isinstance(record, Edit)
            yield from (entry_key(record, item) for added in record.added if added is item)
        elif item.session.startswith("import:"):  # where its headings end is not known, and they may change
            cuts = [0, *(cut.end() for cut in re.finditer(r":\s(?:\d+[.)] )?", item.text))]
            kept = (cut for cut in cuts if not target.holds(item.text[:cut]))
            yield from (ending_key(item.session, item.text[cut:]) for cut in kept)


def doomed(
    records: Iterable[AnyRecord], erasure: Erasure, authors: Mapping[tuple[str, str], int]
) -> tuple[set[tuple[str, str]], set[str]]:
    """Returns the entries, by file and text, and the notes' ids that the Markdown files must lose."""
    entries, note_ids = set(), set()
    for record in records:
        for item in erased_items(record, erasure):
            if isinstance(item, Note):
                note_ids |= {item.id} if item.text else set()
            elif authors.get((item.file, item.text)) == (item.by or record.seq):
                entries.add((str(item.file), item.text))
    return entries, note_ids


def scrubbed(record: AnyRecord, erasure: Erasure) -> AnyRecord:
    """Takes the erased texts out of `record`. It keeps its numbers and key, so a repeat stays a repeat."""
    if record.seq not in erasure.records and record.seq not in erasure.meant:
        return record
    if erasure.takes_back and record.batch and record.seq in erasure.records:
        record = replace(record, key=None, batch=None)
    match record:
        case Turn():
            return replace(record, user="", reply=None, speaker=None, files=[], branch=None, erased=True)
        case records.Labelled():
            return replace(record, cause=None)
        case records.Listed():
            return replace(record, file="")
        case Staged():
            return replace(record, args=None)
        case records.Answered():
            return replace(record, reply=replace(record.reply, text=FORGOTTEN_ANSWER))
        case Edit():
            for item in erased_items(record, erasure):
                item.text = ""
            for at in erasure.meant.get(record.seq, ()):
                record.meant[at].old = None
            return replace(record, shared="") if record.shared else record
    return record
