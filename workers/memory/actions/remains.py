"""Finds a forgotten text outside the store: in the owner's files, and in turns yet to be reported."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from boxmaker.bxcore import durable, text
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.messages import IDENTITY_FILES, NOTES, SessionId
from boxmaker.workers.memory.rules.erasure import ForgetTarget

CHUNK, OVERLAP = 1 << 18, 1 << 16  # characters
ARCHIVES = (".gz", ".tgz", ".zip", ".xz", ".zst", ".bz2", ".7z")
WRITING_SECONDS = 5  # a younger file may still be on its way from a hook
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


def in_files(home: Home, target: ForgetTarget) -> list[str]:
    """Lists files that hold it, such as soul.md, an editor's copy or a sync conflict's. It blocks."""
    # A repository may also start above the home, as one of dotfiles does.
    gits = (folder / ".git" for folder in (home.memory, home.sessions, home.root, *home.root.parents))
    found = [f"the history in {git}, if it was ever committed" for git in gits if git.exists()]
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


class WaitingTurn(msgspec.Struct):
    session: SessionId
    key: str | None = None
    project: str | None = None
    user: str | None = None
    reply: str | None = None
    files: list[str] = []


class OpenSession(msgspec.Struct):
    turn: WaitingTurn | None = None


def unreported(home: Home, target: ForgetTarget) -> Iterator[tuple[Path, WaitingTurn | None]]:
    """Gives each file of `run/hosts/` with its turn, or with None if a crash left only half of one."""
    for path in sorted(home.host_state.glob("*")):
        with suppress(FileNotFoundError):
            try:
                turn = _turn_in(path)
            except ValueError:
                if time.time() - path.stat().st_mtime > WRITING_SECONDS or path.suffix != ".new":
                    yield path, None
            else:
                is_own = turn and (turn.session == target.session or turn.project in target.projects)
                if is_own or (turn and target.holds(turn.user, turn.reply, *turn.files)):
                    yield path, turn


def _turn_in(path: Path) -> WaitingTurn | None:
    name = path.name.removesuffix(".new")
    if name.endswith((".prompt", ".turn")):
        return msgspec.json.decode(path.read_bytes(), type=WaitingTurn)
    return msgspec.json.decode(path.read_bytes(), type=OpenSession).turn if name.endswith(".seen") else None


def erase_unreported(path: Path) -> None:
    """Takes the turn out of a file. The rest of a session's state stays."""
    with suppress(ValueError, TypeError, FileNotFoundError):
        if path.suffix == ".seen":
            state = msgspec.json.decode(path.read_bytes())
            return durable.replace(path, msgspec.json.encode(state | {"turn": None}))
    return durable.remove(path)
