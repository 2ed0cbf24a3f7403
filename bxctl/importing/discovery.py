"""The memory that lies on this machine, for `bxctl setup` to offer."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from boxmaker.bxctl.hosts.registry import TITLES, hosts_with
from boxmaker.bxctl.importing.items import ImportItem, Survey
from boxmaker.bxctl.importing.places import HOST_FOLDERS
from boxmaker.bxctl.importing.sources import findings_at


class FoundMemory(NamedTuple):
    title: str
    paths: list[Path]
    by_default: bool = True  # an agent's memory is; a vault may hold anything


def memories_here() -> Iterator[FoundMemory]:
    histories = {host: transcripts.history() for host, transcripts in hosts_with("transcripts").items()}
    for host, title in TITLES.items():
        folder = HOST_FOLDERS[host].path
        history = histories.get(host, folder)
        paths = [folder] if history.is_relative_to(folder) else [folder, history]
        yield FoundMemory(f"{title}'s memory", list(filter(os.path.exists, paths)))
    instructions = (
        Path(name).absolute() for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", ".cursor/rules")
    )
    yield FoundMemory("this folder's instructions", list(filter(os.path.exists, instructions)))
    for vault in filter(os.path.isdir, (Path("~/basic-memory").expanduser(), *_obsidian_vaults())):
        yield FoundMemory(f"the vault {vault.name}", [vault], by_default=False)


def count_items(paths: list[Path], survey: Survey) -> Counter[str]:
    """By kind. Quicker than a dry run, since no rule is applied."""
    return Counter(it.kind for it in findings_at(paths, survey) if isinstance(it, ImportItem))


def _obsidian_vaults() -> list[Path]:
    settings = Path(
        os.environ.get("XDG_CONFIG_HOME") or "~/.config", "obsidian", "obsidian.json"
    ).expanduser()
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        return [Path(vault["path"]) for vault in json.loads(settings.read_bytes())["vaults"].values()]
    return []
