"""Implements `bxctl backup`, `restore` and `export`: copies of the memory, outside its home."""

import os
from pathlib import Path
from typing import Annotated

import typer

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.owner import TakeCheckpoint
from boxmaker.bxcore.protocol.status import Status
from boxmaker.bxcore.text import count
from boxmaker.bxctl.commands.progress import progress
from boxmaker.bxctl.commands.terminal import DryRunFlag, YesFlag, must_agree, say, say_json
from boxmaker.bxctl.link.admin import fetch, status_if_running, target

Archive = Annotated[Path, typer.Argument(metavar="FILE", help="A .tar.gz archive.")]


def backup(file: Archive, yes: YesFlag = False) -> None:
    """Write a consistent archive of the home.

    The service may be running. The archive is not encrypted, and holds no key file and no index.
    """
    from boxmaker.bxctl import archive

    running = status_if_running()
    home = Home(running.home) if running else target.home
    if file.resolve().is_relative_to(home.root.resolve()):
        raise Failure(Code.BAD_REQUEST, "put the archive outside the home: `forget` could not reach it there")
    if (file.exists() and not file.is_file()) or not file.parent.is_dir():
        raise Failure(Code.BAD_REQUEST, f"{file} must name a file in a folder that exists")
    if not os.access(file.parent, os.W_OK):
        raise Failure(
            Code.STORAGE, f"this user may not write in {file.parent.absolute()}; name a file elsewhere"
        )
    if file.exists() and file.stat().st_size and not archive.is_backup(file):
        must_agree(f"{file} exists, and is not a backup. Replace it?", yes)
    with progress("packing"):
        if running:
            files = archive.back_up_running(home, file, lambda: fetch(TakeCheckpoint()))
        else:
            files = archive.back_up_stopped(home, file)
    say_json({"archive": str(file), "files": files})
    say(f"wrote {count(files, 'file')} of {home.root} to {file}")


def restore(file: Archive, dry_run: DryRunFlag = False) -> None:
    """Fill an empty home from a backup.

    Example: bxctl restore memory.tar.gz --home ~/restored
    """
    from boxmaker.bxctl import archive

    home = target.home
    with progress("unpacking"):
        files = archive.restore(home, file, dry_run=dry_run)
    say_json({"home": str(home.root), "files": files})
    if dry_run:
        say(f"would restore {count(files, 'file')} to {home.root}")
    else:
        say(f"restored {count(files, 'file')}; start the service with `memoryd --home {home.root}`")


def export(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this project's notes and turns.")
    ] = None,
) -> None:
    """Write the block, the notes and the conversations as Markdown, by project and date.

    `bxctl import FOLDER` brings them into another home, with their labels.
    """
    from boxmaker.bxctl.exporting.run import run_export

    home = Home(fetch(Status()).home)
    with progress("exporting"):
        report = run_export(folder.expanduser(), home, project)
    say_json(report)
    if report.staged:
        say(f"left out {count(report.staged, 'staged write')}; see `bxctl memory pending`")
    entries, turns = count(report.entries, "entry", "entries"), count(report.turns, "turn")
    talks = count(report.conversations, "conversation")
    say(f"wrote {entries}, {count(report.notes, 'note')} and {talks} of {turns} to {report.folder}")
