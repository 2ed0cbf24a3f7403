"""Plans a forget, a little at a time, and commits it. The store carries it out, as it does any edit."""

import re
import time

import trio
from msgspec.structs import replace

from boxmaker.bxcore import text, times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import views, wire
from boxmaker.bxcore.protocol.messages import NOTES, Reply
from boxmaker.bxcore.protocol.owner import Forget
from boxmaker.bxcore.protocol.records import Answered, AnyRecord, Edit, Erasure, Note, Staged, Turn
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import lookup, remains, writing
from boxmaker.workers.memory.rules import entries, erasure, notes
from boxmaker.workers.memory.rules.erasure import ForgetTarget
from boxmaker.workers.memory.rules.lineage import Ref
from boxmaker.workers.memory.store import recall_log
from boxmaker.workers.memory.store.commit import Store, unfinished
from boxmaker.workers.memory.store.replay import BATCH, Replay

TURN_SECONDS = 0.005  # of searching, between two chances for other requests
EXCERPT = 60  # characters of a turn in the plan
ERASED_UNREPORTED = "this turn was forgotten before it was reported"


class Findings:
    """These are the places that a target reaches in the logs so far. They hold no turn's whole text."""

    def __init__(self, store: Store, target: ForgetTarget) -> None:
        self._store, self.target = store, target
        self.cursor = 0
        self.places = Erasure(takes_back=bool(target.batch))
        self.turns: dict[int, views.TurnExcerpt] = {}
        self.edits: set[int] = set()
        self.staged: dict[str, None] = {}
        self.note_ids: set[str] = set()
        self.entries: set[tuple[str, str, int]] = set()  # file, text and author
        self.keys: set[str] = set()
        self.copies: list[str] = []  # places of the owner's that hold it, or may
        self.names: list[str] = []  # of sessions and projects that hold it

    def step(self) -> None:
        until, places = min(self.cursor + BATCH, self._store.logs.head), self.places
        for record in self._store.logs.read(range(self.cursor + 1, until + 1)):
            erasure.note_places(self.target, record, places)
            if record.seq in places.records or record.seq in places.meant:
                self._take(record)
        self.cursor = until

    def widen(self) -> bool:
        """Adds all that rests on what was found, and goes back for it. Returns whether there was any."""
        state, target = self._store.state, self.target
        found: set[Ref] = {*self.turns, *self.note_ids, *((by, text) for _, text, by in self.entries)}
        new = [ref for ref in state.lineage.resting_on(found) if not (ref in found or ref in target.reached)]
        if target.session:  # it may have gone on since the target was traced
            own = state.sessions[target.session].edits if target.session in state.sessions else ()
            new += (ref for ref in state.lineage.resting_on(own) if ref not in target.reached)
        target.reached.update(new)
        target.entry_texts |= {ref[1] for ref in new if isinstance(ref, tuple)}
        self.cursor = min([self.cursor, *(state.seq_of(ref) - 1 for ref in new)])
        return bool(new)

    def _take(self, record: AnyRecord) -> None:
        if isinstance(record, Turn):
            self.turns[record.seq] = _excerpt(record, self.target)
        elif isinstance(record, Staged):
            self.staged[record.id] = None
        elif isinstance(record, Edit):
            self.edits.add(record.seq)
        self.keys.update(erasure.keys_of(record, self.places, self.target))
        for item in erasure.erased_items(record, self.places):
            if isinstance(item, Note):
                self.note_ids.add(item.id)
            else:
                self.entries.add((item.file, item.text, item.by or record.seq))


class Forgetter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._one_at_a_time = trio.Lock()

    async def forget(self, request: Forget) -> Reply:
        given = bool(text.folded(request.text or "")), request.session is not None, bool(request.batch)
        if sum(given) + bool(request.project) != 1:
            raise Failure(Code.BAD_REQUEST, "give one of a text, a session and a project to forget")
        async with self._one_at_a_time:
            try:
                return await self._forget(request)
            finally:
                self._store.doing = self._store.replay = None

    async def _forget(self, request: Forget) -> Reply:
        store = self._store
        await store.settle()
        target, headers_hold = await _target(store, request)
        found = Findings(store, target)
        found.copies = await trio.to_thread.run_sync(remains.in_files, store.home, target)
        found.places.recalls = await trio.to_thread.run_sync(_queries, store.recalls, target)
        await self._advance(found, "searching", store.logs.head)
        while found.widen():
            await self._advance(found, "searching", store.logs.head)
        replay = Replay(store.logs, found.places)
        if not request.dry_run:
            await self._advance(replay, "erasing", found.cursor - BATCH)  # never past what was searched
        found.names = _names_holding(store, target, headers_hold)
        reply = await store.change(_commit, request, found, replay)
        if request.dry_run:
            return reply
        store.doing = "rewriting the logs"
        try:
            await store.logs.scrub()
        except OSError as error:
            raise unfinished(reply.edit or "", error) from None
        return reply

    async def _advance(self, reader: Findings | Replay, doing: str, until: int) -> None:
        """Reads the logs a little at a time, so that writes go on meanwhile."""
        while reader.cursor < until:
            self._store.doing = f"{doing}, {100 * reader.cursor // until}%"
            pause_at = time.monotonic() + TURN_SECONDS
            while reader.cursor < until and time.monotonic() < pause_at:
                reader.step()
            await trio.lowlevel.checkpoint()


async def _target(store: Store, request: Forget) -> tuple[ForgetTarget, bool]:
    """Works out what a forget is aimed at, and whether a header line of notes.md holds its text."""
    if request.batch and request.batch not in store.state.history.batches:
        raise Failure(Code.NOT_FOUND, f"there is no import {request.batch}")
    if request.project:
        project = lookup.find_project(store, request.project)
        names = lookup.projects_called(store, project, request.project_aliases)
        return ForgetTarget([], projects=names), False
    if request.batch or request.session is not None:
        session = None if request.session is None else lookup.whole_session_id(store, request.session)
        trace = lookup.footprint(store, [session] if session else [], request.batch)
        texts = {ref[1] for ref in trace if isinstance(ref, tuple)}
        seqs = set(store.state.history.batches.get(request.batch or "", ()))
        brought = {it.id for it in store.state.sessions.values() if it.turns and seqs.issuperset(it.turns)}
        return ForgetTarget([], session, request.batch, brought, trace, texts), False
    given = request.text or ""
    target = ForgetTarget([text.folded(given)])
    # A sentence with a secret in it was stored masked. A mask alone would match every other secret.
    if (masked := sanitizer.mask(given)) != given and re.search(r"\w", sanitizer.without_masks(masked)):
        target.needles.append(text.folded(masked))
    # The secret itself stands only in the owner's files; the journal has the rest of its entry or note.
    for file in store.identity.values():
        target.entry_texts |= {entries.recorded(entry) for entry in file.entries if target.holds(entry)}

    def search_notes() -> bool:
        content = text.decode(store.notes.read())
        target.reached.update(notes.ids_holding(content, target.holds, store.notes.known_ids))
        return target.holds(*notes.headers(content))

    return target, await trio.to_thread.run_sync(search_notes)


def _queries(log: recall_log.RecallLog, target: ForgetTarget) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for name, number, line in log.lines():
        if target.reaches_query(recall_log.parse(line), line):
            places.setdefault(name, []).append(number)
    return places


def _commit(store: Store, request: Forget, found: Findings, replay: Replay) -> Reply:
    while found.cursor < store.logs.head or found.widen():
        if found.cursor < replay.cursor:  # the replay has passed records that may lose more now
            replay = Replay(store.logs)
        found.step()
    report, unreported = _report(store, found), list(remains.unreported(store.home, found.target))
    report.undelivered = len(unreported)
    if request.delete_honcho_sessions and not report.records and store.home.ledger.exists():
        report.earlier = _kept_in_honcho(store)
    if request.dry_run:
        return wire.report(report)
    request.require(report.effects)
    for path, turn in unreported:
        if turn and turn.key:  # so that neither a hook nor an import brings it back
            session = store.state.sessions.enter(turn.session)
            stamp = session.stamp(times.now(), writing.stored_key(session, turn.key))
            if not writing.first_answer(store, stamp["key"]):
                store.commit(Answered(reply=Reply(ok=True, text=ERASED_UNREPORTED), **stamp))
        remains.erase_unreported(path)
    if not (report.records or report.queries or report.earlier):
        return wire.report(report)
    draft = store.owners_draft("forget", "forgotten", to="everywhere", drops=report.staged)
    erases = draft.erases = replace(found.places, notes=sorted(found.note_ids), earlier=report.earlier)
    erases.keys = [] if request.batch else sorted(found.keys)
    # A digest would confirm a guess, so one is kept only where a copy may hold the words anyway.
    erases.banned = store.state.entries.bans_for(found.entries, bool(found.copies) and not request.batch)
    erases.honcho_sessions = request.delete_honcho_sessions
    store.replay = replay
    return replace(writing.commit(store, draft), data=report)


def _kept_in_honcho(store: Store) -> list[int]:
    """Returns the records of earlier forgets that left Honcho's sessions alone."""
    kept: set[int] = set()
    for erased in store.forgets():
        kept = kept - set(erased.earlier) if erased.honcho_sessions else kept | erased.records.keys()
    return sorted(kept)


def _report(store: Store, found: Findings) -> views.Forgetting:
    state, places = store.state, found.places
    doomed = [note for note in state.notes.values() if note.id in found.note_ids]
    left = state.notes.keys() - found.note_ids
    behind = (id for id in state.notes.claims.behind(doomed, left) if id not in state.withdrawals)
    superseded = (state.notes[id] for id in behind if state.successor(id))
    erased = {(by, text) for _, text, by in found.entries}
    authors = {by for by, _ in erased if found.target.session}
    reworded = (old for old, by in state.lineage.reworded.items() if by in authors)
    return views.Forgetting(
        entries=[
            shown
            for name, file in store.identity.items()
            for shown in map(entries.recorded, file.entries)
            if (name, shown, state.entries.authors.get((name, shown))) in found.entries
        ],
        reworded=[text for by, text in reworded if text and (by, text) not in erased],
        notes=[note.text for note in doomed],
        note_ids=[note.id for note in doomed],
        revived=sorted(note.id for note in superseded if not state.notes.claims.successor(note, left)),
        turns=list(found.turns.values()),
        staged=[id for id in found.staged if id in state.queue.staged],
        edits=len(found.edits),
        queries=sum(map(len, places.recalls.values())),
        records=sorted({*places.records, *places.meant}),
        remains=[*found.names, *found.copies],
    )


def _excerpt(turn: Turn, target: ForgetTarget) -> views.TurnExcerpt:
    whole = f"{turn.user} {turn.reply or ''}"
    match = max((whole.casefold().find(needle.partition(" ")[0]) for needle in target.needles), default=0)
    start = max(0, match - EXCERPT // 3)
    words = text.shortened(whole[start : start + 4 * EXCERPT + 1], EXCERPT)
    return views.TurnExcerpt(turn.session, turn.turn, f"…{words}" if start else words)


def _names_holding(store: Store, target: ForgetTarget, headers_hold: bool) -> list[str]:
    """Lists the names that hold the text. Other records go by them, so they stay."""
    names = [f"the session id {id}" for id in store.state.sessions if target.holds(id)]
    projects = {*store.state.projects, *(session.project for session in store.state.sessions.values())}
    names += sorted(f"the project name {project}" for project in projects if target.holds(project))
    return names or [f"a header line of {NOTES}"] * headers_hold
