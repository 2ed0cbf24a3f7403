"""Lets a forget reach the turns that adapters keep in `run/hosts/` until they can report them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from boxmaker.bxcore import durable
from boxmaker.bxcore.protocol.messages import SessionId

WRITING_SECONDS = 5  # a younger file may still be on its way from a hook


class WaitingTurn(msgspec.Struct):
    session: SessionId
    key: str | None = None
    project: str | None = None
    user: str | None = None
    reply: str | None = None
    files: list[str] = []


class OpenSession(msgspec.Struct):
    turn: WaitingTurn | None = None


def waiting(folder: Path) -> Iterator[tuple[Path, WaitingTurn | None]]:
    """Gives each file's turn, or None for half of one, which a crash left and nothing will deliver."""
    for path in sorted(folder.glob("*")):
        with suppress(FileNotFoundError):
            try:
                if (name := path.name.removesuffix(".new")).endswith((".prompt", ".turn")):
                    yield path, msgspec.json.decode(path.read_bytes(), type=WaitingTurn)
                elif name.endswith(".seen") and (
                    turn := msgspec.json.decode(path.read_bytes(), type=OpenSession).turn
                ):
                    yield path, turn
            except ValueError:
                if time.time() - path.stat().st_mtime > WRITING_SECONDS or path.suffix != ".new":
                    yield path, None


def erase(path: Path) -> None:
    """Takes the turn out of a file. The rest of a session's state stays."""
    with suppress(ValueError, TypeError, FileNotFoundError):
        if path.suffix == ".seen":
            return durable.replace(
                path, msgspec.json.encode(msgspec.json.decode(path.read_bytes()) | {"turn": None})
            )
    return durable.remove(path)
