"""Says what speaks for and against promoting one note. Pure."""

from collections.abc import Mapping
from datetime import tzinfo

from boxmaker.bxcore.protocol.jobs import JobStep, TierOptions
from boxmaker.bxcore.protocol.messages import IdentityFile
from boxmaker.bxcore.protocol.views import NoteView, SessionView
from boxmaker.bxcore.text import count
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.tiering.recalls import Sighting


class Evidence:
    """This is the recalls of a note that count: by a clean session, and near the top of its results."""

    def __init__(
        self,
        view: NoteView,
        sightings: list[Sighting],
        sessions: Mapping[str, SessionView],
        options: TierOptions,
        zone: tzinfo | None,
    ) -> None:
        top, self.view = options.top_results, view
        counted = [seen for seen in sightings if seen.rank < top and _is_clean(seen, sessions)]
        self.file: IdentityFile = view.meant.file if view.meant else view.note.source or "memory.md"
        self.hits = len(counted)
        self.days = len({seen.time.astimezone(zone).date() for seen in counted})
        self.last = max(seen.time for seen in sightings)
        self.suffices = self.hits >= options.min_hits and self.days >= options.min_days
        projects = {_project(seen, sessions) for seen in counted}
        self.only_own_project = view.note.project is not None and projects == {view.note.project}
        self._found = f"{count(self.hits, 'hit')} on {count(self.days, 'day')}"
        self._found += f" in the last {options.window_days} days"
        if ignored := len(sightings) - self.hits:
            self._found += f" (not counting {ignored} from unclean sessions or below the top {top})"

    def as_step(self, action: str, remark: str = "") -> JobStep:
        note, reason = self.view.note, self._found + remark
        return JobStep(action=action, file=self.file, text=note.text, reason=reason, note=note.id)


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


def _is_clean(sighting: Sighting, sessions: Mapping[str, SessionView]) -> bool:
    # A session that may not write to the block gets no vote on it, even for what it asked before.
    session = sessions.get(sighting.session)
    barred = session and (session.untrusted or session.quarantined or session.class_ == "secret")
    return not (sighting.untrusted or barred)


def _project(sighting: Sighting, sessions: Mapping[str, SessionView]) -> str | None:
    return sighting.project or (sessions[sighting.session].project if sighting.session in sessions else None)
