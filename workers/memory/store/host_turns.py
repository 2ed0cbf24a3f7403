"""The turns that adapters keep in `run/hosts/` until they can report them. A forget must reach them."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from boxmaker.bxcore.protocol.messages import SessionId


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
                yield path, None
