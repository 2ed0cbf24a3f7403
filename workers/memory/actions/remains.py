"""Finds where a forgotten text stays, since the place is not ours to change."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import text
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.messages import IDENTITY_FILES, NOTES
from boxmaker.workers.memory.rules.erasure import ForgetTarget

CHUNK, OVERLAP = 1 << 18, 1 << 16  # characters
ARCHIVES = (".gz", ".tgz", ".zip", ".xz", ".zst", ".bz2", ".7z")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


def in_files(home: Home, target: ForgetTarget) -> list[str]:
    """Lists files that hold it, such as soul.md, an editor's copy or a sync conflict's. It blocks."""
    # A repository may also start above the home, as one of dotfiles does.
    folders = (home.memory, home.sessions, home.root, *home.root.parents)
    found = [
        f"the history in {git}, if it was ever committed" for it in folders if (git := it / ".git").exists()
    ]
    ours = {home.journal, home.session_log, home.ledger, home.applied}
    ours |= {*(home.memory / name for name in (*IDENTITY_FILES, NOTES)), *home.recalls.glob("*.jsonl")}
    for path in sorted(set(_files(home.root, {home.index, home.model, home.run})) - ours):
        name = path.relative_to(home.root)
        if path.suffix in ARCHIVES:
            found.append(f"{name}, if that archive holds it")
        elif _holds(path, target):
            found.append(f"{name}, a file of yours")
    return list(map(text.encodable, found))


def _files(folder: Path, passed_over: set[Path]) -> Iterator[Path]:
    with suppress(OSError):
        for path in folder.iterdir():
            if path.is_file():
                yield path
            elif not (path in passed_over or path.name == ".git" or path.is_symlink()):
                yield from _files(path, passed_over)


def _holds(path: Path, target: ForgetTarget) -> bool:
    with suppress(OSError), text.open_text(path.open("rb")) as file:
        window = ""
        while chunk := file.read(CHUNK):
            window = window[-OVERLAP:] + chunk
            unescaped = _JSON_ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), window)
            if target.holds(window, unescaped) or (target.session and target.session in window):
                return True
    return False
