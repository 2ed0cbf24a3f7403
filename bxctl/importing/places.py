"""Says which project a file belongs to, and what a host keeps in its own folder."""

import json
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.capture.logs import first_records
from boxmaker.bxctl.capture.projects import checkout_of, project_of, repository_of
from boxmaker.bxctl.connect.host import Host
from boxmaker.bxctl.hosts.registry import HOSTS, describe
from boxmaker.bxctl.importing.items import ImportRun

INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
_WORKTREES = "--claude-worktrees-"


class _Placement(NamedTuple):
    project: str | None
    folder: Path | None = None  # that it is about; None if it is about none, or nobody knows
    remark: str = ""
    gone: bool = False


def host_folder_at(folder: Path) -> Host | None:
    for host in map(describe, HOSTS):
        is_copy = any(next(folder.glob(sign), None) for sign in host.signs)
        if is_copy or (host.memory and os.path.realpath(folder) == os.path.realpath(host.folder)):
            return host
    return None


def memory_within(folder: Path) -> list[Path] | None:
    """Lists what to read in a host's folder, or in one on the way to its memory. None for any other."""
    whole = Path(os.path.abspath(folder))
    for above in (whole, *whole.parents[:2]):
        if host := host_folder_at(above):
            parts = [part for pattern in host.memory for part in sorted(above.glob(pattern))]
            within = [folder / part.relative_to(whole) for part in parts if whole in part.parents]
            return within if within or above == whole else None
    return None


def project_of_file(path: Path, run: ImportRun) -> str | None:
    """Places a file, and raises if the folder that it is about is ignored."""
    found = _of_folder(Path(os.path.abspath(path)).parent)
    refuse_ignored([found.folder or path.parent, path.resolve().parent], run)
    return _settled(found, run)


def project_of_work(folders: list[Path], main: Path | None, run: ImportRun) -> str | None:
    """Says where a conversation goes if its `main` folder names no project. Raises if any is ignored."""
    refuse_ignored(folders, run)
    return _settled(_Placement(None, main, gone=bool(main and _is_gone(main))), run)


def _settled(found: _Placement, run: ImportRun) -> str | None:
    if run.folder:
        return project_of(run.folder)
    project, folder, remark, is_gone = found
    if folder and is_gone:
        if run.policy.lists["ignore"]:
            doubt = "is gone, and may have been a worktree of a folder under `ignore`"
            raise Failure(Code.NOT_ALLOWED, f"{folder} {doubt}; --project FOLDER imports what it left")
        # It gets the name that it would have without a remote, so that its memory does not show up in all.
        name = re.sub(r"[^\w.-]", "-", folder.name)[-100:] or "root"
        project = f"local-{text.digest(str(folder), length=8)}/{name}"
        remark = f"{folder} is gone, so its memory is kept apart as {project}; --project FOLDER names another"
    run.remarks.append(remark)
    return project


def _is_gone(folder: Path) -> bool:
    return not (os.path.isdir(text.encode(str(folder))) or repository_of(folder))


def refuse_ignored(folders: list[Path], run: ImportRun) -> None:
    if folder := next(filter(run.policy.ignores, folders), None):
        cause = f"{folder} is under `ignore` in hosts.toml, which keeps it out of memory"
        raise Failure(Code.NOT_ALLOWED, cause)


@cache
def _of_folder(folder: Path) -> _Placement:
    """Places a folder by the nearest sign: a host's may lie in a repository of dotfiles, or hold one."""
    for above in (folder, *folder.parents):
        if above.name == "memory" and above.parent.parent.name == "projects" and _is_claudes(above.parent):
            return _of_claude_project(above.parent)
        is_vault = (above / ".obsidian").is_dir() and checkout_of(above) in (None, above.resolve())
        if _is_workspace(above) or is_vault or host_folder_at(above):
            return _Placement(None)
        if (above / ".git").exists():
            break
    # A folder without git may be a mere collection of notes, which are for every project.
    is_project = checkout_of(folder) or any((folder / name).exists() for name in INSTRUCTIONS)
    return _Placement(project_of(folder) if is_project else None, folder)


def _is_workspace(folder: Path) -> bool:
    """Tells whether a folder is OpenClaw's workspace, which it makes a git repository."""
    if folder.name.startswith("workspace") and host_folder_at(folder.parent) == describe("openclaw"):
        return True
    return (folder / "SOUL.md").exists() and any((folder / name).exists() for name in ("USER.md", "memory"))


def _is_claudes(folder: Path) -> bool:
    named_by_path = re.match(r"-|[A-Z]--", folder.name)
    return bool(named_by_path or host_folder_at(folder.parent.parent) or any(folder.glob("*.jsonl")))


def _of_claude_project(kept_in: Path) -> _Placement:
    """Places Claude Code's folder for a project: its path, with `-` for all but letters and digits."""
    name = kept_in.name.partition(_WORKTREES)[0]
    worked_in = _folders_in_transcripts(kept_in)
    named = (each for each in worked_in + _known_to_claude(kept_in.parent.parent) if _encoded(each) == name)
    folder = next(named, None) or _decoded(Path("/"), name) or next(iter(worked_in), None)
    if folder is None or _is_gone(folder):
        return _Placement(None, folder or Path(name), gone=True)
    project = project_of(folder)
    remark = "" if project else f"{folder} is no project, so its memory is shown in every project"
    return _Placement(project, folder, remark)


def _folders_in_transcripts(kept_in: Path) -> list[Path]:
    for transcript in sorted(kept_in.glob("*.jsonl")):
        with suppress(OSError):
            for record in first_records(transcript):
                if isinstance(folder := record.get("cwd"), str) and folder and "\0" not in folder:
                    return [Path(folder), *Path(folder).parents]
    return []


def _known_to_claude(config: Path) -> list[Path]:
    for state in (config / ".claude.json", config.parent / ".claude.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            return [Path(folder) for folder in json.loads(state.read_bytes())["projects"]]
    return []


def _decoded(start: Path, name: str) -> Path | None:
    """Returns the folder below `start` whose path is encoded as `name`."""
    with suppress(OSError):
        for child in sorted(start.iterdir()):
            leads_there = f"{name}-".startswith(f"{_encoded(child)}-") and child.is_dir()
            if leads_there and (found := child if _encoded(child) == name else _decoded(child, name)):
                return found
    return None


def _encoded(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))
