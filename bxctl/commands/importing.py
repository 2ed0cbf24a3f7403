"""`bxctl import`."""

from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxcore.text import count
from boxmaker.bxctl.admin import target
from boxmaker.bxctl.commands.hosts import SocketOption
from boxmaker.bxctl.commands.terminal import DryRunFlag, JsonFlag, end_with_json, say
from boxmaker.bxctl.hosts.link import Link

MOST_PROBLEMS_SHOWN = 20


def import_memory(
    path: Annotated[
        Path, typer.Argument(help="A Hermes home, a Markdown file, or a folder of Claude Code transcripts.")
    ],
    dry_run: DryRunFlag = False,
    socket: SocketOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Bring another agent's memory along. A second run adds only what is new."""
    from boxmaker.bxctl.importing.run import run_import

    report = run_import(path.expanduser(), Link(target.named_home, socket), dry_run=dry_run)
    end_with_json(as_json, report)
    for problem in report.problems[:MOST_PROBLEMS_SHOWN]:
        say(f"{problem.place}: {problem.outcome}: {problem.cause}")
    if (more := len(report.problems) - MOST_PROBLEMS_SHOWN) > 0:
        say(f"and {more} more; --json lists them all")
    for remark in report.remarks:
        say(remark)
    if report.staged:
        say(f"{count(report.staged, 'entry', 'entries')} staged for review; see `bxctl memory pending`")
    if report.untrusted:
        say(f"{count(report.untrusted, 'turn')} kept as untrusted, from sessions that read outside content")
    if dry_run:
        say("dry run: nothing was written, and what is in memory already is counted too")
    known = f", {report.known} already there" if report.known else ""
    say(f"{report.kept} kept, {report.flagged} flagged, {report.refused} refused{known}")
