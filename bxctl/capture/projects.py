"""Finds a folder's git repository from the files, since running git would double a hook's cost."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from glob import glob
from pathlib import Path

from boxmaker.bxcore.text import PLAIN_FOLDER, decode, digest, encodable, encode

LONGEST_NAME, MOST_ALIASES = 256, 8
NAMES_FILE = "memoryd-names"
MOST_CLONES = 4  # of clones, that are followed back to their source
_UNUSABLE = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, ord("·")], "-")
# A URL, or scp's `user@host:path`. The user, who may carry a password, and the port are left out.
_REMOTE = (
    r"(?!file:)(?:[\w+]+://(?:[^/]*@)?|(?:[^/@]*@)?(?=[^/]*:))(?P<host>[^/:]+)(?::\d+(?=/))?[:/]+(?P<path>.+)"
)


def real_path(folder: str | Path) -> Path:
    # By way of bytes: JSON and TOML are UTF-8 whatever the locale is.
    return Path(os.fsdecode(os.path.realpath(os.path.expanduser(encode(str(folder))))))


def checkout_of(folder: str | Path) -> Path | None:
    """Returns the top of the clone or worktree that holds `folder`."""
    start = real_path(folder)
    return next((top for top in (start, *start.parents) if os.path.exists(top / ".git")), None)


def repository_of(folder: str | Path) -> Path | None:
    """Returns the main checkout of the repository that holds `folder`, which all its worktrees share."""
    checkout = checkout_of(folder)
    with suppress(OSError, ValueError):
        if checkout and os.path.isfile(checkout / ".git"):
            own = _git_folder(checkout)
            common = Path(os.path.realpath(own / os.fsdecode((own / "commondir").read_bytes()).strip()))
            return common.parent if common.name.startswith(".") else common  # `.git` or `.bare`; else bare
    return checkout  # which may be a submodule, and so a project of its own


def project_of(folder: str | Path | None) -> str | None:
    """Names the project that clones and worktrees share: `github.com/acme/api`, or `local-1a2b3c4d/api`."""
    if not folder:
        return None
    if repository := repository_of(folder):
        return _usable(_identity(repository, MOST_CLONES))
    return _plain_name(real_path(folder)) if os.path.isdir(real_path(folder)) else None


def aliases_of(folder: str | Path | None) -> list[str]:
    """Lists a repository's other names. It keeps its present one in its git folder, against a change."""
    if not (repository := repository_of(folder) if folder else None):
        return []
    present, kept = project_of(repository), []
    with suppress(OSError, ValueError):
        file = _git_folder(repository) / NAMES_FILE
        kept = decode(file.read_bytes()).splitlines() if file.exists() else []
        if present and present not in kept and not file.is_symlink():
            file.write_bytes(encode("".join(f"{name}\n" for name in [*kept, present])))
    local = _identity(repository, 0)
    names = [local, local.partition("/")[2], _plain_name(repository) or "", *kept[::-1]]
    return [name for name in dict.fromkeys(map(_usable, names)) if name and name != present][:MOST_ALIASES]


def fields_of(folder: str | Path | None) -> dict[str, object]:
    """Returns what a request says of its project."""
    return {"project": project_of(folder), "project_aliases": aliases_of(folder)}


def file_id(path: Path, project: str | None) -> str:
    """Names a file. One that lies in its project has the same name in every clone and worktree."""
    real = real_path(path)
    checkout = checkout_of(real.parent) if project_of(real.parent) == project else None
    return digest(str(real.relative_to(checkout) if checkout else real))


def loaded_files(patterns: Iterable[str], folder: str | None) -> list[str]:
    """Gives the ids of the files that a host loads by these patterns, and of those that they include."""
    tops = {checkout_of(folder) or real_path(folder), real_path(folder)} if folder else ()
    files = [
        top / name for top in tops for each in patterns for name in glob(each, root_dir=top, recursive=True)
    ]
    for file in filter(os.path.isfile, files):  # which grow
        with suppress(OSError):
            names = re.findall(r"(?<!\S)@([\w~./-]+\.md)", decode(file.read_bytes()))
            files += {real_path(file.parent / os.path.expanduser(name)) for name in names} - {*files}
    return [file_id(file, project_of(folder)) for file in files]


def branch_of(folder: str | Path | None) -> str | None:
    """Names the branch that is checked out in `folder`, if one is."""
    with suppress(OSError, ValueError):
        if folder and (checkout := checkout_of(folder)):
            head = decode((_git_folder(checkout) / "HEAD").read_bytes()).partition("ref: refs/heads/")[2]
            return None if head.startswith(".") else _usable(head.strip())  # a reftable's is `.invalid`
    return None


def remotes_of(repository: Path) -> dict[str, str]:
    """Returns each remote's URL, by its name."""
    configs = (repository / name for name in (".git/config", ".bare/config", "config"))
    try:
        config = decode(next(filter(os.path.isfile, configs)).read_bytes())
    except (StopIteration, OSError):
        return {}
    remotes: dict[str, str] = {}
    name = None
    for line in config.split("\n"):
        key, _, value = (part.strip() for part in line.partition("="))
        url = value.partition(" #")[0].partition(" ;")[0].strip('" ')
        if key.startswith("["):
            name = key.partition('"')[2].rpartition('"')[0] if key.lower().startswith("[remote ") else None
        elif name and key.lower() == "url" and url:
            remotes.setdefault(name, url)
    return remotes


def _identity(repository: Path, clones: int) -> str:
    remotes = remotes_of(repository) if clones else {}
    url = remotes.get("origin") or next(iter(remotes.values()), None)
    if url and (remote := re.fullmatch(_REMOTE, url)):
        return f"{remote['host']}/{remote['path']}".lower().removesuffix("/").removesuffix(".git")
    if url:  # a clone of another folder
        source = real_path(repository / url.removeprefix("file://"))
        return _identity(source.parent if source.name == ".git" else source, clones - 1)
    return f"local-{digest(str(repository), length=8)}/{repository.name.removesuffix('.git')}"


def _plain_name(folder: Path) -> str | None:
    """Names a folder without git so that those below it start alike. Home and the root are no projects."""
    home = real_path("~")
    base = home if folder.is_relative_to(home) else Path(folder.anchor)
    if home.is_relative_to(folder):
        return None
    return _usable(f"{PLAIN_FOLDER}{digest(str(base), length=8)}/{folder.relative_to(base)}")


def _usable(name: str) -> str | None:
    return encodable(name).translate(_UNUSABLE)[-LONGEST_NAME:].strip() or None


def _git_folder(checkout: Path) -> Path:
    if not (git := checkout / ".git").is_file():
        return git if git.exists() else checkout  # a bare repository
    return checkout / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
