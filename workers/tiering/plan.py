"""Plans which notes to promote, what to move out for them, and why not the others. Pure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from boxmaker.bxcore import times
from boxmaker.bxcore.likeness import is_near_copy, words
from boxmaker.bxcore.protocol import messages
from boxmaker.bxcore.protocol.jobs import JobStep, TierOptions
from boxmaker.bxcore.protocol.messages import JOB_PREFIX, Add, Args, Consolidate, IdentityFile, Move
from boxmaker.bxcore.protocol.records import Note
from boxmaker.bxcore.protocol.views import EntryView, FileView, Identity, NoteView, SessionView
from boxmaker.bxcore.text import comparable, count
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.tiering.evidence import Evidence, unfit
from boxmaker.workers.tiering.recalls import Sighting

MOST_MISSES = 10
# Promotions this recent count against a run's share, so that a second run changes nothing.
SAME_RUN = timedelta(hours=12)


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Holds all that a plan depends on."""

    now: datetime  # its zone decides where a day ends
    identity: Identity
    notes: list[NoteView]
    sightings: Mapping[str, list[Sighting]]  # by note
    sessions: Mapping[str, SessionView]
    review: bool


@dataclass(frozen=True)
class Promotion:
    note: Note
    file: IdentityFile
    displaces: list[EntryView]
    steps: list[JobStep]  # as the owner is told: the moves, and then the promotion

    def as_write(self) -> Args:
        """Makes one write, so that the room is never made without the promotion, nor undone without it."""
        if not self.displaces:
            return Add(self.file, self.note.text)
        moves = [Move(entry.text) for entry in self.displaces]
        return Consolidate(self.file, [*moves, messages.New(self.note.text)])


@dataclass(frozen=True)
class TierPlan:
    promotions: list[Promotion]
    misses: list[JobStep]


def make_plan(facts: Facts, options: TierOptions) -> TierPlan:
    planner, plan = _Planner(facts, options), TierPlan([], [])
    for evidence in _strongest_first(facts, options):
        if len(plan.misses) >= MOST_MISSES and not (planner.share > 0 and evidence.suffices):
            break
        if not (objection := planner.objection(evidence)):
            plan.promotions.append(planner.admit(evidence))
        elif len(plan.misses) < MOST_MISSES:
            plan.misses.append(evidence.as_step("skip", f", but {objection}"))
    return plan


def _strongest_first(facts: Facts, options: TierOptions) -> list[Evidence]:
    entries = [entry for file in facts.identity.files for entry in file.entries]
    in_block = {note_id for entry in entries for note_id in entry.promotes}
    weighed, since = [], facts.now - timedelta(days=options.window_days)
    for view in facts.notes:
        recent = [sighting for sighting in facts.sightings.get(view.note.id, ()) if sighting.time >= since]
        if recent and view.note.id not in in_block:
            weighed.append(Evidence(view, recent, facts.sessions, options, facts.now.tzinfo))
    return sorted(weighed, key=lambda each: (each.suffices, each.days, each.hits, each.last), reverse=True)


class _Room:
    """This is an identity file's free characters, and the entries that may give way, oldest first."""

    def __init__(self, file: FileView, movable: Iterable[EntryView], review: bool) -> None:
        self._free = file.limit - file.size
        self._movable = sorted(movable, key=lambda entry: entry.seq)
        self._review = review

    def displaced_by(self, text: str) -> list[EntryView] | None:
        """Returns the entries to move out so that `text` fits, or None if that cannot be done."""
        lacking, moved = len(text) - self._free, []
        for entry in self._movable:
            if lacking > 0:
                moved.append(entry)
                lacking -= len(entry.text)
        if lacking > 0:
            return None
        for entry in moved[:]:  # a long entry further on may have made a short one's move needless
            if lacking + len(entry.text) <= 0:
                moved.remove(entry)
                lacking += len(entry.text)
        return moved

    def take(self, texts: list[str], moved: list[str]) -> None:
        growth = sum(map(len, texts)) - sum(map(len, moved))
        # The owner may accept any of the staged writes, so none may count on room that another makes.
        self._free -= max(growth, 0) if self._review else growth
        self._movable = [entry for entry in self._movable if entry.text not in moved]


class _Planner:
    """This is the block as it will stand once the writes that wait, and those planned so far, are made."""

    def __init__(self, facts: Facts, options: TierOptions) -> None:
        self._facts, self._options = facts, options
        identity = facts.identity
        entries = [entry for file in identity.files for entry in file.entries]
        self._note_texts = {view.note.id: view.note.text for view in facts.notes}
        self._rooms = {
            file.name: _Room(file, filter(self._may_move, file.entries), facts.review)
            for file in identity.files
        }
        superseded = {view.note.text for view in facts.notes if view.superseded}
        # A correction is much like what it corrects, and must not be held back by that.
        self._entries = [words(e.text) for e in entries if not (e.promotes and e.text in superseded)]
        self._staged = [words(text) for write in identity.staged for text in messages.texts_of(write.args)]
        self._retired = [words(text) for text in identity.retired if text not in superseded]
        self._retired_notes = set(identity.retired_notes)
        recent = [entry for entry in entries if entry.promotes and self._age(entry) < SAME_RUN]
        self.share = options.max_promotions - sum(entry.session.startswith(JOB_PREFIX) for entry in recent)
        for write in identity.staged:
            if write.session.startswith(JOB_PREFIX) and isinstance(write.args, Add | Consolidate):
                moved = [step.old for step in messages.steps_of(write.args) if isinstance(step, Move)]
                self._rooms[write.args.file].take(messages.texts_of(write.args), moved)
                self.share -= bool(messages.texts_of(write.args))

    def objection(self, evidence: Evidence) -> str | None:
        note, options = evidence.view.note, self._options
        if reason := unfit(evidence.view):
            return reason
        if rule := sanitizer.verdict(note.text).rule:  # a hand-written note has never met it
            return f"it matches the rule {rule}"
        if is_near_copy(note.text, self._staged):
            return "it already waits for review"
        if is_near_copy(note.text, self._entries):
            return "an entry already says much the same"
        if note.id in self._retired_notes or is_near_copy(note.text, self._retired):
            return "it was removed, undone or rejected before"
        if not evidence.suffices:
            return f"it needs {count(options.min_hits, 'hit')} on {count(options.min_days, 'day')}"
        if evidence.only_own_project:
            return "only its own project recalls it"
        if len(note.text) > options.max_characters:
            return f"it is longer than {options.max_characters} characters"
        if self._rooms[evidence.file].displaced_by(note.text) is None:
            return f"{evidence.file} has no room, and too little of it may be moved out"
        if self.share <= 0:
            return f"it must wait for a later run: the limit is {count(options.max_promotions, 'promotion')}"
        return None

    def admit(self, evidence: Evidence) -> Promotion:
        note, file = evidence.view.note, evidence.file
        displaced, steps = self._rooms[file].displaced_by(note.text) or [], []
        self._rooms[file].take([note.text], [entry.text for entry in displaced])
        self._entries.append(words(note.text))
        self.share -= 1
        for entry in displaced:
            reason = f"promoted on {entry.time[:10]}, and gives way to note {note.id}"
            steps.append(JobStep(action="move", file=file, text=entry.text, reason=reason))
        return Promotion(note, file, displaced, [*steps, evidence.as_step("promote")])

    def _may_move(self, entry: EntryView) -> bool:
        # Only a plain copy of a note: what a model has merged may hold the owner's words too.
        sources = [comparable(self._note_texts.get(note_id, "")) for note_id in entry.promotes]
        return (
            entry.session.startswith(JOB_PREFIX)
            and comparable(entry.text) in sources
            and not entry.breaks
            and self._age(entry) >= max(timedelta(days=self._options.grace_days), SAME_RUN)
        )

    def _age(self, entry: EntryView) -> timedelta:
        return self._facts.now - times.parse(entry.time)
