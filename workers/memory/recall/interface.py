"""Defines what recall searches, what the worker asks of it, and what it answers."""

from typing import Literal

from msgspec import Struct

from boxmaker.bxcore.protocol.messages import Class, Hit
from boxmaker.workers.memory.recall import cues

# A note's id, or the `seq` of a turn.
Ref = str | int


class Document(Struct, kw_only=True, gc=False):
    """This is a note or a turn as it stands now, with its secrets masked."""

    ref: Ref
    kind: Literal["noted", "turn"]
    session: str
    record: int  # a note's position, which later edits may change; or a turn's number
    time: str
    text: str  # a note's text, or the user's words
    reply: str = ""
    class_: Class
    untrusted: bool
    owner_spoke: bool = False  # `text` is the owner's own, and trusted even where the turn is not
    project: str | None = None
    dropped: bool = False
    files: list[str] = []  # that a turn changed; as trusted as its reply
    # These may change without the document being `touched`: they are for showing, and not for the index.
    disputed: bool = False  # a note that an untrusted one claims to replace
    correction: int | None = None  # then, the turn whose prompt holds the owner's own words about it
    outdated: bool = False  # a turn in which a note was saved that has since been superseded

    @property
    def length(self) -> int:
        return len(self.text) + len(self.reply)

    @property
    def instructs(self) -> bool:
        """Tells whether it is a standing instruction."""
        is_note = self.kind == "noted"
        return (is_note or self.owner_spoke) and cues.is_instruction(self.text, is_note)


class Query(Struct, kw_only=True):
    text: str  # masked, and already cut to length
    limit: int
    session: str | None = None  # who asks; None for the owner
    projects: frozenset[str] = frozenset()  # every name that counts as the asking session's project
    known: frozenset[str] = frozenset()  # note ids and SESSION#TURN that are not to be given again
    trusted_only: bool = False
    spared: frozenset[str] = frozenset()  # sessions whose notes are shown all the same, unless flagged
    automatic: bool = False
    is_note: bool = False  # `text` is a new note, and the hits are to be those that it may replace
    # The owner's filters.
    since: str | None = None
    until: str | None = None
    only_projects: frozenset[str] | None = None  # every project that the owner's name for one stands for
    only_session: str | None = None
    only_kind: Literal["noted", "turn"] | None = None

    @property
    def is_guarded(self) -> bool:
        """Tells whether only trusted text may be shown."""
        return self.trusted_only or self.automatic

    def admits(self, document: Document) -> bool:
        """Tells whether a text passes the filters, its trust and class apart."""
        project = document.project
        is_elsewhere = project and project not in self.projects
        if self.automatic and (document.dropped or document.class_ == "secret" or is_elsewhere):
            return False
        return (
            document.time >= (self.since or "")
            and (not self.until or document.time < self.until)
            and self.only_kind in (None, document.kind)
            and self.only_session in (None, document.session)
            and (self.only_projects is None or project in self.only_projects)
        )

    def has_seen(self, document: Document) -> bool:
        """Tells whether the asker has the text before it already."""
        name = document.ref if document.kind == "noted" else f"{document.session}#{document.record}"
        return name in self.known or (self.automatic and document.session == self.session)


class Found(Struct):
    hits: list[Hit]  # each with the labels of the text that it shows
    text: str  # what the model reads
    is_complete: bool = True
