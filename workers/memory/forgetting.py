"""Planning a forget. The store carries it out, as it does any edit."""

import trio
from msgspec.structs import replace

from boxmaker.bxcore import text, views, wire
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.messages import NOTES, Reply
from boxmaker.bxcore.owner_requests import Forget
from boxmaker.bxcore.records import Edit, Entry, Erasure, Note, Staged, Turn
from boxmaker.workers.memory import entries, erasure, notes, quarantine, recall_log, writing
from boxmaker.workers.memory.store import Store

BATCH = 500  # records between two chances for other requests


async def forget(store: Store, request: Forget) -> Reply:
    if (request.session is None) == (not erasure.folded(request.text or "")):
        raise Failure("bad-request", "give either a text to forget, or a session")
    await writing.settle(store, store.files)
    target = _target(store, request)
    places, searched = Erasure(), 0
    # Writes go on meanwhile, so the search ends only when it stands at the head.
    while searched < store.logs.head:
        batch = range(searched + 1, min(searched + BATCH, store.logs.head) + 1)
        for record in store.logs.read(batch):
            erasure.note_places(target, record, places)
        searched = batch[-1]
        if searched < store.logs.head:
            await trio.lowlevel.checkpoint()
        else:
            await writing.settle(store, store.files)
    for name, number, line in store.recalls.lines():
        if target.reaches_query(recall_log.parse(line), line):
            places.recalls.setdefault(name, []).append(number)

    report = _report(store, target, places)
    if request.dry_run or not (report.records or report.queries):
        return wire.report(report)
    draft = store.owners_draft("forget")
    draft.to, draft.erases, draft.drops, draft.answer = "everywhere", places, report.staged, "forgotten"
    return replace(writing.commit(store, draft), data=report)


def _target(store: Store, request: Forget) -> erasure.Target:
    if request.session is not None:
        trace = quarantine.footprint(store, request.session)
        return erasure.Target(session=request.session, entry_texts=trace.entry_texts, note_ids=trace.note_ids)
    target = erasure.Target(erasure.folded(request.text or ""))
    # A secret stands whole only in the owner's files; the journal has the rest of its entry or note.
    for file in store.identity.values():
        target.entry_texts |= {entries.recorded(entry) for entry in file.entries if target.holds(entry)}
    target.note_ids = {
        note.id for note in notes.parse(text.decode(store.notes.read())) if target.holds(note.text)
    }
    return target


def _report(store: Store, target: erasure.Target, places: Erasure) -> views.Forgetting:
    history = store.history
    records = store.logs.read(sorted({*places.records, *places.meant}))
    items = [item for record in records for item in erasure.erased_items(record, places)]
    present = {text for known in history.entries.values() for text in known}
    return views.Forgetting(
        entries=list({item.text: None for item in items if isinstance(item, Entry) and item.text in present}),
        notes=list({i.id: i.text for i in items if isinstance(i, Note) and i.id in history.notes}.values()),
        turns=[f"{record.session} turn {record.turn}" for record in records if isinstance(record, Turn)],
        staged=[
            record.id for record in records if isinstance(record, Staged) and record.id in history.staged
        ],
        edits=sum(isinstance(record, Edit) for record in records),
        queries=sum(map(len, places.recalls.values())),
        records=[record.seq for record in records],
        remains=_remains(store, target),
    )


def _remains(store: Store, target: erasure.Target) -> list[str]:
    """Where the text stays, because it is a name there or the file is the owner's alone."""
    sessions = store.history.sessions.values()
    remains = [f"the session id {session.id}" for session in sessions if target.holds(session.id)]
    projects = {session.project for session in sessions if target.holds(session.project)}
    remains += [f"the project name {project}" for project in sorted(map(str, projects))]
    if target.holds(text.decode(store.soul.read())):
        remains.append("soul.md, which only you edit")
    if target.holds(*notes.headers(text.decode(store.notes.read()))) and not remains:
        remains.append(f"a header line of {NOTES}")
    return remains
