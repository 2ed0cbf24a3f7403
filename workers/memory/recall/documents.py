"""Shows the store as recall sees it: notes and turns, from a cursor."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

import trio

from boxmaker.bxcore.protocol.records import UNSEEN_KINDS, Note, Turn
from boxmaker.workers.memory.recall.interface import Document, Ref
from boxmaker.workers.memory.store import disputes
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.logs import ABSENT, EDIT, TURN


class Documents:
    """Call it from the worker's own thread only. No call blocks long. Cursors count commits, from 0."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._state = store.state
        self._logs = store.logs
        self._waiters = trio.lowlevel.ParkingLot()
        store.on_commit = self._waiters.unpark_all

    @property
    def head(self) -> int:
        return self._logs.head

    async def wait_past(self, cursor: int) -> None:
        await trio.lowlevel.checkpoint()
        while self.head <= cursor:
            await self._waiters.park()

    def fingerprint(self, cursor: int) -> str:
        """Gives a value that changes when what came up to `cursor` is rewritten, and the index thus void."""
        gaps = self._logs.kinds.count(ABSENT, 0, cursor + 1)
        line = b"".join(self._logs.lines([cursor])).strip()
        return hashlib.sha256(b"%d %d %s" % (self._state.history.last_erasure, gaps, line)).hexdigest()[:24]

    def touched(self, after: int, limit: int) -> tuple[list[Ref], int]:
        """Returns what the next `limit` commits made, relabelled or removed, and the cursor after them."""
        end = max(after, min(after + limit, self.head))
        seqs, kinds = range(after + 1, end + 1), self._logs.kinds
        refs: list[Ref] = [seq for seq in seqs if kinds[seq] == TURN]
        affected = (id for seq in seqs for id in self._state.affected.get(seq, ()))
        refs += (ref for ref in self._state.lineage.resting_on(affected) if isinstance(ref, str))
        for edit in self._logs.edits(seq for seq in seqs if kinds[seq] == EDIT):
            refs += (note.id for note in (*edit.notes_removed, *edit.notes_added))
            if session := edit.quarantines or edit.lifts or (edit.trusts and edit.trusts.session):
                refs += self._state.sessions[session].turns
        return list(dict.fromkeys(refs)), end

    def documents(self, refs: list[Ref]) -> list[Document | None]:
        """Reads documents, with None for what is gone, forgotten or superseded."""
        turns = {turn.seq: turn for turn in self._logs.turns(ref for ref in refs if isinstance(ref, int))}
        return [self._note(ref) if isinstance(ref, str) else self._turn(turns.get(ref)) for ref in refs]

    def turns_of(self, session: str) -> Sequence[int]:
        return self._state.sessions[session].turns if session in self._state.sessions else ()

    def latest_sessions(self, projects: Iterable[str | None]) -> Iterator[str]:
        """Lists the sessions of some projects, latest first."""
        known = [self._state.projects[name] for name in projects if name in self._state.projects]
        timed = heapq.merge(*(project.latest_first() for project in known), key=itemgetter(1), reverse=True)
        return (session for session, _ in timed)

    def handover(self, session: str) -> Document | None:
        """Gives how a session ended as a note that follows its last turn, if that was learnt and holds."""
        if not (handover := self._state.handover(session)) or not handover.done:
            return None
        text = handover.done + (handover.open and f"\nLeft open: {handover.open}")
        return _of_note(self._state.learning.handovers[session], text, len(self.turns_of(session)) + 1)

    def short_form(self, document: Document) -> str:
        if isinstance(document.ref, str):
            return document.ref
        return f"{self._state.sessions.short_id(document.session)}#{document.record}"

    def _note(self, id: str) -> Document | None:
        note, file = self._state.notes.get(id), self._store.notes
        if not note or note.kind in UNSEEN_KINDS or self._state.successor(id) or id in self._store.withheld:
            return None
        challenger = disputes.challenger(self._store, id)
        correction = challenger and disputes.owners_turn(self._store, challenger)
        # On a full disk the file may lag behind the journal, and the index would not come back for it.
        document = _of_note(note, note.text, file.positions.get(id, len(file.order)))
        document.time = note.time or self._state.notes.first_seen.get(id, "")  # a header may give none
        document.disputed, document.correction = bool(challenger), correction.seq if correction else None
        return document

    def _turn(self, turn: Turn | None) -> Document | None:
        if turn is None or (labels := self._state.labels_of(turn)).withdrawn:
            return None
        return Document(
            ref=turn.seq,
            kind="turn",
            session=turn.session,
            record=turn.turn,
            time=turn.time,
            text=turn.user,
            reply=turn.reply or "",
            class_=turn.class_,
            untrusted=labels.untrusted,
            owner_spoke=labels.owners_words,
            project=turn.project,
            files=turn.files,
            outdated=bool(labels.superseded_by),
        )


def _of_note(note: Note, text: str, record: int) -> Document:
    return Document(
        ref=note.id,
        kind="noted",
        session=note.session,
        record=record,
        time=note.time,
        text=text,
        class_=note.class_,
        untrusted=note.untrusted,
        project=note.project,
        dropped=note.how == "dropped",
    )
