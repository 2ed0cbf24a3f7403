"""Finds the memory that lies on this machine, for `bxctl setup` to offer."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from boxmaker.bxcore.system import applications_folder
from boxmaker.bxctl.hosts.registry import all_hosts
from boxmaker.bxctl.importing.items import ImportItem, ImportRun
from boxmaker.bxctl.importing.sources import findings_at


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
    for vault in filter(os.path.isdir, (Path("~/basic-memory").expanduser(), *_obsidian_vaults())):
        yield FoundMemory(f"the vault {vault.name}", [vault], by_default=False)


def count_items(paths: list[Path], run: ImportRun) -> Counter[str]:
    """Counts the items by kind. It is quicker than a dry run, since no rule is applied."""
    return Counter(it.kind for it in findings_at(paths, run) if isinstance(it, ImportItem))


def _obsidian_vaults() -> list[Path]:
    settings = applications_folder() / "obsidian" / "obsidian.json"
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        return [Path(vault["path"]) for vault in json.loads(settings.read_bytes())["vaults"].values()]
    return []
