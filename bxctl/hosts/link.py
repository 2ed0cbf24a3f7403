"""An adapter's way to the service."""

from __future__ import annotations

import json
import os
import re
import time
from pathlib import Path

from boxmaker.bxcore import address, text
from boxmaker.bxcore.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    Json: TypeAlias = dict[str, Any]

PATIENCE_SECONDS = 2.0  # a hung service must not hold up the host
_USABLE_SESSION = re.compile(r"(?!owner\Z|job:)[A-Za-z0-9][A-Za-z0-9._:@+-]{0,127}")


class Link:
    """With `socket`, the service is another user's, and the home holds only the adapter's own files."""

    def __init__(self, home: str | Path | None = None, socket: str | Path | None = None) -> None:
        if not home and (socket := socket or os.environ.get("BOXMAKER_SOCKET")):
            home = os.path.join(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "boxmaker")
        self.home = Home(home)
        self.foreign = bool(socket)
        self.socket = Path(socket).absolute() if socket else self.home.socket("agent")
        self.state = self.home.host_state
        self.patience = PATIENCE_SECONDS  # for one request
        self.time_left = float("inf")  # for all of them together

    def options(self) -> list[str]:
        """The options that give another `bxctl` this link, whatever its environment."""
        return ["--home", str(self.home.root), *(["--socket", str(self.socket)] if self.foreign else [])]

    def timeout(self) -> float:
        return min(self.patience, self.time_left)

    def ask(self, request: Json) -> Json:
        """One request and its reply. Raises OSError if there is none."""
        if (timeout := self.timeout()) <= 0:
            raise TimeoutError("timed out")
        started = time.monotonic()
        try:
            with address.connect(self.socket, timeout) as connection, connection.makefile("rb") as replies:
                connection.sendall(encode(request))
                line = replies.readline()
        finally:
            self.time_left -= time.monotonic() - started
        if not line.endswith(b"\n"):
            raise ConnectionResetError("the connection closed before the answer")
        reply: Json = json.loads(line)
        return reply


def encode(message: object) -> bytes:
    return text.encodable(json.dumps(message, ensure_ascii=False)).encode() + b"\n"


def session_id(name: str) -> str:
    """A host's name for a session, as an id that the service takes and that is safe as a file's name."""
    return name if _USABLE_SESSION.fullmatch(name) else f"host-{text.digest(name)}"
