"""Implements `bxctl import`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.owner import Forget, ListImports
from boxmaker.bxcore.text import count, one_line
from boxmaker.bxctl.capture.projects import project_of
from boxmaker.bxctl.commands.hosts import SocketOption
from boxmaker.bxctl.commands.progress import progress
from boxmaker.bxctl.commands.terminal import DryRunFlag, YesFlag, indented, must_agree, say, say_json
from boxmaker.bxctl.link.admin import fetch, fetch_all, target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.trust.policy import Policy

if TYPE_CHECKING:
    from boxmaker.bxctl.importing.run import Report

MOST_LINES, MOST_PLACES = 20, 3


def import_(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH",
            help="Markdown files or folders, a host's folder or transcripts, "
            "an export of ChatGPT, Claude.ai or memoryd, or a memory.jsonl.",
        ),
    ] = None,
    dry_run: DryRunFlag = False,
    socket: SocketOption = None,
    project: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="File it under this folder's project.")
    ] = None,
    only_list: Annotated[bool, typer.Option("--list", help="List the imports so far.")] = False,
    take_back: Annotated[
        str | None, typer.Option(metavar="NAME", help="Erase all that this import stored; `last` will do.")
    ] = None,
    yes: YesFlag = False,
) -> None:
    """Bring another agent's memory along. A second run adds only what is new."""
    if bool(paths) + only_list + (take_back is not None) != 1:
        raise typer.BadParameter("give either paths, --list or --take-back NAME")
    if only_list:
        return _list()
    if take_back is not None:
        return _take_back(take_back, dry_run, yes)
    from boxmaker.bxctl.importing.items import ImportRun
    from boxmaker.bxctl.importing.run import run_import

    if project and not (project.expanduser().is_dir() and project_of(project)):
        raise Failure(Code.BAD_REQUEST, f"--project: {project} is not a project's folder")
    link = Link(target.named_home, socket)
    run = ImportRun(link, Policy(link.home), project and project.expanduser())
    report = run_import([path.expanduser() for path in paths or []], run, dry_run=dry_run)
    if report.kept or report.flagged or report.refused or report.known or not run.faults:
        say_json(report)
        say_report(report)
    if faults := run.faults:
        more = f" (and {count(len(faults) - 1, 'more file')} could not be read)" if faults[1:] else ""
        raise Failure(Code.BAD_REQUEST, faults[0] + more)
    return None


def say_report(report: "Report", *, briefly: bool = False) -> None:
    for sample in report.samples if report.dry_run else []:
        labels = [
            sample.kind,
            times.local(sample.time or "")[:10],
            sample.project,
            "untrusted" * sample.untrusted,
        ]
        say(one_line(" · ".join([sample.place, *filter(None, labels)])), colour="cyan")
        say(indented(sample.text))
    _say_some([f"{problem.place}: {problem.outcome}: {problem.cause}" for problem in report.problems])
    if briefly and report.left_out:
        say(
            f"left out {count(len(report.left_out), 'other thing')}; `bxctl import --dry-run PATH` names each"
        )
    _say_some([] if briefly else _left_out(report))
    _say_some(report.remarks)
    _say_some(
        [
            f"{amounts(counts)} {f'in {id}' if id else 'for every project'}"
            for id, counts in report.projects.items()
        ]
    )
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
    plurals = {"entry": "entries", "note": "notes", "turn": "turns"}
    return ", ".join(
        count(counts[kind], kind, plural) for kind, plural in plurals.items() if counts.get(kind)
    )


def _left_out(report: "Report") -> list[str]:
    by_reason = defaultdict[str, list[str]](list)
    for it in report.left_out:
        by_reason[it.what].append(it.place)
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


def _list() -> None:
    imports = fetch_all(ListImports())
    say_json(imports)
    for it in imports:
        say(
            f"{it.batch}  {count(it.writes, 'entry or note', 'entries and notes')}, {count(it.turns, 'turn')}"
        )
    if not imports:
        say("there is no import to take back")


def _take_back(name: str, dry_run: bool, yes: bool) -> None:
    names = [it.batch for it in fetch_all(ListImports())]
    name = names[-1] if name == "last" and names else name
    if name not in names:
        raise Failure(Code.NOT_FOUND, f"there is no import {name}; `bxctl import --list` lists them")
    with progress("searching"):
        plan = fetch(Forget(batch=name, dry_run=True))
    counts = {"entry": len(plan.entries) + len(plan.staged), "note": len(plan.notes), "turn": len(plan.turns)}
    held = amounts(counts) or "nothing that is still in memory"
    if not dry_run:
        must_agree(f"The import {name} brought {held}. Erase that?", yes)
        with progress("erasing"):
            plan = fetch(Forget(batch=name))
    say_json(plan)
    say(f"dry run: the import {name} brought {held}" if dry_run else f"took back the import {name}: {held}")
