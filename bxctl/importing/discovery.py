"""Finds the memory that lies on this machine, for `bxctl setup` to offer."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from boxmaker.bxctl.hosts.registry import all_hosts
from boxmaker.bxctl.importing.items import ImportItem, ImportRun
from boxmaker.bxctl.importing.sources import findings_at
from boxmaker.bxctl.importing.vaults import vaults_here


class FoundMemory(NamedTuple):
    title: str
    paths: list[Path]
    by_default: bool = True  # an agent's memory is; a vault may hold anything


def memories_here() -> Iterator[FoundMemory]:
    for host in all_hosts():
        apart = [host.history] if host.history and not host.history.is_relative_to(host.folder) else []
        paths = [host.folder, *apart] if host.memory else apart
        yield FoundMemory(f"{host.title}'s memory", list(filter(os.path.exists, paths)))
    instructions = (
        Path(name).absolute() for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", ".cursor/rules")
    )
    yield FoundMemory("this folder's instructions", list(filter(os.path.exists, instructions)))
    for vault in filter(os.path.isdir, (Path("~/basic-memory").expanduser(), *vaults_here())):
        yield FoundMemory(f"the vault {vault.name}", [vault], by_default=False)


def count_items(paths: list[Path], run: ImportRun) -> Counter[str]:
    """Counts the items by kind. It is quicker than a dry run, since no rule is applied."""
    return Counter(it.kind for it in findings_at(paths, run) if isinstance(it, ImportItem))
