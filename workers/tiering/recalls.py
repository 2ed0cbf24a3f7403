"""Reads from `recalls/` how often, when and by whom each note was found."""

import codecs
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.jobs import NoteRow
from boxmaker.bxcore.protocol.records import LoggedRecall
from boxmaker.bxcore.protocol.views import NoteView

_decode = msgspec.json.Decoder(LoggedRecall).decode


class Sighting(NamedTuple):
    """This is one recall that found a note."""

    time: datetime
    rank: int  # 0 for the best hit
    session: str
    project: str | None
    untrusted: bool


def sightings_of(notes: list[NoteView], folder: Path) -> defaultdict[str, list[Sighting]]:
    """Returns the recalls that found each note, by its id. One counts once, with the note's best rank."""
    by_place = {(view.note.session, view.position): view.note.id for view in notes}  # for a hit with no id
    ids, found = {view.note.id for view in notes}, defaultdict[str, list[Sighting]](list)
    for time, recall in _recalls(folder):
        ranks: dict[str, int] = {}
        for rank, hit in enumerate(recall.hits):
            id = hit.id or by_place.get((hit.session, hit.record), "")
            if hit.kind == "noted" and id in ids and not recall.unasked:
                ranks.setdefault(id, rank)
        for id, rank in ranks.items():
            found[id].append(Sighting(time, rank, recall.session, recall.project, recall.untrusted))
    return found


def note_rows(notes: list[NoteView], folder: Path) -> Iterator[NoteRow]:
    """Makes each note's row of `bxctl memory tiers`."""
    found = sightings_of(notes, folder)
    for view in notes:
        note, moments = view.note, [sighting.time for sighting in found[view.note.id]]
        yield NoteRow(
            id=note.id,
            how=note.how,
            session=note.session,
            class_=note.class_,
            untrusted=note.untrusted,
            superseded=view.superseded,
            text=note.text,
            hits=len(moments),
            last=times.stamp(max(moments)) if moments else None,
        )


def _recalls(folder: Path) -> Iterator[tuple[datetime, LoggedRecall]]:
    for path in folder.glob("[!.]*.jsonl"):
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError, RecursionError):
                    recall = _decode(line.removeprefix(codecs.BOM_UTF8))
                    yield times.parse(recall.time), recall
