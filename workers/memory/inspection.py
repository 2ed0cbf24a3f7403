"""Read-only views of the store, for the owner and the other workers."""

from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

import trio

from boxmaker.bxcore import views
from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.messages import NOTES, IdentityFile
from boxmaker.bxcore.records import Edit, Meant, Note, Staged
from boxmaker.workers.memory import arguments, entries, lineage
from boxmaker.workers.memory.erasure import folded
from boxmaker.workers.memory.history import Session
from boxmaker.workers.memory.recall_log import RecallLog
from boxmaker.workers.memory.store import Store

SHORTEST_ID = 4  # characters of a note's id that may stand for it
MOST_EXPLAINED = 200


def find_edit(store: Store, id: str) -> Edit:
    if id not in store.history.edits:
        raise Failure("not-found", f"there is no edit {id}; `bxctl memory log` lists them")
    return store.logs.edits([store.history.edits[id]])[0]


def last_edits(store: Store, number: int) -> list[Edit]:
    return store.logs.edits(sorted(islice(reversed(store.history.edits.values()), number)))


def find_staged(store: Store, id: str) -> Staged:
    if id not in store.history.staged:
        raise Failure("not-found", f"no write {id} is waiting; `bxctl memory pending` lists those that are")
    return store.history.staged[id]


def find_note(store: Store, id: str) -> Note:
    notes = store.history.notes
    matches = (
        [id] if id in notes else [other for other in notes if len(id) >= SHORTEST_ID and other.startswith(id)]
    )
    if len(matches) > 1:
        raise Failure("bad-request", f"the ids of {len(matches)} notes start with {id}; give more of it")
    if not matches:
        raise Failure("not-found", f"there is no note {id}; `bxctl memory notes` lists them")
    return notes[matches[0]]


def find_session(store: Store, id: str) -> Session:
    if id not in store.history.sessions:
        raise Failure("not-found", f"there is no session {id}; `bxctl session list` lists them")
    return store.history.sessions[id]


def origin(store: Store, file: str, text: str) -> Edit | None:
    seq = store.history.entry_origins.get((file, text))
    return store.logs.edits([seq])[0] if seq else None


def footprint(store: Store, sessions: Collection[str]) -> lineage.Footprint:
    if not sessions:
        return lineage.Footprint()
    history = store.history
    own = (history.sessions[id].edits for id in sessions if id in history.sessions)
    seqs = set(history.retirements).union(*own, *history.promotions.values())
    return lineage.trace(sessions, store.logs.edits(sorted(seqs)), history.notes)


def footprint_of(store: Store, id: str) -> lineage.Footprint:
    trace = footprint(store, [id])
    if not trace.note_ids:  # a session may be known from notes.md alone
        find_session(store, id)
    return trace


def meant_for(store: Store, id: str) -> Meant | None:
    edits = store.logs.edits([store.history.meant[id]]) if id in store.history.meant else []
    return next((meant for edit in edits for meant in edit.meant if meant.note == id), None)


def note_views(store: Store, places: Iterable[tuple[int, str]]) -> list[views.NoteView]:
    history = store.history
    return [
        views.NoteView(history.notes[id], position, meant_for(store, id), bool(history.superseded[id]))
        for position, id in places
        if id in history.notes
    ]


def list_notes(store: Store, start: int, limit: int) -> list[views.NoteView]:
    return note_views(store, enumerate(store.notes.order[start : start + limit], start))


def staged_views(store: Store) -> list[views.StagedView]:
    return [
        views.StagedView(staged.id, staged.time, staged.session, staged.args, staged.promotes)
        for staged in store.history.staged.values()
        if staged.args
    ]


def waiting(store: Store) -> views.Waiting:
    positions = store.notes.positions
    notes = note_views(store, ((positions[id], id) for id in store.history.unreviewed if id in positions))
    return views.Waiting(staged_views(store), notes)


def session_view(session: Session) -> views.SessionView:
    return views.SessionView(
        id=session.id,
        class_=session.class_,
        untrusted=session.untrusted,
        quarantined=session.quarantined,
        project=session.project,
        turns=len(session.turns),
        edits=len(session.edits),
        last=session.last,
    )


def list_sessions(store: Store, ids: list[str] | None) -> list[views.SessionView]:
    known = store.history.sessions
    return [session_view(known[id]) for id in (known if ids is None else ids) if id in known]


def conversation(store: Store, id: str) -> views.Conversation:
    session = find_session(store, id)
    return views.Conversation(
        session_view(session), store.logs.turns(session.turns), store.logs.edits(session.edits)
    )


def file_view(store: Store, name: IdentityFile) -> views.FileView:
    present = store.identity[name].entries
    shown = [
        views.EntryView(
            text, entries.broken_rule(entry), edit.seq, edit.id, edit.time, edit.session, edit.promotes
        )
        for entry in present
        if (edit := origin(store, name, text := entries.recorded(entry)))
    ]
    return views.FileView(name, entries.size(present), store.limits[name], shown)


def identity(store: Store) -> views.Identity:
    history = store.history
    retired: list[str] = []
    retired_notes = list(history.promotions)
    for edit in store.logs.edits(history.retirements):
        moved = {note.text for note in edit.notes_added if note.how == "moved" and not edit.undoes}
        retired += (entry.text for entry in edit.removed if entry.text not in moved)
        for staged in store.logs.read([history.staged_ever.get(edit.undoes or "", 0)]):
            if isinstance(staged, Staged):
                retired += arguments.texts(staged.args) if staged.args else ()
                retired_notes += staged.promotes
    files = [file_view(store, name) for name in store.identity]
    return views.Identity(
        files, staged_views(store), list(dict.fromkeys(filter(None, retired))), retired_notes
    )


async def why(store: Store, text: str) -> list[views.Provenance]:
    needle, history = folded(text), store.history
    if not needle:
        raise Failure("bad-request", "give some words of the entry or note to look for")
    counts = await trio.to_thread.run_sync(_recall_counts, store.recalls)

    def provenance(file: str, text: str, note: Note | None, latest: Edit | None) -> views.Provenance:
        author = history.authors.get((file, text))
        edit = store.logs.edits([author])[0] if author else latest
        promoted = edit.promotes if edit and not note else []
        sources = [history.notes[id] for id in promoted if id in history.notes]
        tallies = [counts[source.id] for source in ([note] if note else sources) if source.id in counts]
        total, last = sum(number for number, _ in tallies), max((time for _, time in tallies), default=None)
        return views.Provenance(
            file, text, note, edit, None if latest == edit else latest, sources, total, last
        )

    found = [
        provenance(name, shown, None, origin(store, name, shown))
        for name, file in store.identity.items()
        for shown in map(entries.recorded, file.entries)
        if needle in folded(shown)
    ]
    notes = [
        note
        for note in history.notes.values()
        if (len(text) >= SHORTEST_ID and note.id.startswith(text)) or needle in folded(note.text)
    ]
    if len(found) + len(notes) > MOST_EXPLAINED:
        raise Failure(
            "too-large", f"{len(found) + len(notes)} entries and notes match; give more of the text"
        )
    for note in notes:
        found.append(provenance(NOTES, note.text, note, store.logs.edits([history.note_origins[note.id]])[0]))
    return found


def _recall_counts(log: RecallLog) -> dict[str, tuple[int, str]]:
    counts: dict[str, tuple[int, str]] = {}
    for recall in log.recalls():
        for id in {hit.id for hit in recall.hits if hit.id}:
            number, last = counts.get(id, (0, ""))
            counts[id] = number + 1, max(last, recall.time)
    return counts


def checkpoint(store: Store) -> views.Checkpoint:
    home = store.home
    sizes = store.logs.sizes() | {str(path): path.stat().st_size for path in store.recalls.paths()}
    contents = {file.path: file.read() for file in (store.soul, *store.files)}
    contents |= {path: path.read_bytes() for path in (home.version, home.applied) if path.exists()}
    return views.Checkpoint(
        seq=store.logs.head,
        erasures=store.history.last_erasure,
        contents={str(path.relative_to(home.root)): data for path, data in contents.items()},
        sizes={str(Path(path).relative_to(home.root)): size for path, size in sizes.items()},
    )


def status(store: Store) -> dict[str, object]:
    history = store.history
    problems, files = [], []
    for file in (store.soul, *store.files):
        try:
            file.look()
        except OSError as error:
            problems.append(f"{file.name} cannot be read: {error.strerror}")
        if file.undecoded_line:
            problems.append(f"line {file.undecoded_line} of {file.name} is not UTF-8")
    for name, file in store.identity.items():
        for rule in sorted({*filter(None, map(entries.broken_rule, file.entries))} - {entries.UNDECODED}):
            problems.append(f"an entry of {name} is left out of the block by the rule {rule}")
        size, limit = entries.size(file.entries), store.limits[name]
        files.append({"name": name, "entries": len(file.entries), "size": size, "limit": limit})
    oldest_note = next(iter(history.unreviewed), None)
    waiting_times = [staged.time for staged in history.staged.values()]
    waiting_times += [history.notes[oldest_note].time] if oldest_note else []
    return {
        "pending": len(history.staged),
        "unreviewed": len(history.unreviewed),
        "waiting_since": min(waiting_times, default=None),
        "files": files,
        "notes": len(history.notes),
        "turns": history.turn_count,
        "problems": problems,
    }
