"""Reads a `memories/` folder: the entries of Hermes, or Codex's handbook in groups of tasks."""

import os
import re
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.system import contents_of
from boxmaker.bxctl.capture.context import own_words
from boxmaker.bxctl.capture.projects import project_of
from boxmaker.bxctl.hosts.registry import describe
from boxmaker.bxctl.importing import items, markdown, places
from boxmaker.bxctl.importing.chats import time_of
from boxmaker.bxctl.importing.items import Findings, ImportItem, ImportRun, LeftOut
from boxmaker.bxctl.importing.passages import SEPARATOR, MarkdownDocument
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.link.off_record import OffRecord

HERMES_FILES = {"MEMORY.md": "memory.md", "USER.md": "user.md"}
HANDBOOK, SUMMARY, DRAFTS = "MEMORY.md", "memory_summary.md", "raw_memories.md"
INDEXES = {"rollout_summary_files", "keywords", "What's in Memory"}  # headings over what only points
_BOOKKEEPING = re.compile(r"(?m)\Av1 *$|^(?:scope|applies_to):.*|(?<=^# )Task Group: | ?\[Task \d+\]")
_FOLDER = re.compile(r"cwd=`?((?:~?/|[A-Z]:\\)[^;,`\n\0]*?)(?= and cwd=|[;,`\n]|\)$)", re.MULTILINE)


def is_hermes(path: Path) -> bool:
    return path.absolute().name == "memories" and any((path / name).is_file() for name in HERMES_FILES)


def read_hermes(folder: Path, run: ImportRun) -> Findings:
    paths = [folder / name for name in HERMES_FILES if (folder / name).is_file()]
    for path, content in [(path, markdown.content_of(path)) for path in paths if run.is_new(path)]:
        for line, entry in hermes_entries(content):
            yield items.entry_item(f"{path}:{line}", "import:hermes", HERMES_FILES[path.name], entry)
    for other in sorted(folder.iterdir()):
        if other.name not in HERMES_FILES and other.suffix != ".lock":
            yield LeftOut(str(other), "not one of Hermes's memory files")


def hermes_entries(content: str) -> Iterator[tuple[int, str]]:
    line = 1
    for part in SEPARATOR.split(content):
        if entry := own_words(part):
            tidy = "\n".join(map(str.rstrip, entry.split("\n")))
            yield line + part[: len(part) - len(part.lstrip())].count("\n"), tidy
        line += part.count("\n")


def is_codex(path: Path) -> bool:
    return (path.absolute().name == "memories" and path.is_dir()) and (
        any((path / name).is_file() for name in (SUMMARY, DRAFTS))
        or places.host_folder_at(path.absolute().parent) == describe("codex")
    )


def read_codex(folder: Path, run: ImportRun) -> Findings:
    for path in filter(run.is_new, contents_of(folder)):
        if markdown.is_markdown(path) and path.name != DRAFTS:
            yield from run.each(_read_groups, [path])
        elif path.name != ".git":
            yield LeftOut(str(path), "Codex's skills, or the drafts from which it writes its memory")


def _read_groups(path: Path, run: ImportRun) -> Findings:
    files: dict[str | None, list[ImportItem]] = {}  # by project
    saved = items.changed_at(path)
    name, end = "" if path.name in (HANDBOOK, SUMMARY) else path.stem, 0
    for group in re.split(r"(?m)^(?=# Task Group)", markdown.content_of(path)):
        start, end = end, end + group.count("\n")
        try:
            project = _project_of_group(group, run)
        except Failure as barred:
            yield LeftOut(f"{path}:{start + 1}", barred.text)
            continue
        notes = files.setdefault(project, [])
        changed = time_of(max(re.findall(r"updated_at=([\w:+.-]+)", group), default=None)) or saved
        document = MarkdownDocument(_BOOKKEEPING.sub("", group), date.today(), name)
        yield from (LeftOut(f"{path}:{start + line}", what) for line, what in document.omitted)
        for passage in document.passages:
            where = f"{path}:{start + passage.line}"
            if INDEXES.intersection(passage.headings):
                yield LeftOut(where, "Codex's index of its own memory")
            elif passage.body:
                item = items.note_item(where, passage.text, project, changed, passage.wording)
                item.body = passage.body
                notes.append(item)
                yield item
    yield from (partial(run.report_file, path, project, notes) for project, notes in files.items())


def _project_of_group(group: str, run: ImportRun) -> str | None:
    """Places a group as a conversation in its folder. Raises if any of its work is off the record."""
    threads = map(session_id, re.findall(r"thread_id=([\w-]+)", group))
    if any(map(OffRecord(run.link.home).was_off, threads)):
        raise Failure(Code.NOT_ALLOWED, "a memory of a session that ran under BOXMAKER_OFF")
    folders = [Path(os.path.expanduser(folder)) for folder in _FOLDER.findall(group)]
    main = next(filter(os.path.isdir, folders), folders[0]) if folders else None
    return places.project_of_work(folders, main, run) or project_of(main)
