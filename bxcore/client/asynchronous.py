"""Talks to memoryd from trio or asyncio."""

from collections.abc import Coroutine
from typing import Any, Self

import anyio
from anyio.abc import SocketStream

from boxmaker.bxcore import address
from boxmaker.bxcore.client.calls import RETRY_PAUSE_SECONDS, Calls
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Reply


class AsyncClient(Calls[Coroutine[Any, Any, Reply]]):
    """This is a connection to memoryd that mends itself. Tasks may share one; their calls take turns."""

    _lock_type = anyio.Lock
    _stream: SocketStream | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            await anyio.aclose_forcefully(stream)

    async def _exchange(self, op: str, line: bytes) -> Reply:
        deadline = None
        async with self._turn:
            while True:
                try:
                    with anyio.fail_after(self._timeout):
                        reply: Reply = wire.decode(await self._attempt(op, line), Reply)
                        return reply
                except OSError as error:
                    deadline = self._retry_deadline(error, deadline)
                await anyio.sleep(RETRY_PAUSE_SECONDS)

    async def _attempt(self, op: str, line: bytes) -> bytes:
        if self._endpoint:
            post = self._endpoint.post
            return await anyio.to_thread.run_sync(post, op, line, self._timeout, abandon_on_cancel=True)
        try:
            if not self._stream:
                with address.short_address(self._path) as path:
                    self._stream = await anyio.connect_unix(path)
            await self._stream.send(line)
            received = bytearray()
            while not received.endswith(b"\n"):
                received += await self._stream.receive()
        except BaseException as error:
            await self.aclose()  # or a late answer would be taken for the next request's
            if isinstance(error, anyio.EndOfStream | anyio.BrokenResourceError):
                raise ConnectionResetError("the connection closed before the answer") from None
            raise
        return bytes(received)
