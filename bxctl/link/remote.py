"""Reaches a memory on another machine. It keeps to the standard library: a host's hook imports it."""

import json
import time
from contextlib import suppress
from functools import cached_property

from boxmaker.bxcore import durable
from boxmaker.bxcore.client.endpoint import Endpoint
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.text import Json, read_text
from boxmaker.bxctl.link.connection import PATIENCE_SECONDS

REST_SECONDS = 30  # for which hooks leave a silent server alone


class Remote:
    """Reads nothing until it is used, so that a hook keeps its turns and marks whatever the files hold."""

    def __init__(self, home: Home) -> None:
        self.address_file = home.remote
        self.token_file = home.root / "remote.token"
        self._silence = home.run / "server-silent"  # its time is when a request last timed out

    def access(self) -> Json:
        """Returns the `url`, `token` and `ca_file`."""
        try:
            address = json.loads(read_text(self.address_file))
            url, ca_file = str(address["url"]), address.get("ca_file")
        except (ValueError, TypeError, KeyError):
            raise Misconfigured(f"{self.address_file} is not a JSON object with a `url`") from None
        return {"url": url, "token": read_text(self.token_file), "ca_file": ca_file}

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
    def _endpoint(self) -> Endpoint:
        try:
            return Endpoint(**self.access())
        except Misconfigured as error:
            raise PermissionError(f"{error.text}; run `bxctl connect HOST --url URL` again") from None

    def _was_silent(self) -> bool:
        try:
            return abs(time.time() - self._silence.stat().st_mtime) < REST_SECONDS
        except OSError:
            return False
