"""Says what speaks for and against promoting one note. Pure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo

from boxmaker.bxcore.protocol.jobs import TierOptions
from boxmaker.bxcore.protocol.messages import IdentityFile
from boxmaker.bxcore.protocol.views import NoteView, SessionView
from boxmaker.bxcore.text import count
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.tiering.recalls import Sighting


@dataclass(frozen=True)
class Evidence:
    """This is the recalls of a note that count: by a clean session, and near the top of its results."""

    view: NoteView
    hits: int
    days: int
    ignored: int  # its other recalls in the window
    only_own_project: bool
    last: datetime

    @property
    def file(self) -> IdentityFile:
        return self.view.meant.file if self.view.meant else self.view.note.source or "memory.md"

    def suffices(self, options: TierOptions) -> bool:
        return self.hits >= options.min_hits and self.days >= options.min_days

    def describe(self, options: TierOptions) -> str:
        found = (
            f"{count(self.hits, 'hit')} on {count(self.days, 'day')} in the last {options.window_days} days"
        )
        if not self.ignored:
            return found
        top = options.top_results
        return f"{found} (not counting {self.ignored} from unclean sessions or below the top {top})"


def weigh(
    view: NoteView,
    sightings: list[Sighting],
    sessions: Mapping[str, SessionView],
    top_results: int,
    zone: tzinfo | None,
) -> Evidence:
    counted = [s for s in sightings if s.rank < top_results and _is_clean(s, sessions.get(s.session))]
    return Evidence(
        view,
        hits=len(counted),
        days=len({sighting.time.astimezone(zone).date() for sighting in counted}),
        ignored=len(sightings) - len(counted),
        only_own_project=view.note.project is not None
        and _projects(counted, sessions) == {view.note.project},
        last=max(sighting.time for sighting in sightings),
    )


def unfit(view: NoteView) -> str | None:
    """Says why a note may never reach the block, nor a model that proposes entries."""
    note = view.note
    bars = {
        "it is untrusted": note.untrusted,
        "it is secret": note.class_ == "secret",
        "it is no rule or decision of the owner's": note.kind in ("chore", "pitfall", "handover"),
        "it was dropped": note.how == "dropped",
        "a later note supersedes it": view.superseded,
        "it held a secret": sanitizer.without_masks(note.text) != note.text,
        "it is empty": not note.text.strip(),
    }
    return next((reason for reason, holds in bars.items() if holds), None)


def _is_clean(sighting: Sighting, session: SessionView | None) -> bool:
    # A session that may not write to the block gets no vote on it, even for what it asked before.
    barred = session is not None and (session.untrusted or session.quarantined or session.class_ == "secret")
    return not (sighting.untrusted or barred)


def _projects(sightings: Iterable[Sighting], sessions: Mapping[str, SessionView]) -> set[str | None]:
    return {s.project or (sessions[s.session].project if s.session in sessions else None) for s in sightings}
