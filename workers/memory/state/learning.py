"""This view holds how far learning has come, and what the owner wants to hear no more of."""

from boxmaker.bxcore.protocol.messages import OWNER
from boxmaker.bxcore.protocol.records import HAND_EDIT, Edit, Note


class Learning:
    """Every `int` here is a turn's `seq`."""

    def __init__(self) -> None:
        self.through: dict[str, int] = {}  # by session
        self.handovers: dict[str, Note] = {}  # by session
        self.memories: dict[str, Note] = {}  # the other learnt notes, by id
        self.discarded: dict[str, Note] = {}
        self.noticed: set[int] = set()  # those whose repetition an agent has been told of
        self.request_words: dict[int, frozenset[str]] = {}  # filled in as turns are looked at

    def tell(self, edit: Edit) -> None:
        if edit.learnt:
            self.through[edit.learnt.session] = edit.learnt.through
        is_discard = edit.session == OWNER and edit.action in ("discard", "undo", HAND_EDIT)
        reworded = {(note.time, note.session) for note in edit.notes_added if edit.action == HAND_EDIT}
        for note in edit.notes_removed:
            if note.kind == "handover":
                self.handovers.pop(note.session, None)
            elif note.kind:
                self.memories.pop(note.id, None)
                if is_discard and note.text and (note.time, note.session) not in reworded:
                    self.discarded[note.id] = note
        for note in edit.notes_added:
            if note.kind == "handover" and note.text:
                self.handovers[note.session] = note
            elif note.kind and note.text:
                self.memories[note.id] = note
                self.discarded.pop(note.id, None)
