"""Makes the rows of `bxctl memory tiers`."""

from collections.abc import Iterable, Mapping

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.jobs import IdentityRow, NoteRow
from boxmaker.bxcore.protocol.views import FileView, NoteView
from boxmaker.workers.tiering.recalls import NoteKey, NoteUsage, keys_of


def identity_rows(files: Iterable[FileView], *, only_sound: bool = False) -> list[IdentityRow]:
    return [
        IdentityRow(file=file.name, text=entry.text)
        for file in files
        for entry in file.entries
        if not (only_sound and entry.breaks)
    ]


def note_row(view: NoteView, usage: Mapping[NoteKey, NoteUsage]) -> NoteRow:
    note = view.note
    uses = [usage[key] for key in keys_of(view) if key in usage]
    return NoteRow(
        id=note.id,
        how=note.how,
        session=note.session,
        class_=note.class_,
        untrusted=note.untrusted,
        superseded=view.superseded,
        text=note.text,
        hits=sum(use.hits for use in uses),
        last=times.stamp(max(use.last for use in uses)) if uses else None,
    )
