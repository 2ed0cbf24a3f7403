"""Planning a forget. The store carries it out, as it does any edit."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import trio
from msgspec.structs import replace

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import views, wire
from boxmaker.bxcore.protocol.messages import NOTES, Reply
from boxmaker.bxcore.protocol.owner import Forget
from boxmaker.bxcore.protocol.records import Edit, Erasure, Staged, Turn
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import lookup, writing
from boxmaker.workers.memory.rules import entries, erasure, notes
from boxmaker.workers.memory.store import host_turns, recall_log
from boxmaker.workers.memory.store.commit import Store

BATCH = 500  # records between two chances for other requests
EXCERPT = 60  # characters of a turn in the plan
LARGEST_STRAY = 16 << 20  # bytes of a file that is not ours and is still searched


async def forget(store: Store, request: Forget) -> Reply:
    if [bool(text.folded(request.text or "")), request.session is not None, bool(request.batch)].count(
        True
    ) != 1:
        raise Failure(Code.BAD_REQUEST, "give either a text to forget, or a session")
    await store.settle()
    target = _target(store, request)
    strays = await trio.to_thread.run_sync(_stray_files, store, target)
    places, searched = (
        Erasure(honcho_sessions=request.delete_honcho_sessions, takes_back=bool(request.batch)),
        0,
    )
    while searched + BATCH < store.logs.head:  # writes go on meanwhile
        for record in store.logs.read(range(searched + 1, (searched := searched + BATCH) + 1)):
            erasure.note_places(target, record, places)
        await trio.lowlevel.checkpoint()
    return await store.change(_forget, request.dry_run, target, places, searched, strays)


def _forget(
    store: Store,
    dry_run: bool,
    target: erasure.ForgetTarget,
    places: Erasure,
    searched: int,
    strays: list[str],
) -> Reply:
    for record in store.logs.read(range(searched + 1, store.logs.head + 1)):
        erasure.note_places(target, record, places)
    for name, number, line in store.recalls.lines():
        if target.reaches_query(recall_log.parse(line), line):
            places.recalls.setdefault(name, []).append(number)

    report = _report(store, target, places)
    report.remains = [*_names_holding(store, target), *strays]
    undelivered = list(host_turns.waiting_files(store.home.host_state, target.reaches_turn))
    report.undelivered = len(undelivered)
    for path in [] if dry_run else undelivered:  # first, or a hook could deliver one afterwards
        path.unlink(missing_ok=True)
    if dry_run or not (report.records or report.queries):
        return wire.report(report)
    draft = store.owners_draft("forget")
    draft.to, draft.erases, draft.drops, draft.answer = "everywhere", places, report.staged, "forgotten"
    return replace(writing.commit(store, draft), data=report)


def _target(store: Store, request: Forget) -> erasure.ForgetTarget:
    if request.batch and request.batch not in store.state.batches:
        raise Failure(Code.NOT_FOUND, f"there is no import {request.batch}")
    if request.batch or request.session is not None:
        session = None if request.session is None else lookup.whole_session_id(store, request.session)
        trace = lookup.footprint(store, [session] if session else [], request.batch)
        texts = {text for _, text in trace.entries}
        return erasure.ForgetTarget([], session, trace.entries, texts, trace.note_ids, request.batch)
    given = request.text or ""
    target = erasure.ForgetTarget([text.folded(given)])
    # A sentence with a secret in it was stored masked. A mask alone would match every other secret.
    if (masked := sanitizer.mask(given)) != given and re.search(r"\w", sanitizer.without_masks(masked)):
        target.needles.append(text.folded(masked))
    # The secret itself stands only in the owner's files; the journal has the rest of its entry or note.
    for file in store.identity.values():
        target.entry_texts |= {entries.recorded(entry) for entry in file.entries if target.holds(entry)}
    written = notes.parse(text.decode(store.notes.read()))
    target.note_ids = {note.id for note in written if target.holds(note.text)}
    return target


def _report(store: Store, target: erasure.ForgetTarget, places: Erasure) -> views.Forgetting:
    state = store.state
    records = store.logs.read(sorted({*places.records, *places.meant}))
    doomed_entries, note_ids = erasure.doomed(records, places, state.authors)
    doomed_notes = [note for note in state.notes.values() if note.id in note_ids]
    left = state.notes.keys() - note_ids
    behind = {
        id for note in doomed_notes if note.supersedes for id in state.claims.behind(note.supersedes, left)
    }
    return views.Forgetting(
        entries=[
            shown
            for name, file in store.identity.items()
            for shown in map(entries.recorded, file.entries)
            if (name, shown) in doomed_entries
        ],
        notes=[note.text for note in doomed_notes],
        revived=sorted(
            id
            for id in behind & left
            if state.successor(id) and not state.claims.successor(state.notes[id], left)
        ),
        turns=[
            views.TurnExcerpt(r.session, r.turn, _excerpt(r, target)) for r in records if isinstance(r, Turn)
        ],
        staged=[record.id for record in records if isinstance(record, Staged) and record.id in state.staged],
        edits=sum(isinstance(record, Edit) for record in records),
        queries=sum(map(len, places.recalls.values())),
        records=[record.seq for record in records],
        remains=[],
    )


def _excerpt(turn: Turn, target: erasure.ForgetTarget) -> str:
    whole = text.comparable(f"{turn.user} {turn.reply or ''}")
    match = max((whole.casefold().find(needle) for needle in target.needles), default=0)
    start = max(0, match - EXCERPT // 3)
    return "…" * bool(start) + whole[start : start + EXCERPT] + "…" * (start + EXCERPT < len(whole))


def _names_holding(store: Store, target: erasure.ForgetTarget) -> Iterator[str]:
    """Other records go by these names, so they stay."""
    sessions = store.state.sessions.values()
    ids = [session.id for session in sessions if target.holds(session.id)]
    projects = sorted({str(session.project) for session in sessions if target.holds(session.project)})
    yield from (f"the session id {id}" for id in ids)
    yield from (f"the project name {project}" for project in projects)
    if not (ids or projects) and target.holds(*notes.headers(text.decode(store.notes.read()))):
        yield f"a header line of {NOTES}"


def _stray_files(store: Store, target: erasure.ForgetTarget) -> list[str]:
    """Files under the home that hold the text and are not ours to change: soul.md, an editor's copy."""
    home = store.home
    ours = {home.journal, home.session_log, home.ledger, home.applied, *(file.path for file in store.files)}
    folders = (home.recalls, home.index, home.model, home.run)

    def holds(path: Path) -> bool:
        with suppress(OSError):
            small = path.is_file() and path.stat().st_size <= LARGEST_STRAY
            return small and target.holds(text.decode(path.read_bytes()))
        return False

    others = (p for p in home.root.rglob("*") if p not in ours and not any(map(p.is_relative_to, folders)))
    return sorted(
        f"{text.encodable(str(p.relative_to(home.root)))}, a file of yours" for p in others if holds(p)
    )
