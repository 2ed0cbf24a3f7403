"""Read-only views of the store, for the owner and the other workers."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from boxmaker.bxcore.protocol import views
from boxmaker.bxcore.protocol.messages import Drop, IdentityFile, Move, steps_of, texts_of
from boxmaker.bxcore.protocol.records import Edit, Staged
from boxmaker.bxcore.protocol.status import FileStatus, IndexStatus, MemoryStatus
from boxmaker.workers.memory.actions import lookup
from boxmaker.workers.memory.rules import entries
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.state import Session


def last_edits(store: Store, number: int, skip: int) -> list[Edit]:
    return store.logs.edits(sorted(islice(reversed(store.state.edits.values()), skip, skip + number)))


def note_views(store: Store, places: Iterable[tuple[int, str]]) -> list[views.NoteView]:
    state = store.state
    return [
        views.NoteView(state.notes[id], position, lookup.meant_for(store, id), bool(state.superseded[id]))
        for position, id in places
        if id in state.notes
    ]


def list_notes(store: Store, page: slice) -> list[views.NoteView]:
    return note_views(store, enumerate(store.notes.order[page], page.start))


def staged_views(store: Store) -> list[views.StagedView]:
    return [
        views.StagedView(staged.id, staged.time, staged.session, staged.args, staged.promotes)
        for staged in store.state.staged.values()
        if staged.args
    ]


def waiting(store: Store, page: slice) -> views.Waiting:
    positions = store.notes.positions
    places = [(positions[id], id) for id in store.state.unreviewed if id in positions]
    return views.Waiting(staged_views(store)[page], note_views(store, places[page]))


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


def list_sessions(store: Store, ids: list[str] | None, page: slice) -> list[views.SessionView]:
    known = store.state.sessions
    return [session_view(known[id]) for id in list(known if ids is None else ids)[page] if id in known]


def conversation(store: Store, id: str, page: slice) -> views.Conversation:
    session = lookup.find_session(store, id)
    return views.Conversation(
        session_view(session), store.logs.turns(session.turns[page]), store.logs.edits(session.edits[page])
    )


def file_view(store: Store, name: IdentityFile) -> views.FileView:
    present = store.identity[name].entries
    shown = [
        views.EntryView(
            text, entries.broken_rule(entry), edit.seq, edit.id, edit.time, edit.session, edit.promotes
        )
        for entry in present
        if (edit := lookup.origin(store, name, text := entries.recorded(entry)))
    ]
    return views.FileView(name, entries.size(present), store.limits[name], shown)


def identity(store: Store) -> views.Identity:
    state = store.state
    files = [file_view(store, name) for name in store.identity]
    view = views.Identity(files, staged_views(store), retired=[], retired_notes=list(state.promotions))
    for edit in store.logs.edits(state.retirements):
        moved = {note.text for note in edit.notes_added if note.how == "moved" and not edit.undoes}
        view.retired += (entry.text for entry in edit.removed if entry.text not in moved)
        for rejected in store.logs.read([state.staged_ever.get(edit.undoes or "", 0)]):
            if isinstance(rejected, Staged) and rejected.args:
                view.retired += texts_of(rejected.args)
                view.retired_notes += rejected.promotes
                view.defended += (s.old for s in steps_of(rejected.args) if isinstance(s, Move | Drop))
    view.retired = list(dict.fromkeys(filter(None, view.retired)))
    return view


def checkpoint(store: Store) -> views.Checkpoint:
    home = store.home
    sizes = store.logs.sizes() | {str(path): path.stat().st_size for path in store.recalls.paths()}
    contents = {file.path: file.read() for file in (store.soul, *store.files)}
    contents |= {path: path.read_bytes() for path in (home.version, home.applied) if path.exists()}
    return views.Checkpoint(
        erasures=store.state.last_erasure,
        contents={str(path.relative_to(home.root)): data for path, data in contents.items()},
        sizes={str(Path(path).relative_to(home.root)): size for path, size in sizes.items()},
    )


def status(store: Store, index: IndexStatus) -> MemoryStatus:
    state = store.state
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
        files.append(FileStatus(name, len(file.entries), size, limit))
    oldest_note = next(iter(state.unreviewed), None)
    waiting_times = [staged.time for staged in state.staged.values()]
    waiting_times += [state.notes[oldest_note].time] if oldest_note else []
    return MemoryStatus(
        index=index,
        pending=len(state.staged),
        unreviewed=len(state.unreviewed),
        waiting_since=min(waiting_times, default=None),
        files=files,
        notes=len(state.notes),
        turns=state.turn_count,
        problems=problems,
    )
