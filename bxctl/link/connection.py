"""Sends an adapter's requests to the service."""

import json
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

from boxmaker.bxcore import address, text
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.release import RELEASE, is_outdated
from boxmaker.bxcore.text import Json

if TYPE_CHECKING:
    from boxmaker.bxcore.client.blocking import Client
    from boxmaker.bxctl.link.remote import Remote

PATIENCE_SECONDS = 2.0  # a hung service must not hold up the host
REMOTE_PREFIX = "remote:"  # of the sessions that come through `bxctl serve`
_USABLE_SESSION = re.compile(rf"(?!owner\Z|job:|{REMOTE_PREFIX})[A-Za-z0-9][A-Za-z0-9._:@+-]{{0,127}}")


class Outdated(ConnectionError):
    """The service is from an earlier release. Until it is restarted, it counts as down."""


class Link:
    """Leads to the service. With `socket` it is another user's, and with a `remote.json` another machine's.

    Either way it is `foreign`: the home holds only the adapter's own files.
    """

    def __init__(self, home: str | Path | None = None, socket: str | Path | None = None) -> None:
        if not home and (socket := socket or os.environ.get("BOXMAKER_SOCKET")):
            home = state_folder()
        self.home = Home(home)
        self.socket = Path(socket).absolute() if socket else self.home.socket("agent")
        self.remote: Remote | None = None
        if not socket and os.path.lexists(self.home.remote):
            from boxmaker.bxctl.link import remote

            self.remote = remote.Remote(self.home)
        self.foreign = bool(socket or self.remote)
        self.state = self.home.host_state
        self.patience = PATIENCE_SECONDS  # for one request
        self.time_left = float("inf")  # for all of them together

    def options(self) -> list[str]:
        """Returns the options that give another `bxctl` this link, whatever its environment."""
        socket = ["--socket", str(self.socket)] if self.foreign and not self.remote else []
        return ["--home", str(self.home.root), *socket]

    def client(self) -> "Client":
        """Returns a client of the same service, for a command that may take its time."""
        from boxmaker.bxcore.client.blocking import Client

        return Client(**self.remote.access()) if self.remote else Client(socket=self.socket)

    def timeout(self) -> float:
        return min(self.patience, self.time_left)

    def ask(self, request: Json) -> Json:
        """Sends one request, and returns its reply. Raises OSError if there is none."""
        if (timeout := self.timeout()) <= 0:
            raise TimeoutError("timed out")
        started = time.monotonic()
        try:
            reply: Json = json.loads(
                self._exchange(request["op"], encode({"release": RELEASE} | request), timeout)
            )
        finally:
            self.time_left -= time.monotonic() - started
        if is_outdated(reply.get("code"), reply["text"]):
            remedy = "upgrade it on its machine" if self.remote else "restart it"
            raise Outdated(None, f"memoryd is older than this bxctl; {remedy}")
        return reply

    def _exchange(self, op: str, line: bytes, timeout: float) -> bytes:
        if self.remote:
            return self.remote.post(op, line, timeout)
        with address.connect(self.socket, timeout) as connection, connection.makefile("rb") as replies:
            connection.sendall(line)
            reply = replies.readline()
        if not reply.endswith(b"\n"):
            raise ConnectionResetError("the connection closed before the answer")
        return reply


def state_folder() -> Path:
    """Returns where adapters keep their files when the service is foreign and no home is named."""
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "boxmaker")


def encode(message: object) -> bytes:
    return json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n"


def session_id(name: str) -> str:
    """Turns a host's name for a session into an id that the service takes, safe as a file's name."""
    return name if _USABLE_SESSION.fullmatch(name) else f"host-{text.digest(name)}"
