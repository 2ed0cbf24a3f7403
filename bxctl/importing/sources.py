"""Holds the table of sources, and the walk that finds which of them reads each path."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.system import FINDER_FILE
from boxmaker.bxctl.hosts.registry import HOSTS, describe
from boxmaker.bxctl.importing import chat_exports, exported, graph, markdown, memories, places, transcripts
from boxmaker.bxctl.importing.items import Findings, ImportRun, LeftOut
from boxmaker.bxctl.importing.vaults import TEMPLATE, holds_templates, vaults_here


class ImportSource(NamedTuple):
    kind: str
    recognises: Callable[[Path], bool]  # a file, or a folder that it reads whole
    read: Callable[[list[Path], ImportRun], Findings]  # all that it has recognised
    writes_block: bool = False  # so it must be named, and not just found: a cloned repository may hold one


def _each(read: Callable[[Path, ImportRun], Findings]) -> Callable[[list[Path], ImportRun], Findings]:
    return lambda paths, run: run.each(read, paths)


# The first that recognises a path takes it.
SOURCES = (
    ImportSource("export", exported.is_export, _each(exported.read_export), writes_block=True),
    ImportSource("codex", memories.is_codex, _each(memories.read_codex)),
    ImportSource("hermes", memories.is_hermes, _each(memories.read_hermes), writes_block=True),
    ImportSource("markdown", markdown.is_markdown, markdown.read_markdown),
    ImportSource("graph", graph.is_graph, _each(graph.read_graph)),
    ImportSource("chats", chat_exports.is_chat_export, _each(chat_exports.read_chat_export)),
    ImportSource("transcripts", transcripts.is_transcript, transcripts.read_transcripts),
)
KNOWN = (
    "a Hermes home, Markdown, a Claude Code transcript or another host's history, "
    "an export of ChatGPT, Claude.ai or memoryd, or the MCP reference server's memory.jsonl"
)
UNKNOWN = "a file of no kind that is imported"
HOSTS_OWN = "a host's settings, plugins or caches"
HIDDEN_BUT_READ = (".claude", ".cursor")
NOT_THE_OWNERS = ("node_modules", "site-packages", "vendor", "tool-results", "tool-outputs", "session-memory")


class FoundMemory(NamedTuple):
    title: str
    paths: list[Path]
    by_default: bool = True  # an agent's memory is; a vault may hold anything


def memories_here() -> Iterator[FoundMemory]:
    """Finds the memory that lies on this machine, for `bxctl setup` to offer."""
    for host in map(describe, HOSTS):
        apart = [host.history] if host.history and not host.history.is_relative_to(host.folder) else []
        paths = [host.folder, *apart] if host.memory else apart
        yield FoundMemory(f"{host.title}'s memory", list(filter(os.path.exists, paths)))
    names = filter(os.path.exists, (*places.INSTRUCTIONS, ".cursor/rules"))
    yield FoundMemory("this folder's instructions", [Path(name).absolute() for name in names])
    for vault in filter(os.path.isdir, (Path("~/basic-memory").expanduser(), *vaults_here())):
        yield FoundMemory(f"the vault {vault.name}", [vault], by_default=False)


def findings_at(paths: list[Path], run: ImportRun) -> Findings:
    """Reads the paths. Raises before the first finding if one is missing, or holds nothing to import."""
    taken: list[tuple[ImportSource, Path]] = []
    left: list[LeftOut] = []
    for path in paths:
        if not path.exists():
            raise Failure(Code.NOT_FOUND, f"{path} does not exist")
        run.tops.add(path)
        found = list(_walk(path, run, set(), named=True))
        passed = [each for each in found if isinstance(each, LeftOut)]
        if passed == found and not (run.lenient or run.faults):
            if len(paths) == 1 or not path.is_dir():
                hints = (f"; left out {each.place}: {each.what}" for each in passed if each.what != UNKNOWN)
                cause = f"{path} is not {KNOWN}" + ", and holds none of them" * path.is_dir()
                raise Failure(Code.BAD_REQUEST, cause + next(hints, ""))
            left.append(LeftOut(str(path), "a folder with nothing to import"))
        left += passed
        taken += [each for each in found if not isinstance(each, LeftOut)]
    for source in SOURCES:
        if its_paths := [path for taker, path in taken if taker is source]:
            run.kinds.append(source.kind)
            yield from source.read(its_paths, run)
    yield from (each for each in left if os.path.realpath(each.place) not in run.seen)  # unless included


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
            children = sorted(child for child in path.iterdir() if child.name != ".git")
            if (parts := places.memory_within(path)) is not None:
                tops = {part.relative_to(path).parts[0] for part in parts}
                yield from (LeftOut(str(child), HOSTS_OWN) for child in children if child.name not in tops)
            for child in children if parts is None else parts:
                if reason := _reason_against(child):
                    yield LeftOut(str(child), reason)
                else:
                    yield from _walk(child, run, above | {real}, named=named and child.name == "memories")
    except (Failure, OSError) as error:
        yield run.passed_over(path, error)


def _reason_against(path: Path) -> str:
    if path.name == "SOUL.md":
        return "a persona: only you write memory/soul.md, so copy what you want of it"
    if not os.path.exists(path):
        return "a link that leads nowhere"
    if path.name.startswith("._") or path.name == FINDER_FILE:
        return "a file of macOS's own"
    if not os.path.isdir(path):
        return TEMPLATE if holds_templates(Path(os.path.abspath(path.parent))) else ""
    if path.name.startswith(".") and path.name not in HIDDEN_BUT_READ:
        return "a hidden folder"
    if os.path.exists(path / "VERSION") and os.path.exists(path / "journal.jsonl"):
        return "a memoryd home, which `bxctl export` or `bxctl backup` moves with its labels"
    if path.name in NOT_THE_OWNERS or os.path.exists(path / "SKILL.md"):
        return "a folder of packages, skills or tools' output"
    if path.parent.name == ".claude" and path.name in ("worktrees", "commands", "agents"):
        return HOSTS_OWN
    return ""
