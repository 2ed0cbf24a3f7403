"""Reads from `recalls/` how often, when and by whom each note was found."""

import codecs
from collections.abc import Container, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.records import LoggedRecall
from boxmaker.bxcore.protocol.views import NoteView

NoteKey = str | tuple[str, int]  # a note's id; or, for a hit logged without one, its session and position

_decode = msgspec.json.Decoder(LoggedRecall).decode


class NoteUsage(NamedTuple):
    hits: int
    last: datetime


class Sighting(NamedTuple):
    """This is one recall that found a note."""

    time: datetime
    rank: int  # 0 for the best hit
    session: str
    project: str | None
    untrusted: bool


def keys_of(view: NoteView) -> tuple[NoteKey, NoteKey]:
    return view.note.id, (view.note.session, view.position)


class RecallLogs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def usage(self, wanted: Container[NoteKey] | None = None) -> dict[NoteKey, NoteUsage]:
        usage: dict[NoteKey, NoteUsage] = {}
        for key, sighting in self._read(wanted):
            hits, last = usage.get(key, (0, sighting.time))
            usage[key] = NoteUsage(hits + 1, max(last, sighting.time))
        return usage

    def sightings(self, since: datetime) -> dict[NoteKey, list[Sighting]]:
        found: dict[NoteKey, list[Sighting]] = {}
        for key, sighting in self._read():
            if sighting.time >= since:
                found.setdefault(key, []).append(sighting)
        return found

    def _read(self, wanted: Container[NoteKey] | None = None) -> Iterator[tuple[NoteKey, Sighting]]:
        for path in self._folder.glob("[!.]*.jsonl"):
            with path.open("rb") as file:
                for line in file:
                    with suppress(ValueError, RecursionError):
                        recall = _decode(line.removeprefix(codecs.BOM_UTF8))
                        for key, rank in _ranks(recall).items():
                            if wanted is None or key in wanted:
                                time = times.parse(recall.time)
                                yield (
                                    key,
                                    Sighting(time, rank, recall.session, recall.project, recall.untrusted),
                                )


def _ranks(recall: LoggedRecall) -> dict[NoteKey, int]:
    """Returns each note that a recall found, once, with its best place among the results."""
    ranks: dict[NoteKey, int] = {}
    for rank, hit in enumerate(recall.hits):
        if hit.kind == "noted" and not recall.unasked:
            ranks.setdefault(hit.id or (hit.session, hit.record), rank)
    return ranks
