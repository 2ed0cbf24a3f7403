"""Implements the commands that move memory in and out: `bxctl import`, `export`, `backup` and `restore`."""

import os
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.owner import Forget, ListImports, TakeCheckpoint
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.text import count, one_line
from boxmaker.bxctl import archive
from boxmaker.bxctl.capture.projects import project_of
from boxmaker.bxctl.commands.options import DryRunFlag, ProjectOption, SocketOption, YesFlag, only_project
from boxmaker.bxctl.commands.progress import carry_out, progress
from boxmaker.bxctl.commands.terminal import indented, listed, must_agree, say, say_json
from boxmaker.bxctl.link.admin import fetch, fetch_all, target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import is_listening
from boxmaker.bxctl.trust.policy import Policy

if TYPE_CHECKING:
    from boxmaker.bxctl.importing.run import Report

MOST_LINES, MOST_PLACES = 20, 3
PLURALS = {"entry": "entries", "note": "notes", "turn": "turns"}
Archive = Annotated[Path, Argument(metavar="FILE", help="A .tar.gz archive.")]


def import_(
    paths: Annotated[list[Path] | None, Argument(metavar="PATH", help="A file or a folder.")] = None,
    dry_run: DryRunFlag = False,
    socket: SocketOption = None,
    project: Annotated[Path | None, Option(metavar="FOLDER", help="File it under this project.")] = None,
    only_list: Annotated[bool, Option("--list", help="List the imports so far.")] = False,
    take_back: Annotated[str | None, Option(metavar="NAME", help="Erase this import, or the `last`.")] = None,
    yes: YesFlag = False,
) -> None:
    """Bring another agent's memory along. A second run adds only what is new.

    It reads Markdown, a host's folder or transcripts, memory.jsonl, and a chat service's export or our own.
    """
    if bool(paths) + only_list + (take_back is not None) != 1:
        raise BadParameter("give either paths, --list or --take-back NAME")
    if only_list:
        for past in listed(fetch_all(ListImports()), "there is no import to take back"):
            writes = count(past.writes, "entry or note", "entries and notes")
            say(f"{past.batch}  {writes}, {count(past.turns, 'turn')}")
    elif take_back is not None:
        _take_back(take_back, dry_run, yes)
    elif paths:
        _import([path.expanduser() for path in paths], project and project.expanduser(), socket, dry_run)


def _import(paths: list[Path], project: Path | None, socket: Path | None, dry_run: bool) -> None:
    from boxmaker.bxctl.importing.items import ImportRun
    from boxmaker.bxctl.importing.run import run_import

    if project and not (project.is_dir() and project_of(project)):
        raise Failure(Code.BAD_REQUEST, f"--project: {project} is not a project's folder")
    link = Link(target.named_home, socket)
    run = ImportRun(link, Policy(link.home), project)
    report = run_import(paths, run, dry_run=dry_run)
    if report.kept or report.flagged or report.refused or report.known or not run.faults:
        say_json(report)
        say_report(report)
    if faults := run.faults:
        more = f" (and {count(len(faults) - 1, 'more file')} could not be read)" if faults[1:] else ""
        raise Failure(Code.BAD_REQUEST, faults[0] + more)


def say_report(report: "Report", *, briefly: bool = False) -> None:
    for sample in report.samples if report.dry_run else []:
        day = times.local(sample.time or "")[:10]
        labels = [sample.place, sample.kind, day, sample.project, "untrusted" * sample.untrusted]
        say(one_line(" · ".join(filter(None, labels))), colour="cyan")
        say(indented(sample.text))
    _say_some([f"{problem.place}: {problem.outcome}: {problem.cause}" for problem in report.problems])
    if briefly and report.left_out:
        say(f"left out {count(len(report.left_out), 'other thing')}; see `bxctl import --dry-run PATH`")
    _say_some([] if briefly else _left_out(report))
    _say_some(report.remarks)
    places = {id: f"in {id}" if id else "for every project" for id in report.projects}
    _say_some([f"{amounts(counts)} {places[id]}" for id, counts in report.projects.items()])
    if report.staged:
        say(f"{count(report.staged, 'entry', 'entries')} staged for review; see `bxctl memory pending`")
    if report.untrusted:
        say(f"{report.untrusted} kept as untrusted, because outside content was read")
    if report.dry_run:
        say("dry run: nothing was written, and what is in memory already is counted too")
    elif report.batch:
        say(f"`bxctl import --take-back {report.batch}` takes it back")
    known = f", {report.known} already there" if report.known else ""
    say(f"{report.kept} kept, {report.flagged} flagged, {report.refused} refused{known}")


def amounts(counts: dict[str, int]) -> str:
    return ", ".join(count(counts[kind], kind, PLURALS[kind]) for kind in PLURALS if counts.get(kind))


def _left_out(report: "Report") -> list[str]:
    by_reason = defaultdict[str, list[str]](list)
    for thing in report.left_out:
        by_reason[thing.what].append(thing.place)
    lines = []
    for what, places in by_reason.items():
        more = f" and {len(places) - MOST_PLACES} more" if places[MOST_PLACES:] else ""
        named = "" if what.startswith(places[0]) else f"{', '.join(places[:MOST_PLACES])}{more}: "
        lines.append(f"left out {named}{what}")
    return lines


def _say_some(lines: list[str]) -> None:
    for line in lines[:MOST_LINES]:
        say(one_line(line))
    if lines[MOST_LINES:]:
        say(f"and {len(lines) - MOST_LINES} more; --json lists them all")


def _take_back(name: str, dry_run: bool, yes: bool) -> None:
    names = [past.batch for past in fetch_all(ListImports())]
    name = names[-1] if name == "last" and names else name
    if name not in names:
        raise Failure(Code.NOT_FOUND, f"there is no import {name}; `bxctl import --list` lists them")
    plan = carry_out(Forget(batch=name, dry_run=True), "searching")
    counts = {"entry": len(plan.entries) + len(plan.staged), "note": len(plan.notes), "turn": len(plan.turns)}
    held = amounts(counts) or "nothing that is still in memory"
    if not dry_run:
        must_agree(f"The import {name} brought {held}. Erase that?", yes)
        plan = carry_out(Forget(batch=name), "erasing")
    say_json(plan)
    say(f"dry run: the import {name} brought {held}" if dry_run else f"took back the import {name}: {held}")


def backup(file: Archive, yes: YesFlag = False) -> None:
    """Write a consistent archive of the home.

    The service may be running. The archive is not encrypted, and holds no key file and no index.
    """
    home = Home(fetch(Status()).home) if target.socket else target.home
    if file.resolve().is_relative_to(home.root.resolve()):
        raise Failure(Code.BAD_REQUEST, "put the archive outside the home: `forget` could not reach it there")
    if (file.exists() and not file.is_file()) or not file.parent.is_dir():
        raise Failure(Code.BAD_REQUEST, f"{file} must name a file in a folder that exists")
    if not os.access(file.parent, os.W_OK):
        raise Failure(Code.STORAGE, f"this user may not write in {file.parent.absolute()}")
    if file.exists() and file.stat().st_size and not archive.is_backup(file):
        must_agree(f"{file} exists, and is not a backup. Replace it?", yes)
    with progress("packing"):
        if is_listening(target.admin_socket):
            files = archive.back_up(home, file, lambda: fetch(TakeCheckpoint()))
        else:
            files = archive.back_up_stopped(home, file)
    say_json({"archive": str(file), "files": files})
    say(f"wrote {count(files, 'file')} of {home.root} to {file}")


def restore(file: Archive, dry_run: DryRunFlag = False) -> None:
    """Fill an empty home from a backup.

    Example: bxctl restore memory.tar.gz --home ~/restored
    """
    home = target.home
    with progress("unpacking"):
        files = archive.restore(home, file, dry_run=dry_run)
    say_json({"home": str(home.root), "files": files})
    say(f"{'would restore' if dry_run else 'restored'} {count(files, 'file')} to {home.root}")


def export(
    folder: Annotated[Path, Argument(help="A new or empty folder.")], project: ProjectOption = None
) -> None:
    """Write the block, the notes and the conversations as Markdown, by project and date.

    `bxctl import FOLDER` brings them into another home, with their labels.
    """
    from boxmaker.bxctl.exporting.run import run_export

    home = Home(fetch(Status()).home) if target.socket else target.home
    with progress("exporting"):
        report = run_export(folder.expanduser(), home, *only_project(project))
    say_json(report)
    if report.staged:
        say(f"left out {count(report.staged, 'staged write')}; see `bxctl memory pending`")
    entries, turns = count(report.entries, "entry", "entries"), count(report.turns, "turn")
    talks = count(report.conversations, "conversation")
    say(f"wrote {entries}, {count(report.notes, 'note')} and {talks} of {turns} to {report.folder}")
