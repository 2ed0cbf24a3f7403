"""Sends an adapter's requests to the service, on this machine or another. A host's hook imports this."""

import json
import os
import re
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from boxmaker.bxcore import address, durable, text
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.release import RELEASE, is_outdated
from boxmaker.bxcore.text import Json

if TYPE_CHECKING:
    from boxmaker.bxcore.client.blocking import Client
    from boxmaker.bxcore.client.endpoint import Endpoint

PATIENCE_SECONDS = 2.0  # a hung service must not hold up the host
REST_SECONDS = 30  # for which hooks leave a silent server alone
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
        self.remote = Remote(self.home) if not socket and os.path.lexists(self.home.remote) else None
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
        line, started = encode({"release": RELEASE} | request), time.monotonic()
        try:
            reply: Json = json.loads(self._exchange(request["op"], line, timeout))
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


class Remote:
    """Reads nothing until it is used, so that a hook keeps its turns and marks whatever the files hold."""

    def __init__(self, home: Home) -> None:
        self.address_file = home.remote
        self.token_file = home.root / "remote.token"
        self._silence = home.run / "server-silent"  # its time is when a request last timed out

    def access(self) -> Json:
        """Returns the `url`, `token` and `ca_file`."""
        try:
            kept = json.loads(text.read_text(self.address_file))
            url, ca_file = str(kept["url"]), kept.get("ca_file")
        except (ValueError, TypeError, KeyError):
            raise Misconfigured(f"{self.address_file} is not a JSON object with a `url`") from None
        return {"url": url, "token": text.read_text(self.token_file), "ca_file": ca_file}

    def post(self, op: str, request: bytes, timeout: float) -> bytes:
        # Or a laptop that is away from home would make its host wait at every prompt and tool call.
        if timeout <= PATIENCE_SECONDS and self._was_silent():
            raise TimeoutError("the server was out of reach a moment ago")
        endpoint = self._endpoint
        try:
            reply = endpoint.post(op, request, timeout)
        except OSError as error:
            error.filename = endpoint.url
            error.strerror = error.strerror or error.args[0]
            if isinstance(error, TimeoutError) and timeout > PATIENCE_SECONDS / 2:
                with suppress(OSError):
                    durable.make_folder(self._silence.parent)
                    self._silence.touch(durable.FILE_MODE)
            raise
        with suppress(OSError):
            self._silence.unlink()
        return reply

    @cached_property
    def _endpoint(self) -> "Endpoint":
        from boxmaker.bxcore.client.endpoint import Endpoint

        try:
            return Endpoint(**self.access())
        except Misconfigured as error:
            raise PermissionError(f"{error.text}; run `bxctl connect HOST --url URL` again") from None

    def _was_silent(self) -> bool:
        try:
            return abs(time.time() - self._silence.stat().st_mtime) < REST_SECONDS
        except OSError:
            return False


def state_folder() -> Path:
    """Returns where adapters keep their files when the service is foreign and no home is named."""
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "boxmaker")


def encode(message: object) -> bytes:
    return json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n"


def session_id(name: str) -> str:
    """Turns a host's name for a session into an id that the service takes, safe as a file's name."""
    return name if _USABLE_SESSION.fullmatch(name) else f"host-{text.digest(name)}"
