"""The turns that adapters keep in `run/hosts/` until they can report them. A forget must reach them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from boxmaker.bxcore.protocol.messages import SessionId

WRITING_SECONDS = 5  # a younger file may still be on its way from a hook


class WaitingTurn(msgspec.Struct):
    session: SessionId
    key: str | None = None
    user: str | None = None
    reply: str | None = None
    files: list[str] = []


def waiting(folder: Path) -> Iterator[tuple[Path, WaitingTurn | None]]:
    """With None for half of one, which a crash left and nothing will deliver."""
    for path in sorted(folder.glob("*")):
        if path.name.removesuffix(".new").endswith((".prompt", ".turn")):
            try:
                yield path, msgspec.json.decode(path.read_bytes(), type=WaitingTurn)
            except FileNotFoundError:
                continue
            except ValueError:
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > WRITING_SECONDS or path.suffix != ".new":
                        yield path, None
