"""Reaches a `bxctl serve`. It keeps to the standard library, since a host's hook uses it."""

import http.client
import json
import os
import queue
import re
import ssl
import threading
from contextlib import closing
from functools import cached_property
from urllib.parse import quote, urlsplit

from boxmaker.bxcore.errors import Code, Misconfigured, explain

TOKEN_VARIABLE = "BOXMAKER_TOKEN"
CONNECT_SECONDS = 3.0  # however long a caller would wait for an answer


class Endpoint:
    """Each request has a connection of its own, so threads may share one of these."""

    def __init__(self, url: str, token: str, ca_file: str | os.PathLike[str] | None = None) -> None:
        self.url = checked_url(url)
        self._parts = urlsplit(self.url)
        self._token = token.strip()
        self._ca_file = ca_file
        if not re.fullmatch(r"[!-~]+", self._token):
            raise Misconfigured(f"{self.url} needs a token: the one word that `bxctl token add` printed")

    def post(self, op: str, request: bytes, timeout: float | None) -> bytes:
        """Returns the reply. Raises OSError if there is none, and PermissionError if no retry can help."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            with closing(self._connect(min(timeout or CONNECT_SECONDS, CONNECT_SECONDS))) as connection:
                connection.sock.settimeout(timeout)
                connection.request("POST", f"{self._parts.path}/v1/{quote(op, safe='')}", request, headers)
                with connection.getresponse() as response:
                    return _reply(response.status, response.read())
        except ssl.SSLCertVerificationError as error:
            raise PermissionError(f"its certificate is not trusted: {error.verify_message}") from None
        except ssl.SSLError as error:
            raise ConnectionError(f"TLS failed ({error.reason}); does it serve https?") from None
        except http.client.HTTPException:
            raise ConnectionResetError("the connection closed before the answer") from None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self._ca_file)
        except OSError as error:
            cause = "it is not in PEM form" if isinstance(error, ssl.SSLError) else explain(error)
            raise PermissionError(f"cannot use the certificate {self._ca_file}: {cause}") from None

    def _connect(self, timeout: float) -> http.client.HTTPConnection:
        connection = (
            http.client.HTTPSConnection(self._parts.netloc, timeout=timeout, context=self._tls)
            if self._parts.scheme == "https"
            else http.client.HTTPConnection(self._parts.netloc, timeout=timeout)
        )
        outcome: queue.SimpleQueue[OSError | None] = queue.SimpleQueue()

        def connect() -> None:
            try:
                connection.connect()
            except OSError as error:
                connection.close()
                outcome.put(error)
            else:
                outcome.put(None)

        # In a thread, because no timeout bounds the look-up of a name.
        threading.Thread(target=connect, daemon=True).start()
        try:
            if error := outcome.get(timeout=timeout):
                raise error
        except queue.Empty:
            raise TimeoutError("timed out") from None
        return connection


def checked_url(url: str) -> str:
    """Returns the server's address, without the `/mcp` or `/v1` that it may have been copied with."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        usable = parts.scheme in ("http", "https") and host and parts.port != 0 and parts.path.isascii()
    except ValueError:
        usable = False
    # Not quoted in the message, since it may hold a token.
    if not usable or re.search(r"[\x00-\x20\x7f@?#]", url):
        raise Misconfigured("the URL must be like https://HOST:PORT, with no user, token or query in it")
    path = parts.path.rstrip("/").removesuffix("/mcp").removesuffix("/v1")
    return f"{parts.scheme}://{parts.netloc}{path}"


def _reply(status: int, body: bytes) -> bytes:
    try:
        reply = json.loads(body)
        ok, text = reply["ok"], reply["text"]
    except (ValueError, TypeError, KeyError):  # a proxy's page, say, or a hotel's
        cause = f"what answered is not `bxctl serve` (HTTP {status})"
        if status != http.HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise ConnectionError(cause) from None
        # This request alone has failed, and not for good: those behind it must not wait for it.
        return json.dumps({"ok": False, "code": Code.UNAVAILABLE, "text": f"too large: {cause}"}).encode()
    if not ok and status == http.HTTPStatus.UNAUTHORIZED:
        raise PermissionError(text)
    if not ok and status == http.HTTPStatus.BAD_GATEWAY:
        raise ConnectionError(text)
    return body
