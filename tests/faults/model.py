"""What memory should hold, in the plainest terms. It shares no code with the service, and keeps no order."""

from dataclasses import dataclass, field

CLASSES = ("public", "private", "secret")


@dataclass
class Session:
    class_: str
    untrusted: bool = False
    project: str | None = field(default=None, compare=False)

    @property
    def is_tainted(self):
        return self.untrusted or self.class_ == "secret"

    def rise(self, class_=None, untrusted=False):
        self.class_ = max(self.class_, class_ or "public", key=CLASSES.index)
        self.untrusted |= untrusted


@dataclass(eq=False)
class Note:
    text: str
    class_: str
    untrusted: bool
    id: str = ""  # the service's, once it has been seen
    meant: tuple | None = None  # the file and the `old` of the write that it was
    source: str | None = None
    project: str | None = None
    supersedes: "list[Note]" = field(default_factory=list, repr=False)  # a note, with its copies
    withdrawn_by: "Change | None" = field(default=None, repr=False)


@dataclass
class Write:
    """Any write, as what it takes out of a file and puts in. A note has no file."""

    action: str
    file: str | None
    olds: list[str]
    texts: list[str]
    promotes: Note | None = field(default=None, compare=False)
    supersedes: Note | None = field(default=None, compare=False)


@dataclass(eq=False)
class Change:
    file: str | None = None
    removed: set[str] = field(default_factory=set)
    added: set[str] = field(default_factory=set)
    notes_removed: list[Note] = field(default_factory=list)
    notes_added: list[Note] = field(default_factory=list)
    undoes: "Change | None" = None
    copies: Note | None = field(default=None, repr=False)
    undone: bool = False
    by_hand: bool = False
    authors: dict = field(default_factory=dict, repr=False)  # the change that wrote each of its entries


class Model:
    """A method gives a `Change` that it has made, or a word: an error's code, `staged` or `unchanged`."""

    def __init__(self, limit, is_refused, is_flagged):
        self.limit, self._is_refused, self._is_flagged = limit, is_refused, is_flagged
        self.entries = {"memory.md": set(), "user.md": set()}
        self.notes = []
        self.ever = []  # every note that there has been
        self.sessions = {}
        self.authors = {}  # the change that wrote each entry; an undo only brings one back

    def enter(self, id, labels):
        session = self.sessions.setdefault(id, Session(labels.get("class", "private")))
        session.rise(labels.get("class"), labels.get("untrusted", False))
        session.project = labels.get("project", session.project)
        return session

    def is_superseded(self, note, by_way_of=None):
        """By a note that is there, directly or through notes that are gone."""
        return self._is_withdrawn(note) or any(
            other in self.notes or self.is_superseded(note, other)
            for other in self.ever
            if (by_way_of or note) in other.supersedes and not other.untrusted
            if other.class_ != "secret" or note.class_ == "secret"
        )

    def _is_withdrawn(self, note):
        return bool(note.withdrawn_by) and not note.withdrawn_by.undone

    def copies_of(self, note):
        return [other for other in self.notes if (other.text, other.project) == (note.text, note.project)]

    def write(self, session, write, *, review=False, by_owner=False):
        note = write.promotes
        if note and not by_owner and (note not in self.notes or self.is_superseded(note)):
            return "stale"
        if note and not by_owner and (note.untrusted or note.class_ == "secret"):
            return "not-allowed"
        if any(map(self._is_refused, write.texts)):
            return "refused"
        flagged = not by_owner and any(map(self._is_flagged, write.texts))
        meant = write.file and (write.file, write.olds[0] if write.action == "replace" else None)
        as_notes = [
            Note(
                text,
                session.class_,
                session.untrusted or flagged,
                meant=meant,
                project=session.project,
                supersedes=self.copies_of(write.supersedes) if write.supersedes else [],
            )
            for text in write.texts
        ]
        if session.is_tainted and write.action in ("remove", "consolidate"):
            return "not-allowed"
        if session.is_tainted or write.action == "note":
            change = Change(notes_added=as_notes)
            if write.supersedes and not (session.is_tainted or flagged):
                self._take_out_copies(change, write.supersedes)
            return self.apply(change)
        before = self.entries[write.file]
        if not before.issuperset(write.olds):
            return "stale"
        if flagged:
            return self.apply(Change(notes_added=as_notes))
        after = before.difference(write.olds).union(write.texts)
        if after == before:
            return "unchanged"
        if self._overflows(before, after):
            for diverted in as_notes:
                diverted.project = None
            return self.apply(Change(notes_added=as_notes)) if write.action == "add" and not note else "full"
        if review:
            return "staged"
        moved = write.olds if write.action == "consolidate" else []
        kept = [Note(old, "private", self._is_flagged(old), source=write.file) for old in moved]
        return self.apply(Change(write.file, before - after, after - before, notes_added=kept, copies=note))

    def _take_out_copies(self, change, note):
        for file, texts in self.entries.items():
            if note.text in texts and self.authors[file, note.text].copies is note:
                change.file, change.removed = file, {note.text}

    def undo(self, change):
        before = self.entries.get(change.file, set())
        if change.undone or not change.added <= before:
            return "conflict"
        if any(self.authors[change.file, text] is not change.authors[text] for text in change.added):
            return "conflict"
        reverse = Change(change.file, set(change.added), change.removed - before, undoes=change)
        reverse.notes_removed = [note for note in change.notes_added if note in self.notes]
        reverse.notes_added = [note for note in change.notes_removed if note not in self.notes]
        if not (reverse.removed or reverse.added or reverse.notes_removed or reverse.notes_added):
            return "conflict"
        if self._overflows(before, before - reverse.removed | reverse.added) and not change.by_hand:
            return "full"
        change.undone, reverse.authors = True, dict(change.authors)
        if change.undoes:
            change.undoes.undone = False
        return self.apply(reverse)

    def promote(self, note):
        file, old = note.meant or (note.source or "memory.md", None)
        write = Write("replace" if old else "add", file, [old] if old else [], [note.text], note)
        return self.write(Session("private"), write, by_owner=True)

    def apply(self, change):
        if change.file:
            self.entries[change.file] = self.entries[change.file] - change.removed | change.added
        if not (change.undoes or change.notes_added):  # an entry that is taken out withdraws its note
            for note in (self.authors[change.file, text].copies for text in change.removed):
                for copy in self.copies_of(note) if note in self.notes else ():
                    copy.withdrawn_by = copy.withdrawn_by if self._is_withdrawn(copy) else change
        if change.copies:
            change.copies.withdrawn_by = None
        change.authors |= {text: self.authors.get((change.file, text)) for text in change.removed}
        self.authors |= {(change.file, it): change.authors.setdefault(it, change) for it in change.added}
        self.notes = [note for note in self.notes if note not in change.notes_removed] + change.notes_added
        self.ever += change.notes_added
        return change

    def _overflows(self, before, after):
        return sum(map(len, after)) > max(self.limit, sum(map(len, before)))
