"""Calls Honcho's HTTP API, as far as sync uses it. Every way that a call can fail becomes a `Trouble`.

No cause quotes an answer's body or a library's message: Honcho echoes the text that it refuses.
"""

import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode

import httpx
import msgspec
import trio
from msgspec import Struct

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.process.log import runbook
from boxmaker.bxcore.settings import LOOPBACK, HonchoSettings, Workspaces, read_key
from boxmaker.workers.honcho_sync import shaping

T = TypeVar("T")
Filters = dict[str, Any]

REQUEST_SECONDS = 30
CONNECT_SECONDS = 10
KEEP_ALIVE_SECONDS = 2  # well under a server's usual 5, so that no write meets a closing connection
LONGEST_RETRY_AFTER = 3600
PAGE_SIZE = 100

KEY_REFUSALS = (401, 403)
CONTENT_REFUSALS = (400, 413, 422)


@dataclass(eq=False)
class Trouble(Exception):
    """This is a call that did not succeed."""

    cause: str
    status: int = 0
    unknown: bool = False  # a write may have been stored all the same
    retry_after: float = 0


class Message(Struct):
    id: str
    content: str
    peer_id: str
    created_at: str
    metadata: dict[str, Any] | None = None


class Conclusion(Struct):
    id: str
    content: str
    observer_id: str
    observed_id: str
    session_id: str | None = None
    level: str = "explicit"
    created_at: str = ""

    @property
    def digest(self) -> str:
        return shaping.part_digest(self.content)


class Created(Struct):
    id: str


class Page(Struct, Generic[T]):
    items: list[T]
    pages: int = 1


class Honcho:
    def __init__(
        self,
        settings: HonchoSettings,
        timeout: float = REQUEST_SECONDS,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        """Reads the keys. Raises `Misconfigured` for a bad one, or a bad address."""
        self._timeout = timeout
        self._key_files: dict[str, str | None] = {
            workspace: getattr(settings.key_files, role)
            for role in Workspaces.__struct_fields__
            if (workspace := getattr(settings.workspaces, role))
        }
        self._keys = self._read_keys()
        self._trusted = settings.workspaces.trusted
        self._made: set[tuple[str, ...]] = set()
        try:
            url = httpx.URL(settings.url)
            if not url.host or url.userinfo or url.query or not 0 < (url.port or 1) < 1 << 16:
                raise ValueError("give a host and perhaps a port and a path, and put a key in `key_file`")
            self.address = str(url).rstrip("/").removesuffix("/v3")
            self._client = httpx.AsyncClient(
                base_url=self.address,
                transport=transport,
                follow_redirects=False,
                timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
                limits=httpx.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS),
                trust_env=url.host not in LOOPBACK,  # a proxy has no business with this machine's traffic
            )
        except (httpx.InvalidURL, ValueError, ImportError) as error:
            raise Misconfigured(f"cannot use `honcho.url`: {error}") from None

    async def aclose(self) -> None:
        await self._client.aclose()

    def knows(self, workspace: str) -> bool:
        return workspace in self._key_files

    async def make_workspace(self, workspace: str) -> bool:
        """Makes it once, and again after trouble. Like the two below, says whether that took a request."""
        if (workspace,) in self._made:
            return False
        try:
            await self.call(workspace, "POST", None, {"id": workspace})
        except Trouble as trouble:
            if trouble.status in (404, 405, *CONTENT_REFUSALS):  # no item is to blame
                raise Trouble(f"{trouble.cause}: is `honcho.url` that of a Honcho with API v3?") from None
            raise
        self._made.add((workspace,))
        return True

    async def make_peers(self, workspace: str, *peers: str) -> bool:
        asked = await self.make_workspace(workspace)
        for peer in peers:
            if (key := (workspace, "peer", peer)) not in self._made:
                await self.call(workspace, "POST", "peers", {"id": peer})
                self._made.add(key)
                asked = True
        return asked

    async def make_session(self, workspace: str, session: str, observer: str, observed: str) -> bool:
        asked = await self.make_workspace(workspace)
        if (key := (workspace, "session", session)) in self._made:
            return asked
        watching = {"observe_others": True}
        body = {"id": session, "peers": {observer: watching, observed: {"observe_me": True}}}
        if (await self.call(workspace, "POST", "sessions", body)).status_code != 201:
            # Who is a member already keeps the old settings.
            await self.call(workspace, "PUT", f"sessions/{session}/peers/{observer}/config", watching)
        self._made.add(key)
        return True

    async def create(self, workspace: str, path: str, rows: list[dict[str, Any]]) -> list[str]:
        """Post messages or conclusions. Returns their ids."""
        response = await self.call(workspace, "POST", path, {path.rpartition("/")[2]: rows})
        ids = [row.id for row in decode(response, list[Created])]
        if len(ids) != len(rows):
            raise Trouble("Honcho's answer does not list what was sent", unknown=True)
        return ids

    async def page(self, workspace: str, path: str, where: Filters, shape: type[T], **query: int) -> Page[T]:
        """Reads one page of a listing."""
        target = f"{path}/list?{urlencode({'size': PAGE_SIZE} | query)}"
        return decode(await self.call(workspace, "POST", target, {"filters": where}), Page[shape])  # type: ignore[valid-type]

    async def find(self, workspace: str, path: str, filters: Filters, shape: type[T]) -> list[T]:
        """Reads every page of a listing. Conclusions need `conclusions`."""
        pages = [await self.page(workspace, path, filters, shape)]
        while pages[-1].items and len(pages) < pages[-1].pages:
            pages.append(await self.page(workspace, path, filters, shape, page=len(pages) + 1))
        return [row for page in pages for row in page.items]

    async def conclusions(self, workspace: str, filters: Filters) -> list[Conclusion]:
        """Reads all that match, by going back in time.

        Honcho orders them by time alone, so numbered pages could skip some of those that share one.
        """
        rows: dict[str, Conclusion] = {}
        asked: list[Filters] = []
        rest = filters
        while rest not in asked:
            asked.append(rest)
            page = await self.page(workspace, "conclusions", rest, Conclusion)
            rows |= {row.id: row for row in page.items}
            if page.pages <= 1 or not page.items:
                return list(rows.values())
            rest = filters | {"created_at": {"lte": (oldest := page.items[-1].created_at)}}
            if page.items[0].created_at == oldest:  # one moment fills the page
                rest["NOT"] = [{"id": {"in": [id for id, row in rows.items() if row.created_at == oldest]}}]
        raise Trouble("Honcho does not list its conclusions past the first page")

    async def lists_any(self, workspace: str, path: str, filters: Filters) -> bool:
        return bool((await self.page(workspace, path, filters, Created, size=1)).items)

    async def stated(self, workspace: str, observer: str, observed: str) -> list[Conclusion]:
        """Returns the conclusions that a client has posted, as opposed to those that Honcho derived."""
        filters = {"observer_id": observer, "observed_id": observed, "session_id": None, "level": "explicit"}
        rows = await self.conclusions(workspace, filters)
        return [row for row in rows if all(getattr(row, key) == wanted for key, wanted in filters.items())]

    async def delete(self, workspace: str, path: str) -> bool:
        """Deletes something. Returns False if Honcho has no such thing, or is deleting it already."""
        self._made.discard((workspace, "session", path.removeprefix("sessions/")))
        try:
            await self.call(workspace, "DELETE", path)
        except Trouble as trouble:
            if trouble.status != 404:
                raise
            await self.make_workspace(workspace)  # a gateway with nothing behind it answers 404 too
            return False
        return True

    async def delete_conclusion(self, workspace: str, id: str) -> bool:
        return await self.delete(workspace, f"conclusions/{quote(id, safe='')}")

    async def call(
        self, workspace: str, method: str, path: str | None, body: object = None, timeout: float | None = None
    ) -> httpx.Response:
        """Makes one request below a workspace, never repeated. With no `path`, it lists the workspaces."""
        url = "/v3/workspaces" + (f"/{workspace}/{path}" if path else "")
        headers = {"Content-Type": "application/json"}
        if key := self._keys.get(workspace if self.knows(workspace) else self._trusted):
            headers["Authorization"] = f"Bearer {key}"
        content = None if body is None else msgspec.json.encode(body)
        try:
            with trio.fail_after(timeout or self._timeout):
                response = await self._client.request(method, url, content=content, headers=headers)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            trouble = Trouble(f"cannot connect to {self.address}: {_why_unreachable(error)}")
        except trio.TooSlowError:
            trouble = Trouble("Honcho gave no answer in time", unknown=True)
        except (httpx.HTTPError, OSError) as error:
            trouble = Trouble(f"the connection to Honcho broke ({type(error).__name__})", unknown=True)
        else:
            if response.is_success:
                return response
            trouble = self._refusal(workspace, response)
        # The next call is then one that can be repeated, which also takes the blow of a dropped connection.
        self._made.discard((workspace,))
        if trouble.status == 404 or not (trouble.status or trouble.unknown):
            self._made.clear()  # it may come back empty
        raise trouble

    def _refusal(self, workspace: str, response: httpx.Response) -> Trouble:
        status = response.status_code
        cause = f"Honcho answered {status}"
        if status in KEY_REFUSALS:
            key_file = self._key_files.get(workspace)
            cause += f": it does not accept the key in {key_file}" if key_file else ": there is no key"
            cause += f" for the workspace {workspace}"
            with suppress(Misconfigured):
                self._keys = self._read_keys()  # a new key needs no restart
        elif 300 <= status < 400:
            cause += ", a redirect, which is not followed: set `honcho.url` to the final address"
        elif kind := re.match(rb'\{"detail": ?\[\{"type": ?"([a-z_]{1,40})"', response.content):
            cause += f" ({kind[1].decode()})"
        wait = retry_after(response.headers.get("Retry-After", ""), datetime.now(UTC))
        return Trouble(cause, status, unknown=status >= 500 or status in (303, 408), retry_after=wait)

    def _read_keys(self) -> dict[str, str]:
        try:
            return {workspace: read_key(Path(file)) for workspace, file in self._key_files.items() if file}
        except Misconfigured as error:
            raise Misconfigured(f"the key for Honcho: {error}{runbook('honcho-key')}") from None


def decode(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Trouble("Honcho's answer cannot be read", unknown=True) from None


def retry_after(header: str, now: datetime) -> float:
    """Returns the seconds that a `Retry-After` asks for, given as a number or as a date."""
    try:
        is_number = re.fullmatch(r"[0-9]+(\.[0-9]+)?", header)
        seconds = float(header) if is_number else (parsedate_to_datetime(header) - now).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)


def _why_unreachable(error: BaseException | None) -> str:
    why = "no answer"
    while error:
        if isinstance(error, ssl.SSLError):
            return f"TLS failed ({getattr(error, 'verify_message', None) or error.reason})"
        if isinstance(error, OSError) and error.strerror:
            why = error.strerror.rpartition(": ")[2]
        error = (
            error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__ or error.__context__
        )
    return why
