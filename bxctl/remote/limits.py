"""Keeps any client from exhausting the server, or trying tokens at speed."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import Request
from uvicorn.protocols.http.h11_impl import H11Protocol

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.process.serving import CHUNK, MOST_BUFFERED, STALLED_SECONDS
from boxmaker.bxcore.protocol.messages import LONGEST_LINE

FAILURE_SECONDS = 0.25
LONGEST_DELAY_SECONDS = 10.0


class Delays:
    """The wrong tokens of one address are refused one after another. A right one never waits."""

    def __init__(self) -> None:
        self._free_at: dict[str, float] = {}

    def after_failure(self, address: str, now: float) -> float:
        self._free_at = {other: time for other, time in self._free_at.items() if time > now}
        delay = min(self._free_at.get(address, now) - now + FAILURE_SECONDS, LONGEST_DELAY_SECONDS)
        self._free_at[address] = now + delay
        return delay


class Bodies:
    """This is the bodies of the requests under way, within the limits of the agent socket."""

    def __init__(self) -> None:
        self._held = 0

    @contextmanager
    def room(self) -> Iterator[bytearray]:
        body = bytearray()
        try:
            yield body
        finally:
            self._held -= len(body)

    async def fill(self, body: bytearray, request: Request) -> None:
        """Reads a request's body. If it raises, `body` holds as much as has come."""
        async for chunk in request.stream():
            body += chunk
            self._held += len(chunk)
            if len(body) > LONGEST_LINE:
                raise Failure(Code.TOO_LARGE, f"a request may have at most {LONGEST_LINE >> 20} MiB")
            if len(body) > CHUNK and self._held > MOST_BUFFERED:
                raise Failure(Code.BUSY, "too many large requests are under way at once; try again")


class ImpatientProtocol(H11Protocol):
    """Drops a connection that has gone silent. uvicorn itself does so only between two requests."""

    _stall: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._stall = self.loop.call_later(STALLED_SECONDS, transport.abort)

    def data_received(self, data: bytes) -> None:
        self._stall.cancel()
        self._stall = self.loop.call_later(STALLED_SECONDS, self.transport.abort)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stall.cancel()
        super().connection_lost(exc)
