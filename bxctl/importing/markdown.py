"""Imports Markdown files as notes, with the files that they include, and Hermes's memory files."""

import os
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.capture.context import own_words
from boxmaker.bxctl.exporting.layout import is_exported
from boxmaker.bxctl.importing import places
from boxmaker.bxctl.importing.dates import day_in
from boxmaker.bxctl.importing.items import (
    Findings,
    ImportItem,
    ImportRun,
    LeftOut,
    WholeFile,
    changed_at,
    key_of,
    note_item,
)
from boxmaker.bxctl.importing.passages import SEPARATOR, MarkdownDocument

ENDINGS = (".md", ".markdown", ".mdc", ".cursorrules")
HERMES_FILES = {"MEMORY.md": "memory.md", "USER.md": "user.md"}
LARGEST_FILE = 16 << 20  # bytes
MOST_HOPS = 10  # from one include to the next
_MENTION = re.compile(r"(?<!\S)@([\w~./-]{0,300}\w)")
_OUR_HEADER = re.compile(r"(?m)^§ (?:noted|moved|dropped) \S+ in session ")


def is_markdown(path: Path) -> bool:
    return path.name.lower().endswith(ENDINGS) and path.is_file()


def read_markdown(path: Path, run: ImportRun) -> Findings:
    place = places.of_file(path, run)
    if place.remark:
        yield place.remark
    if run.is_new(path):
        yield from _notes(path, place, run, "", MOST_HOPS)


def _notes(path: Path, place: places.Placement, run: ImportRun, context: str, hops: int) -> Findings:
    """Yields a file's notes. `context` is what stands above the include that led here."""
    content, today = content_of(path), date.today()
    name = path.name.rpartition(".")[0]
    # A diary may be laid out as 2026/02/10.md or as 2026-02-10/standup.md.
    folders = path.absolute().parts[-3:-1]
    day = day_in(name, today) or day_in("/".join([*folders, name]) if name.isdigit() else folders[-1], today)
    document = MarkdownDocument(content, today, name, day, is_index=path.name == "MEMORY.md")
    yield from (LeftOut(f"{path}:{line}", what) for line, what in document.omitted)
    changed, prefix = changed_at(path), run.prefixes.get(path, "")
    whole = WholeFile(path.absolute(), place.project, [])
    for passage in document.passages:
        where = f"{path}:{passage.line}"
        if passage.body:
            words, when = prefix + context + passage.text, passage.day or changed
            item = note_item(where, words, place.project, when, passage.wording)
            item.folders, item.body = prefix, passage.body
            if run.first_prefix.setdefault((place.project, item.request["key"]), prefix) != prefix:
                item.set_apart()
            if document.is_clipping:
                item.request |= {"session": f"{item.request['session']}:clipped", "untrusted": True}
                item.cause = "web pages that were clipped into a vault"
            whole.items.append(item)
            yield item
        for target in _MENTION.findall(passage.body):
            if os.path.isfile(_beside(path, target)) and not target.lower().endswith(ENDINGS):
                yield LeftOut(f"{where} ({target})", "an include whose file is not Markdown")
        for target in passage.files:
            included = _beside(path, target)
            if not os.path.isfile(included) or not hops:
                yield LeftOut(f"{where} ({target})", "an include whose file is missing or nested too deep")
            elif run.is_new(included):
                try:
                    places.refuse_ignored(included.resolve().parent, run)
                    yield from _notes(included, place, run, context + passage.context, hops - 1)
                except Failure as failure:
                    yield LeftOut(f"{where} ({target})", failure.text)
    yield whole


def _beside(path: Path, target: str) -> Path:
    return Path(os.path.normpath(path.resolve().parent / os.path.expanduser(target)))


def content_of(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise Failure(Code.TOO_LARGE, f"{path} is over {LARGEST_FILE >> 20} MiB; split it")
    content = text.read_text(path)
    if is_exported(content) or _OUR_HEADER.search(content):
        raise Failure(
            Code.NOT_ALLOWED,
            f"{path} holds memoryd's own notes, which would lose their labels; "
            "import the folder that `bxctl export` writes",
        )
    return content


def is_hermes_memory(path: Path) -> bool:
    return path.absolute().name == "memories" and any((path / name).is_file() for name in HERMES_FILES)


def read_hermes_memory(folder: Path, run: ImportRun) -> Findings:
    paths = [folder / name for name in HERMES_FILES if (folder / name).is_file()]
    for path, content in [(path, content_of(path)) for path in paths if run.is_new(path)]:
        file = HERMES_FILES[path.name]
        for line, entry in hermes_entries(content):
            request = {"op": "memory", "session": "import:hermes", "key": key_of(file, entry)}
            yield ImportItem(
                f"{path}:{line}", request | {"args": {"action": "add", "file": file, "text": entry}}
            )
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
