"""Imports Markdown files as notes, with the files that they include."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from datetime import date
from functools import partial
from itertools import takewhile
from pathlib import Path

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.exporting.layout import is_exported
from boxmaker.bxctl.importing import places
from boxmaker.bxctl.importing.dates import day_in
from boxmaker.bxctl.importing.items import Findings, ImportItem, ImportRun, LeftOut, changed_at, note_item
from boxmaker.bxctl.importing.passages import MarkdownDocument, is_telling

ENDINGS = (".md", ".markdown", ".mdc", ".cursorrules")
LARGEST_FILE = 16 << 20  # bytes
MOST_HOPS = 10  # from one include to the next
_MENTION = re.compile(r"(?<!\S)@([\w~./-]{0,300}\w)")
_OUR_HEADER = re.compile(r"(?m)^§ (?:noted|moved|dropped) \S+ in session ")


def is_markdown(path: Path) -> bool:
    return path.name.lower().endswith(ENDINGS) and path.is_file()


def read_markdown(paths: list[Path], run: ImportRun) -> Findings:
    run.prefixes = _telling_folders(paths, run)
    # A file that is included takes its project and its context from the one that includes it.
    first = sorted(paths, key=lambda path: path.name not in (*places.INSTRUCTIONS, "MEMORY.md"))
    return run.each(_read_file, first)


def _read_file(path: Path, run: ImportRun) -> Findings:
    project = places.project_of_file(path, run)
    if run.is_new(path):
        yield from _notes(path, project, run, "", MOST_HOPS)


def _notes(path: Path, project: str | None, run: ImportRun, context: str, hops: int) -> Findings:
    """Yields a file's notes. `context` is what stands above the include that led here."""
    content, today = content_of(path), date.today()
    name = path.name.rpartition(".")[0]
    # A diary may be laid out as 2026/02/10.md or as 2026-02-10/standup.md.
    folders = path.absolute().parts[-3:-1]
    day = day_in(name, today) or day_in("/".join([*folders, name]) if name.isdigit() else folders[-1], today)
    document = MarkdownDocument(content, today, name, day, is_index=path.name == "MEMORY.md")
    yield from (LeftOut(f"{path}:{line}", what) for line, what in document.omitted)
    changed, prefix = changed_at(path), run.prefixes.get(path, "")
    notes: list[ImportItem] = []
    for passage in document.passages:
        where = f"{path}:{passage.line}"
        if passage.body:
            words, when = prefix + context + passage.text, passage.day or changed
            item = note_item(where, words, project, when, passage.wording)
            item.folders, item.body = prefix, passage.body
            if run.first_prefix.setdefault((project, item.request["key"]), prefix) != prefix:
                item.set_apart()
            if document.is_clipping:
                item.request |= {"session": f"{item.request['session']}:clipped", "untrusted": True}
                item.cause = "web pages that were clipped into a vault"
            notes.append(item)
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
                    places.refuse_ignored([included.resolve().parent], run)
                    yield from _notes(included, project, run, context + passage.context, hops - 1)
                except Failure as failure:
                    yield LeftOut(f"{where} ({target})", failure.text)
    yield partial(run.report_file, path, project, notes)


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


def _telling_folders(paths: list[Path], run: ImportRun) -> dict[Path, str]:
    """Gives `ana > ` for `ana/health.md`, if `ana` lies in a named folder or tells it from a namesake."""

    def is_a_topic(folder: Path) -> bool:
        is_inside = folder not in run.tops and not run.tops.isdisjoint(folder.parents)
        is_plain = is_telling(folder.name) and not folder.name.startswith(".")
        return is_inside and is_plain and not os.path.exists(folder / ".git")

    namesakes = defaultdict[tuple[str | None, str], list[Path]](list)
    for path in {path.resolve(): path for path in reversed(paths)}.values():
        with suppress(Failure, OSError):  # reading it will say why
            if path.name != "MEMORY.md":
                namesakes[places.project_of_file(path, run), path.name].append(path)
    prefixes = {}
    for files in namesakes.values():
        folders = [os.path.dirname(os.path.abspath(file)) for file in files]
        common = os.path.commonpath(folders)
        for file, folder in zip(files, folders, strict=True):
            topics = [above.name for above in takewhile(is_a_topic, file.parents)][::-1]
            apart = [part for part in Path(folder).relative_to(common).parts if not part.startswith(".")]
            names = max(topics, apart, key=len)
            prefixes[file] = "".join(f"{name} > " for name in names if any(map(str.isalpha, name)))
    return prefixes
