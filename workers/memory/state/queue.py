"""This view holds what waits for the owner: staged writes, notes to review, and withheld replies."""

from boxmaker.bxcore.protocol.messages import OWNER
from boxmaker.bxcore.protocol.records import Edit, Meant, Staged


class ReviewQueue:
    def __init__(self) -> None:
        self.staged: dict[str, Staged] = {}
        self.staged_ever: dict[str, int] = {}  # with the `seq` of each
        self.turned_down: dict[str, Staged] = {}  # which an undo may stage again
        self.unreviewed: dict[str, None] = {}  # notes, in order of arrival
        self.meant: dict[str, Meant] = {}  # by note, whether it still waits or not
        self.diverted: dict[str, Meant] = {}  # those that still wait
        self.withheld: dict[str, int] = {}  # the `seq` of the last untrusted reply in each owner's session

    def tell_staged(self, staged: Staged) -> None:
        self.staged_ever[staged.id] = staged.seq
        if staged.args:
            self.staged[staged.id] = staged

    def tell(self, edit: Edit, *, of_script: bool) -> None:
        self.turned_down |= {id: self.staged[id] for id in edit.turned_down if id in self.staged}
        self.staged |= {id: self.turned_down.pop(id) for id in edit.restages if id in self.turned_down}
        for id in (edit.accepts, edit.undoes, *edit.drops):
            self.staged.pop(id or "", None)
        # One whose header changes otherwise, as by a pin, goes on waiting for the owner.
        still_untrusted = {note.id for note in edit.notes_added if note.untrusted}
        for note in edit.notes_removed:
            if note.id not in still_untrusted:
                self._take_off(note.id)
        self.meant |= {meant.note: meant for meant in edit.meant}
        for note in edit.notes_added:
            if edit.session == OWNER:  # the owner has seen it, unless an undo, a rule or an import marked it
                waits = note.untrusted and (edit.action == "undo" or bool(edit.flag) or edit.imported)
            else:
                waits = note.untrusted or bool(edit.meant)
            if waits and note.text and not of_script:
                self.unreviewed[note.id] = None
                if note.id in self.meant:
                    self.diverted[note.id] = self.meant[note.id]
        for id in (*edit.promotes, edit.reviews):
            self._take_off(id or "")
        self.withheld.pop(edit.reviews or "", None)

    def _take_off(self, id: str) -> None:
        self.unreviewed.pop(id, None)
        self.diverted.pop(id, None)
