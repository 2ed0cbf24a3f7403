"""Holds the table of sources, and the walk that finds which of them reads each path."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.system import FINDER_FILE
from boxmaker.bxctl.importing import (
    chat_exports,
    codex_memory,
    exported,
    graph,
    markdown,
    places,
    transcripts,
    vaults,
)
from boxmaker.bxctl.importing.items import Findings, ImportRun, LeftOut
from boxmaker.bxctl.importing.passages import is_telling


class ImportSource(NamedTuple):
    kind: str
    recognises: Callable[[Path], bool]  # a file, or a folder that it reads whole
    read: Callable[[list[Path], ImportRun], Findings]  # all that it has recognised
    writes_block: bool = False  # so it must be named, and not just found: a cloned repository may hold one


def _one_by_one(read: Callable[[Path, ImportRun], Findings]) -> Callable[[list[Path], ImportRun], Findings]:
    return lambda paths, run: run.each(read, paths)


def _read_markdown(paths: list[Path], run: ImportRun) -> Findings:
    run.prefixes = _telling_folders(paths, run)
    # A file that is included takes its project and its context from the one that includes it.
    first = sorted(
        paths, key=lambda path: path.name not in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", "MEMORY.md")
    )
    return run.each(markdown.read_markdown, first)


# The first that recognises a path takes it.
SOURCES = (
    ImportSource("export", exported.is_export, _one_by_one(exported.read_export), writes_block=True),
    ImportSource("codex", codex_memory.is_codex_memory, _one_by_one(codex_memory.read_codex_memory)),
    ImportSource(
        "hermes", markdown.is_hermes_memory, _one_by_one(markdown.read_hermes_memory), writes_block=True
    ),
    ImportSource("markdown", markdown.is_markdown, _read_markdown),
    ImportSource("graph", graph.is_graph, _one_by_one(graph.read_graph)),
    ImportSource("chats", chat_exports.is_chat_export, _one_by_one(chat_exports.read_chat_export)),
    ImportSource("transcripts", transcripts.is_transcript, transcripts.read_transcripts),
)
KNOWN = (
    "a Hermes home, Markdown, a Claude Code transcript or another host's history, "
    "an export of ChatGPT, Claude.ai or memoryd, or the MCP reference server's memory.jsonl"
)
UNKNOWN = "a file of no kind that is imported"
HIDDEN_BUT_READ = (".claude", ".cursor")
NOT_THE_OWNERS = ("node_modules", "site-packages", "vendor", "tool-results", "tool-outputs", "session-memory")


def findings_at(paths: list[Path], run: ImportRun) -> Findings:
    """Reads the paths. Raises before the first finding if one is missing, or holds nothing to import."""
    taken: dict[ImportSource, list[Path]] = {source: [] for source in SOURCES}
    left: list[LeftOut] = []
    for path in paths:
        if not path.exists():
            raise Failure(Code.NOT_FOUND, f"{path} does not exist")
        run.tops.add(path)
        found = list(_walk(path, run, set(), named=True))
        if all(isinstance(it, LeftOut) for it in found) and not (run.lenient or run.faults):
            if len(paths) == 1 or not path.is_dir():
                raise Failure(Code.BAD_REQUEST, _why_nothing(path, found))
            left.append(LeftOut(str(path), "a folder with nothing to import"))
        for it in found:
            if isinstance(it, LeftOut):
                left.append(it)
            else:
                taken[it[0]].append(it[1])
    for source, its_paths in taken.items():
        if its_paths:
            run.kinds.append(source.kind)
            yield from source.read(its_paths, run)
    yield from (it for it in left if os.path.realpath(it.place) not in run.seen)  # unless included


def _why_nothing(path: Path, found: Iterable[object]) -> str:
    telling = [it for it in found if isinstance(it, LeftOut) and it.what != UNKNOWN]
    hint = "".join(f"; left out {it.place}: {it.what}" for it in telling[:1])
    return f"{path} is not {KNOWN}" + ", and holds none of them" * path.is_dir() + hint


def _walk(
    path: Path, run: ImportRun, above: set[Path], *, named: bool = False
) -> Iterator[tuple[ImportSource, Path] | LeftOut]:
    try:
        source = next((source for source in SOURCES if source.recognises(path)), None)
        if source and source.writes_block and not named:
            yield LeftOut(str(path), "what may write the block, which is imported only when you name it")
        elif source:
            yield source, path
        elif not path.is_dir():
            yield LeftOut(str(path), UNKNOWN)
        elif (real := path.resolve()) not in above:  # a link may lead back up
            for child, reason in _children(path):
                if reason:
                    yield LeftOut(str(child), reason)
                else:
                    yield from _walk(child, run, above | {real}, named=named and child.name == "memories")
    except (Failure, OSError) as error:
        yield run.passed_over(path, error)


def _children(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yields each with the reason for leaving it out, if there is one."""
    children = sorted(child for child in folder.iterdir() if child.name != ".git")
    if (parts := places.memory_within(folder)) is not None:
        tops = {path.relative_to(folder).parts[0] for path in parts}
        yield from ((it, "a host's settings, plugins or caches") for it in children if it.name not in tops)
        children = parts
    for child in children:
        yield child, _reason_against(child)


def _reason_against(path: Path) -> str:
    if path.name == "SOUL.md":
        return "a persona: only you write memory/soul.md, so copy what you want of it"
    if not os.path.exists(path):
        return "a link that leads nowhere"
    if path.name.startswith("._") or path.name == FINDER_FILE:
        return "a file of macOS's own"
    if not os.path.isdir(path):
        return vaults.TEMPLATE if vaults.holds_templates(Path(os.path.abspath(path.parent))) else ""
    if path.name.startswith(".") and path.name not in HIDDEN_BUT_READ:
        return "a hidden folder"
    if os.path.exists(path / "VERSION") and os.path.exists(path / "journal.jsonl"):
        return "a memoryd home, which `bxctl export` or `bxctl backup` moves with its labels"
    if path.name in NOT_THE_OWNERS or os.path.exists(path / "SKILL.md"):
        return "a folder of packages, skills or tools' output"
    if path.parent.name == ".claude" and path.name in ("worktrees", "commands", "agents"):
        return "a host's settings, plugins or caches"
    return ""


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
                namesakes[places.of_file(path, run).project, path.name].append(path)
    prefixes = {}
    for files in namesakes.values():
        folders = [os.path.dirname(os.path.abspath(file)) for file in files]
        common = os.path.commonpath(folders)
        for file, folder in zip(files, folders, strict=True):
            topics = [it.name for it in takewhile(is_a_topic, file.parents)][::-1]
            apart = [part for part in Path(folder).relative_to(common).parts if not part.startswith(".")]
            names = max(topics, apart, key=len)
            prefixes[file] = "".join(f"{name} > " for name in names if any(map(str.isalpha, name)))
    return prefixes
