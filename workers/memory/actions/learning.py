"""Stores what is sound in a model's lesson from one session, in one edit."""

from itertools import takewhile

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.likeness import words
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.jobs import JobStep
from boxmaker.bxcore.protocol.learning import MOST_OPERATIONS, MOST_QUOTES, Learn, Operation
from boxmaker.bxcore.protocol.messages import OWNER, Reply
from boxmaker.bxcore.protocol.records import UNSEEN_KINDS, Edit, Kind, Note, Progress, Source
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import lookup, material, writing
from boxmaker.workers.memory.rules import lessons, notes
from boxmaker.workers.memory.rules.lessons import Unsound
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store


def learn(store: Store, job: Session, request: Learn) -> Reply:
    session, draft = lookup.find_session(store, request.session), store.draft(job, "learn")
    learner = Learner(store, session, request, draft)
    # The model took its time, and what it was shown may have been taken back meanwhile.
    later = store.logs.edits(range(request.as_of + 1, store.logs.head + 1))
    is_taken_back = any(edit.erases or edit.quarantines or (edit.undoes and edit.trusts) for edit in later)
    later_turns = store.logs.turns(seq for seq in session.turns if seq > request.as_of)
    if not learner.exchanges or is_taken_back or any(turn.rewinds for turn in later_turns):
        raise Failure(Code.STALE, "something was taken back while the model was reading")
    outcomes = [*learner.hand_over(), *map(learner.carry_out, request.lesson.operations[:MOST_OPERATIONS])]
    draft.learnt = Progress(session.id, request.through)
    draft.answer = f"learnt from the session {session.id}"
    writing.commit(store, draft)
    return wire.report(outcomes)


class Learner:
    def __init__(self, store: Store, session: Session, request: Learn, draft: Edit) -> None:
        self._store, self._session, self._lesson, self._draft = store, session, request.lesson, draft
        unlearnt = material.exchanges(store, session)
        self.exchanges = list(takewhile(lambda shown: shown.seq <= request.through, unlearnt))
        learning = store.state.learning
        self._earlier = learning.handovers.get(session.id)
        self._memories = material.of_project(self._store, learning.memories.values(), session)
        self._discarded = material.of_project(self._store, learning.discarded.values(), session)
        known = (note.text for note in (self._earlier, *self._memories) if note and not note.untrusted)
        self._ground = lessons.Ground(self.exchanges, *known)

    def hand_over(self) -> list[JobStep]:
        """Puts the new hand-over in the place of the last. It rests on all the turns behind either."""
        earlier = [self._earlier] if self._earlier else []
        self._draft.notes_removed += earlier
        so_far = "".join(old.text for old in earlier if material.is_sound(self._store, old))
        ground = lessons.Ground(self.exchanges, so_far)  # no other memory, on which it would not rest
        if not (text := lessons.handover_text(self._lesson, ground, lessons.read_handover(so_far).title)):
            return []
        sources = [source for old in earlier for source in old.sources]
        sources += (Source(turn=exchange.seq) for exchange in self.exchanges)
        return [self._add(self._new("handover", text, sources))]

    def carry_out(self, operation: Operation) -> JobStep:
        try:
            sources = lessons.evidence(operation, self.exchanges)
            if operation.action == "again":
                return self._seen_again(self._named(operation.id), sources, operation)
            return self._remember(operation, sources)
        except Unsound as cause:
            return _step("drop", sanitizer.mask(operation.text), str(cause))

    def _remember(self, operation: Operation, sources: list[Source]) -> JobStep:
        kind: Kind = "rule" if operation.kind == "preference" else operation.kind
        note = self._new(kind, lessons.wording(operation, self._ground), sources)
        note.project = None if operation.kind == "preference" else note.project
        if operation.action == "replace":
            return self._replace(self._named(operation.id), note, operation)
        rivals = (old for old in self._memories if old.kind != "pitfall" or kind == "pitfall")
        for old in (old for old in rivals if lessons.says_the_same(note.text, old.text)):
            if not (successor := self._store.state.successor(old.id)):
                if old.kind == "chore" and kind != "chore":
                    return self._replace(self._named(old.id), note, operation)
                return self._seen_again(self._named(old.id), sources, operation)
            if note.time < self._store.state.notes.get(successor, old).time:
                raise Unsound("it was overturned later")
        entries = (entry for file in self._store.identity.values() for entry in file.entries)
        added = (new.text for new in self._draft.notes_added if new.kind != "handover")
        if words(note.text) in map(words, [*entries, *added]):
            raise Unsound("memory says so already")
        return self._add(note, operation.loosens)

    def _replace(self, old: Note, new: Note, operation: Operation) -> JobStep:
        if new.kind == "pitfall" and old.kind != "pitfall":
            raise Unsound("what the agent found cannot replace what the owner said")
        if old.time > new.time:
            raise Unsound("the memory that it would replace is newer")
        if old.kind == "chore":  # it was never in force, so nothing is outdated
            if new.kind == "chore":
                return self._seen_again(old, new.sources, operation)
            self._draft.notes_removed.append(old)
        elif new.kind == "chore":
            raise Unsound("a request made once cannot replace a memory")
        else:
            new.supersedes, new.again = old.id, old.again
        [origin] = self._store.logs.edits([self._store.state.notes.origins[old.id]])
        is_owners = old.session == OWNER or (origin.session == OWNER and not origin.imported)  # or reworded
        overrules = old.pinned or is_owners or (old.project is None and new.project is not None)
        return self._add(new, operation.loosens or overrules)

    def _seen_again(self, old: Note, sources: list[Source], operation: Operation) -> JobStep:
        if not old.kind or "pitfall" in (old.kind, operation.kind):
            raise Unsound("memory says so already")
        if old.kind == "chore" and old.session != self._session.id:
            self._draft.notes_removed.append(old)
            rule = self._new("rule", old.text, [*old.sources[:1], *sources][:MOST_QUOTES])
            return self._add(rule, operation.loosens)
        counted = {source.turn for source in (*old.sources, *old.again)}
        again = {source.turn: source for source in sources if source.turn not in counted}
        self._draft.notes_removed.append(old)
        self._draft.notes_added.append(replace(old, again=[*old.again, *again.values()]))
        return _step("again", old.text, "the owner said it again", old.id)

    def _named(self, id: str) -> Note:
        note = self._store.state.notes.get(id)
        if not note or note.kind == "handover" or not material.of_project(self._store, [note], self._session):
            raise Unsound("it names no memory")
        changed = (*self._draft.notes_removed, *self._draft.notes_added)
        if any(id in (other.id, other.supersedes) for other in changed) or self._store.state.successor(id):
            raise Unsound("the memory that it names has changed")
        return note

    def _new(self, kind: Kind, text: str, sources: list[Source]) -> Note:
        discarded = (part for old in self._discarded for part in (old.text, *old.text.split(",")))
        if kind != "handover" and any(lessons.says_the_same(text, part) for part in discarded):
            raise Unsound("the owner has discarded it before")
        last = self._store.logs.turns(sorted(source.turn or 0 for source in sources))[-1]
        return replace(notes.learnt(kind, text, last, sources), class_=self._session.class_)

    def _add(self, note: Note, is_delicate: bool = False) -> JobStep:
        """Adds a note, which is untrusted if it must wait for the owner."""
        causes = {
            "the sanitizer flags it": sanitizer.flag(note.text),
            "it loosens a check or overrules you": is_delicate or lessons.loosens(note.text),
            "review is on": self._store.settings.memory.review,
        }
        cause = next((cause for cause, applies in causes.items() if applies), None)
        note.untrusted = bool(cause) and note.kind not in UNSEEN_KINDS
        note = notes.join(self._draft, note, self._store.state.notes.origins)
        reason = f"it waits for review, since {cause}" if note.untrusted else f"a {note.kind}"
        return _step("replace" if note.supersedes else "add", note.text, reason, note.id)


def _step(action: str, text: str, reason: str, note: str | None = None) -> JobStep:
    return JobStep(action=action, file="notes.md", text=text, reason=reason, note=note)
