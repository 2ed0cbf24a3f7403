"""Which git repository a folder belongs to. Read from the files: running git would double a hook's cost."""

import os
import re
from pathlib import Path

from boxmaker.bxcore.text import encodable, encode

LONGEST_NAME = 256


def real_path(folder: str | Path) -> Path:
    # By way of bytes: JSON and TOML are UTF-8 whatever the locale is.
    return Path(os.fsdecode(os.path.realpath(os.path.expanduser(encode(str(folder))))))


def repository_of(folder: str | Path) -> Path | None:
    """The main checkout of the repository that holds `folder`, which all its worktrees share."""
    start = real_path(folder)
    for candidate in (start, *start.parents):
        if os.path.isdir(candidate / ".git"):
            return candidate
        if os.path.isfile(candidate / ".git"):
            return _main_checkout(candidate)
    return None


def project_of(folder: str | Path | None) -> str | None:
    if not folder or not (repository := repository_of(folder)):
        return None
    name = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029·]", "-", encodable(repository.name.removesuffix(".git")))
    return name[:LONGEST_NAME].strip() or None


def _main_checkout(worktree: Path) -> Path:
    try:
        own = worktree / os.fsdecode((worktree / ".git").read_bytes()).removeprefix("gitdir:").strip()
        common = Path(os.path.realpath(own / os.fsdecode((own / "commondir").read_bytes()).strip()))
    except (OSError, ValueError):
        return worktree  # a submodule, which is a project of its own
    return common.parent if common.name.startswith(".") else common  # `.git` or `.bare`; else a bare one
