"""Writes an export from what the service tells its owner."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from msgspec import Struct

from boxmaker.bxcore import durable, text, times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import owner, views
from boxmaker.bxcore.protocol.records import WITHDRAWN, Meant, Note, Turn
from boxmaker.bxcore.system import contents_of
from boxmaker.bxctl.exporting import layout
from boxmaker.bxctl.link.admin import fetch, fetch_all, fetch_conversation
from boxmaker.bxctl.link.off_record import OffRecord


class ExportReport(Struct):
    folder: str
    entries: int = 0
    notes: int = 0
    conversations: int = 0
    turns: int = 0
    staged: int = 0  # writes that wait for review, which are not exported


def run_export(folder: Path, home: Home, project: str | None, aliases: list[str]) -> ExportReport:
    if folder.exists() and (not folder.is_dir() or contents_of(folder)):
        raise Failure(Code.CONFLICT, f"{folder} is not an empty folder; name a new one")
    names = {view.id for view in fetch_all(owner.ListProjects(project, aliases))} if project else set()
    if project and not names:
        raise Failure(Code.NOT_FOUND, f"there is no project {project}; `bxctl projects` lists them")
    waiting, lineages = fetch(owner.ListWaiting()), fetch(owner.ShowLineages())
    report = ExportReport(str(folder), staged=len(waiting.staged))
    durable.make_folder(folder / "block")  # by which an import knows an export
    if not names and (soul := home.memory / "soul.md").is_file():
        soul_text = text.encodable(text.decode(soul.read_bytes()))
        section = layout.section("Soul", {"file": "soul.md", "trusted": True}, [("", soul_text)])
        _write(folder / "block" / "soul.md", "soul.md", [section])
    for file in () if names else fetch(owner.ShowFiles()):
        entries = (_entry(file.name, entry, lineages) for entry in file.entries)
        _write(folder / "block" / file.name, file.name, entries)
        report.entries += len(file.entries)

    days = defaultdict[tuple[str | None, str], list[views.NoteView]](list)
    for view in _notes(project, aliases):
        days[view.note.project, _day(view.note.time)].append(view)
        report.notes += 1
    meant = {view.note.id: view.meant for view in waiting.notes}
    for (filed_under, day), notes in days.items():
        sections = (_note(view, meant.get(view.note.id), lineages) for view in notes)
        _write(_folder_of(folder, filed_under) / "notes" / f"{day}.md", f"Notes of {day}", sections)

    for session in fetch_all(owner.ListSessions()):
        if session.turns or _is_marked(session):
            turns = _write_conversation(folder, session, names)
            report.conversations += bool(turns)
            report.turns += turns
    counts = f"{report.entries} entries, {report.notes} notes and {report.turns} turns"
    now, way_back = times.now(), "`bxctl import` brings this folder into another home."
    texts = [("", f"{counts}, as of {times.local(now)}.\n{way_back}")]
    texts.append(("Forgotten", "\n".join(lineages.forgotten)))
    texts.append(("Off", "\n".join(OffRecord(home).sessions_off())))
    _write(folder / layout.README, "Memory", [layout.section("About", {"time": now}, texts)])
    return report


def _notes(project: str | None, aliases: list[str]) -> Iterable[views.NoteView]:
    """Lists the notes. If the middle of a chain is gone, the last takes over its claim on the first."""
    listing = owner.ListNotes(project=project, project_aliases=aliases)
    by_id = {view.note.id: view for view in fetch_all(listing)}
    for view in by_id.values():
        if later := by_id.get(view.superseded_by or ""):
            named = [id for id in later.note.replaces if id in by_id]
            later.note.supersedes, *later.note.also_supersedes = dict.fromkeys([*named, view.note.id])
    return by_id.values()


def _entry(file: str, entry: views.EntryView, lineages: views.Lineages) -> str:
    labels = {"time": entry.time, "file": file, "trusted": True, "breaks": entry.breaks}
    labels |= {"key": entry.key, "from": " ".join(lineages.sources.get(entry.key, ()))}
    return layout.section("Entry", labels, [("", entry.text)])


def _note(view: views.NoteView, meant: Meant | None, lineages: views.Lineages) -> str:
    note = view.note
    labels = {
        "time": note.time or "-",
        "session": note.session,
        **_standing(note),
        note.how: note.source,
        "supersedes": note.supersedes,
        "also-supersedes": " ".join(note.also_supersedes),
        WITHDRAWN if view.superseded_by == WITHDRAWN else "superseded": view.superseded,
        "pinned": note.pinned,
        "number": view.position + 1,
        "meant": meant and meant.file,
        "from": " ".join(lineages.sources.get(note.id, ())),
        "again": " ".join(lineages.again.get(note.id, ())),
        "kind": note.kind,
    }
    texts = [("", note.text), ("Replacing", meant.old if meant else None)]
    return layout.section(f"Note {note.id}", labels, texts)


def _is_marked(session: views.SessionView) -> bool:
    """Tells whether a session has labels that a host which resumes it must find, even with no turns."""
    return session.untrusted or session.class_ == "secret"


def _write_conversation(folder: Path, session: views.SessionView, projects: set[str]) -> int:
    whole = fetch_conversation(session.id)
    turns = [turn for turn in whole.turns if not turn.erased]
    if projects:
        turns = [turn for turn in turns if turn.project in projects]
        if session.project not in projects:  # it went on elsewhere
            session.project, whole.causes = turns[-1].project if turns else None, []
    if not (turns or (_is_marked(session) and not projects)):
        return 0
    labels = {"id": session.id, **_standing(whole.session), "project": session.project}
    labels["quarantined"] = whole.session.quarantined
    head = layout.section("Session", labels, [("Read", cause.text) for cause in whole.causes])
    name = f"{_day(turns[0].time if turns else session.last)}-{_file_name(session.id)}.md"
    path = _folder_of(folder, session.project) / "conversations" / name
    sections = (_turn(turn, turn.turn in whole.rewound) for turn in turns)
    _write(path, f"Conversation {session.id}", [head, *sections])
    return len(turns)


def _turn(turn: Turn, rewound: bool) -> str:
    labels = {"time": turn.time, **_standing(turn), "rewound": rewound, "key": turn.lasting_key}
    asker = "Owner" if turn.from_owner else "User"
    texts = [("Speaker", turn.speaker), (asker, turn.user), ("Reply", turn.reply)]
    texts += [*(("Changed", file) for file in turn.files), ("Branch", turn.branch), ("Host", turn.host)]
    return layout.section(f"Turn {turn.turn}, {times.local(turn.time)}", labels, texts)


def _standing(held: Note | Turn | views.SessionView) -> dict[str, object]:
    return {"class": held.class_, "untrusted" if held.untrusted else "trusted": True, "project": held.project}


def _day(time: str) -> str:
    return times.local(time)[:10] or "undated"


def _folder_of(folder: Path, project: str | None) -> Path:
    return folder / "projects" / _file_name(project) if project else folder / "general"


def _file_name(name: str) -> str:
    """Makes a name that is safe on any file system, and like no other."""
    plain = re.sub(r"[^A-Za-z0-9._]+", "-", name)[-80:].strip(".-")
    return f"{plain}-{text.digest(name, length=6)}".lstrip("-")


def _write(path: Path, title: str, sections: Iterable[str]) -> None:
    durable.make_folder(path.parent)
    for_the_owner = partial(os.open, mode=durable.FILE_MODE)
    with open(path, "x", encoding="utf-8", newline="", opener=for_the_owner) as file:
        file.write(layout.opening(title))
        file.writelines(sections)
