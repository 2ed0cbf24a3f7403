"""Serves a line protocol on trio, so that no client can hold up or exhaust the others."""

import math
import resource
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
import trio

from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.process.log import log_bug, runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import LONGEST_LINE, Reply

CHUNK = 1 << 16
# Unfinished lines of all clients together. Past this, only lines under one chunk are still taken.
MOST_BUFFERED = 8 * LONGEST_LINE
STALLED_SECONDS = 30  # a client that stops this long inside a line, or with a reply unread, is dropped
ACCEPT_PAUSE_SECONDS = 0.1
DESCRIPTORS_A_CONNECTION = 4  # of the process's limit: it may serve two sockets, and has files to open

Handler = Callable[[bytes], Awaitable[Reply | msgspec.Raw]]


async def answer(handler: Callable[[Any], Awaitable[Reply | msgspec.Raw]], request: Any) -> bytes:
    """Returns the handler's reply as a line, whatever goes wrong in it."""
    try:
        return wire.encode(await handler(request))
    except Failure as error:
        failure = error
    except OSError as error:
        failure = Failure(Code.STORAGE, f"memory could not use {explain(error)}{runbook('storage-error')}")
    except Exception as error:
        log_bug(error)
        failure = Failure(Code.INTERNAL, f"memory failed on an internal error{runbook('internal-error')}")
    return wire.encode(wire.failed(failure))


async def send(connection: socket.socket, data: bytes, patience: float = math.inf) -> None:
    # The first try has no checkpoint, so a stop cannot come between a commit and its answer.
    view = memoryview(data)
    while view:
        try:
            view = view[connection.send(view) :]
        except BlockingIOError:
            with trio.fail_after(patience):
                await trio.lowlevel.wait_writable(connection)


async def _receive(connection: socket.socket) -> bytes:
    while True:
        await trio.lowlevel.wait_readable(connection)
        with suppress(BlockingIOError):
            return connection.recv(CHUNK)


async def cancel_on(signals: AsyncIterator[int], scope: trio.CancelScope) -> None:
    async for _ in signals:
        scope.cancel()


class Channel:
    """This is an end of the pair between the supervisor and a worker. A reply bears its request's number."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._end = end
        self._sending = trio.Lock()

    async def send(self, number: int, message: bytes) -> None:
        # Shielded, since half a line would ruin the channel. A dead peer is the reader's to notice.
        with trio.CancelScope(shield=True), suppress(OSError):
            async with self._sending:
                await send(self._end, b"%d %s\n" % (number, message.rstrip()))

    async def messages(self) -> AsyncIterator[tuple[int, bytes]]:
        buffer = wire.LineBuffer()
        with suppress(ConnectionError):
            while data := await _receive(self._end):
                for line in buffer.feed(data):
                    number, _, message = line.partition(b" ")
                    yield int(number), message


class LineServer:
    """Answers the lines of each connection to a listening socket, in order."""

    def __init__(
        self,
        listener: socket.socket,
        handler: Handler,
        on_refused: Callable[[bytes], None] = lambda start: None,
    ) -> None:
        """Takes a listener. `on_refused` is shown as much as has come of a line that is too large."""
        self._on_refused = on_refused
        listener.setblocking(False)
        self._listener = listener
        self._handler = handler
        self._buffered = 0
        self._connections = 0
        self._idle: dict[trio.CancelScope, None] = {}  # the longest first

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            while True:
                await trio.lowlevel.wait_readable(self._listener)
                self._make_room()
                try:
                    connection, _ = self._listener.accept()
                except OSError:  # out of descriptors, or the client has left
                    await trio.sleep(ACCEPT_PAUSE_SECONDS)
                else:
                    nursery.start_soon(self._converse, connection)

    def _make_room(self) -> None:
        """Idle connections give way, so that descriptors are left for new ones and for the files."""
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // DESCRIPTORS_A_CONNECTION
        for waiting in list(islice(self._idle, max(self._connections - most, 0))):
            waiting.cancel()

    async def _converse(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        buffer = wire.LineBuffer()
        held = 0
        self._connections += 1
        try:
            with connection, suppress(OSError, trio.TooSlowError):
                while data := await self._more(connection, buffer):
                    for index, line in enumerate(buffer.feed(data)):
                        if index:
                            await trio.lowlevel.checkpoint()  # a long pipeline lets others in
                        await self._reply(connection, line)
                    if refusal := self._overflow(len(buffer), self._buffered - held):
                        self._on_refused(buffer.skip_line())
                        await send(connection, wire.encode(wire.failed(refusal)), STALLED_SECONDS)
                    self._buffered += len(buffer) - held
                    held = len(buffer)
                for line in buffer.feed(b"\n" if held else b""):  # a last line may lack its newline
                    await self._reply(connection, line)
        finally:
            self._buffered -= held
            self._connections -= 1

    async def _more(self, connection: socket.socket, buffer: wire.LineBuffer) -> bytes:
        with trio.move_on_after(STALLED_SECONDS if len(buffer) else math.inf) as waiting:
            self._idle[waiting] = None
            try:
                return await _receive(connection)
            finally:
                del self._idle[waiting]
        raise trio.TooSlowError

    async def _reply(self, connection: socket.socket, line: bytes) -> None:
        if refusal := self._overflow(len(line), 0):
            self._on_refused(line)
        reply = wire.encode(wire.failed(refusal)) if refusal else await answer(self._handler, line)
        await send(connection, reply, STALLED_SECONDS)

    @staticmethod
    def _overflow(size: int, held_by_others: int) -> Failure | None:
        if size > LONGEST_LINE:
            return Failure(Code.TOO_LARGE, f"a request line may have at most {LONGEST_LINE >> 20} MiB")
        if size > CHUNK and size + held_by_others > MOST_BUFFERED:
            return Failure(Code.BUSY, "too many large requests are under way at once; try again")
        return None
