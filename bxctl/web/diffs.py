"""Edits and waiting writes as lines that leave and lines that come. Pure."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from boxmaker.bxcore.protocol.messages import NOTES, Drop, Move, New, Rewrite, steps_of
from boxmaker.bxcore.protocol.records import Edit, Note
from boxmaker.bxcore.protocol.views import StagedView, WaitingWrite

MOST_COMPARED = 300  # words; comparing takes quadratic time
LEAST_LIKENESS = 0.4  # below this, marking single words only makes noise

Span = tuple[int, int]


class DiffLine(NamedTuple):
    kind: Literal["removed", "added", "kept"]
    text: str
    place: str
    note: str | None = None  # its id, if it is a note that is worth opening
    remark: str = ""
    changed: tuple[Span, ...] = ()


def edit_lines(edit: Edit) -> list[DiffLine]:
    lines = [DiffLine("removed", entry.text, entry.file) for entry in edit.removed]
    lines += (DiffLine("added", entry.text, entry.file) for entry in edit.added)
    if len(edit.removed) == len(edit.added) == 1:
        lines = list(_compared(*lines))
    before = {note.id: note for note in edit.notes_removed}
    for note in edit.notes_added:
        if old := before.pop(note.id, None):
            lines.append(DiffLine("kept", note.text, NOTES, note.id, _header_change(old, note)))
        else:
            remark = note.kind if note.how == "noted" else note.how
            lines.append(DiffLine("added", note.text, NOTES, note.id, remark or ""))
    lines += (DiffLine("removed", note.text, NOTES) for note in before.values())
    return lines if edit.shared is None else [DiffLine("added", edit.shared, "fleet")]


def waiting_lines(write: WaitingWrite) -> list[DiffLine]:
    """Returns what would change if the owner agreed."""
    if write.staged:
        return list(_staged_lines(write.staged))
    assert write.note
    meant = write.note.meant
    new = DiffLine("added", write.note.note.text, meant.file if meant else NOTES)
    old = meant.old if meant else write.replaces and write.replaces.text
    return list(_compared(DiffLine("removed", old, new.place), new)) if old else [new]


def _staged_lines(staged: StagedView) -> Iterator[DiffLine]:
    file = getattr(staged.args, "file", NOTES)
    for step in steps_of(staged.args):
        if isinstance(step, Rewrite):
            yield from _compared(DiffLine("removed", step.old, file), DiffLine("added", step.text, file))
        elif isinstance(step, New):
            yield DiffLine("added", step.text, file)
        elif isinstance(step, Move | Drop):
            remark = "moves to notes" if isinstance(step, Move) else ""
            yield DiffLine("removed", step.old, file, remark=remark)


def _header_change(old: Note, new: Note) -> str:
    changes = {
        "now untrusted" if new.untrusted else "now trusted": old.untrusted != new.untrusted,
        "pinned" if new.pinned else "unpinned": old.pinned != new.pinned,
        f"supersedes {new.supersedes or 'nothing'}": old.supersedes != new.supersedes,
        "said again": len(old.again) < len(new.again),
    }
    return ", ".join(change for change, happened in changes.items() if happened)


def _compared(old: DiffLine, new: DiffLine) -> tuple[DiffLine, DiffLine]:
    """Returns the two lines, each with the words that the other lacks."""
    left, right = (list(re.finditer(r"\S+", line.text)) for line in (old, new))
    if max(len(left), len(right)) > MOST_COMPARED:
        return old, new
    matcher = SequenceMatcher(None, [word[0] for word in left], [word[0] for word in right])
    if matcher.ratio() < LEAST_LIKENESS:
        return old, new
    runs = [run for tag, *run in matcher.get_opcodes() if tag != "equal"]
    gone = tuple((left[start].start(), left[end - 1].end()) for start, end, _, _ in runs if start < end)
    come = tuple((right[start].start(), right[end - 1].end()) for _, _, start, end in runs if start < end)
    return old._replace(changed=gone), new._replace(changed=come)
