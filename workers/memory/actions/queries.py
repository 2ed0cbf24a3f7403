"""Gives read-only views of the store, for the owner and the other workers."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol import views
from boxmaker.bxcore.protocol.messages import Drop, IdentityFile, Move, steps_of, texts_of
from boxmaker.bxcore.protocol.owner import BrowseNotes, ListNotes, ListProjects
from boxmaker.bxcore.protocol.records import Edit, Note, Staged
from boxmaker.bxcore.protocol.status import FileStatus, IndexStatus, MemoryStatus
from boxmaker.bxcore.text import comparable, short_name
from boxmaker.workers.memory.actions import lookup
from boxmaker.workers.memory.rules import block, entries, erasure
from boxmaker.workers.memory.store import disputes
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.logs import EDIT, TURN


def last_edits(store: Store, number: int, skip: int) -> list[Edit]:
    return store.logs.edits(sorted(islice(reversed(store.state.history.edits.values()), skip, skip + number)))


def note_views(store: Store, ids: Iterable[str]) -> list[views.NoteView]:
    return [_note_view(store, store.state.notes[id]) for id in ids if id in store.state.notes]


def note_view(store: Store, id: str) -> views.NoteView:
    return _note_view(store, lookup.find_note(store, id))


def _note_view(store: Store, note: Note) -> views.NoteView:
    position, meant = store.notes.positions.get(note.id, 0), store.state.queue.meant.get(note.id)
    by = store.state.successor(note.id)
    return views.NoteView(note, position, meant, bool(by), by, bool(disputes.challenger(store, note.id)))


def list_notes(store: Store, request: ListNotes) -> list[views.NoteView]:
    if request.project is None:
        return note_views(store, store.notes.order[request.page])
    names = lookup.projects_called(store, request.project, request.project_aliases)
    own = {id for id, note in store.state.notes.items() if note.project in names}
    return note_views(store, [id for id in store.notes.order if id in own][request.page])


def browse_notes(store: Store, request: BrowseNotes) -> views.NotePage:
    projects = lookup.projects_called(store, request.project) if request.project else None
    found = [
        note
        for note in reversed(store.state.notes.values())
        if (projects is None or note.project in projects) and request.session in (None, note.session)
        if note.time >= (request.since or "") and (not request.until or note.time < request.until)
    ]
    found.sort(key=lambda note: note.time, reverse=True)
    return views.NotePage([_note_view(store, note) for note in found[request.page]], len(found))


def staged_views(store: Store) -> list[views.StagedView]:
    return [
        views.StagedView(staged.id, staged.time, staged.session, staged.args, staged.promotes)
        for staged in store.state.queue.staged.values()
        if staged.args
    ]


def waiting(store: Store, page: slice) -> views.Waiting:
    notes = note_views(store, list(store.state.queue.unreviewed)[page])
    return views.Waiting(staged_views(store)[page], notes)


def projects(store: Store, request: ListProjects) -> list[views.ProjectView]:
    names = request.project and lookup.projects_called(store, request.project, request.project_aliases)
    found = [
        views.ProjectView(id, short_name(id), project.note_count, project.last)
        for id, project in store.state.projects.items()
        if id and (project.note_count or project.sessions) and (not names or id in names)
    ]
    return sorted(found, key=lambda view: view.last, reverse=True)


def activity(store: Store, days: int) -> list[views.DayActivity]:
    dates = [str(date.today() - timedelta(back)) for back in range(days + 1)][::-1]

    def by_day(by_hour: Counter[str]) -> Counter[str]:
        total = Counter[str]()
        for hour in (hour for hour in by_hour if hour >= dates[0]):
            total[times.local(f"{hour}:30:00Z")[:10]] += by_hour[hour]
        return total

    turns, edits = by_day(store.state.history.turns_by_hour), by_day(store.state.history.edits_by_hour)
    return [views.DayActivity(day, turns[day], edits[day]) for day in dates[1:]]


def imports(store: Store) -> list[views.ImportView]:
    found = []
    for batch, seqs in sorted(store.state.history.batches.items(), key=lambda it: max(it[1])):
        kinds = Counter(store.logs.kinds[seq] for seq in seqs)
        found.append(views.ImportView(batch, kinds[EDIT], kinds[TURN]))
    return found


def file_view(store: Store, name: IdentityFile) -> views.FileView:
    present, disputed = store.identity[name].entries, disputes.of_entries(store, store.identity[name])
    shown = [
        views.EntryView(
            text,
            store.state.entries.broken_rule(entry),
            edit.seq,
            edit.id,
            edit.time,
            edit.session,
            edit.promotes,
            comparable(entry) in disputed,
            next(erasure.entry_key(edit, new) for new in edit.added if (new.file, new.text) == (name, text)),
        )
        for entry in present
        if (edit := lookup.origin(store, name, text := entries.recorded(entry)))
    ]
    return views.FileView(name, entries.size(present), store.limits[name], shown)


def identity(store: Store) -> views.Identity:
    state = store.state
    files = [file_view(store, name) for name in store.identity]
    view = views.Identity(files, staged_views(store), [], retired_notes=sorted(state.history.promoted))
    for edit in store.logs.edits(state.history.retirements):
        moved = {note.text for note in edit.notes_added if note.how == "moved" and not edit.undoes}
        view.retired += (entry.text for entry in edit.removed if entry.text not in moved)
        for rejected in store.logs.read([state.queue.staged_ever.get(id, 0) for id in edit.turned_down]):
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
        erasures=store.state.history.last_erasure,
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
    if block.has_conflict(store.soul.content):
        problems.append("a merge conflict in soul.md is left out of the block")
    for name, file in store.identity.items():
        for rule in sorted({*filter(None, map(state.rule_against, file.entries))} - {entries.UNDECODED}):
            problems.append(f"an entry of {name} is left out of the block by the rule {rule}")
        size, limit = entries.size(file.entries), store.limits[name]
        files.append(FileStatus(name, len(file.entries), size, limit))
    oldest_note = next(iter(state.queue.unreviewed), None)
    waiting_times = [staged.time for staged in state.queue.staged.values()]
    waiting_times += [state.notes[oldest_note].time] if oldest_note else []
    return MemoryStatus(
        index=index,
        pending=len(state.queue.staged),
        unreviewed=len(state.queue.unreviewed),
        withheld=len(state.withheld_sessions()),
        waiting_since=min(waiting_times, default=None),
        files=files,
        notes=len(state.notes),
        turns=state.history.turns_by_hour.total(),
        problems=problems,
        doing=store.doing or (f"indexing, {index.behind} to go" if index.behind else None),
    )
