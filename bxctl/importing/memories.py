"""Reads Codex's `memories/`: a handbook in groups of tasks, each about its own folder, and a summary."""

import os
import re
from datetime import date
from pathlib import Path

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.system import contents_of
from boxmaker.bxctl.capture.projects import project_of
from boxmaker.bxctl.hosts.registry import describe
from boxmaker.bxctl.importing import markdown, places
from boxmaker.bxctl.importing.chats import time_of
from boxmaker.bxctl.importing.items import Findings, ImportRun, LeftOut, WholeFile, changed_at, note_item
from boxmaker.bxctl.importing.passages import MarkdownDocument
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.link.off_record import OffRecord

HANDBOOK, SUMMARY, DRAFTS = "MEMORY.md", "memory_summary.md", "raw_memories.md"
INDEXES = {"rollout_summary_files", "keywords", "What's in Memory"}  # headings over what only points
_BOOKKEEPING = re.compile(r"(?m)\Av1$|^(?:scope|applies_to):.*|(?<=^# )Task Group: | ?\[Task \d+\]")
_FOLDER = re.compile(r"cwd=`?((?:~?/|[A-Z]:\\)[^;,`\n\0]*?)(?= and cwd=|[;,`\n]|\)$)", re.MULTILINE)


def is_codex_memory(path: Path) -> bool:
    return (path.absolute().name == "memories" and path.is_dir()) and (
        any((path / name).is_file() for name in (SUMMARY, DRAFTS))
        or places.host_folder_at(path.absolute().parent) == describe("codex")
    )


def read_codex_memory(folder: Path, run: ImportRun) -> Findings:
    for path in filter(run.is_new, contents_of(folder)):
        if markdown.is_markdown(path) and path.name != DRAFTS:
            yield from run.each(_read_groups, [path])
        elif path.name != ".git":
            yield LeftOut(str(path), "Codex's skills, or the drafts from which it writes its memory")


def _read_groups(path: Path, run: ImportRun) -> Findings:
    files: dict[str | None, WholeFile] = {}  # by project
    name, end = "" if path.name in (HANDBOOK, SUMMARY) else path.stem, 0
    for group in re.split(r"(?m)^(?=# Task Group)", markdown.content_of(path)):
        start, end = end, end + group.count("\n")
        try:
            place = _place_of(group, run)
        except Failure as barred:
            yield LeftOut(f"{path}:{start + 1}", barred.text)
            continue
        yield place.remark
        whole = files.setdefault(place.project, WholeFile(path.absolute(), place.project, []))
        changed = time_of(max(re.findall(r"updated_at=([\w:+.-]+)", group), default=None)) or changed_at(path)
        document = MarkdownDocument(_BOOKKEEPING.sub("", group), date.today(), name)
        yield from (LeftOut(f"{path}:{start + line}", what) for line, what in document.omitted)
        for passage in document.passages:
            where = f"{path}:{start + passage.line}"
            if INDEXES.intersection(passage.headings):
                yield LeftOut(where, "Codex's index of its own memory")
            elif passage.body:
                item = note_item(where, passage.text, place.project, changed, passage.wording)
                item.body = passage.body
                whole.items.append(item)
                yield item
    yield from files.values()


def _place_of(group: str, run: ImportRun) -> places.Placement:
    """Places a group as a conversation in its folder. Raises if any of its work is off the record."""
    threads = map(session_id, re.findall(r"thread_id=([\w-]+)", group))
    if any(map(OffRecord(run.link.home).was_off, threads)):
        raise Failure(Code.NOT_ALLOWED, "a memory of a session that ran under BOXMAKER_OFF")
    folders = [Path(os.path.expanduser(folder)) for folder in _FOLDER.findall(group)]
    for folder in folders:
        places.refuse_ignored(folder, run)
    main = next(filter(os.path.isdir, folders), folders[0]) if folders else None
    place = places.of_conversation(str(main) if main else None, run)
    return place._replace(project=place.project or project_of(main))
