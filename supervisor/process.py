"""Runs a worker's process once, and makes calls to it."""

import itertools
import math
import socket
import subprocess

import msgspec
import trio

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.process.offline import python_command
from boxmaker.bxcore.process.serving import Channel
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import Launch
from boxmaker.bxcore.protocol.messages import Reply, Request

STOP_SECONDS = 10
REAP_POLL_SECONDS = 0.005


class WorkerProcess:
    def __init__(self, name: str, launch: Launch, home_lock: int) -> None:
        self.name = name
        self.ended = trio.Event()
        self._end, theirs = socket.socketpair()
        self._channel = Channel(self._end)
        # A queue, so that a caller can give up on a worker that has stopped reading.
        self._outbox, self._unsent = trio.open_memory_channel[tuple[int, bytes]](math.inf)
        self._outbox.send_nowait((0, wire.encode(launch)))
        self._numbers = itertools.count(1)
        self._calls: dict[int, trio.MemorySendChannel[msgspec.Raw]] = {}
        with theirs:
            # Not trio's `open_process`: it forks in a passing thread, and the worker is set to die
            # with the thread that made it.
            self._process = subprocess.Popen(
                [*python_command(f"boxmaker.workers.{name}"), str(theirs.fileno())],
                stdin=subprocess.PIPE,  # for `system.die_with_parent`
                pass_fds=(theirs.fileno(), home_lock, *launch.listeners.values()),
            )
        self.pid = self._process.pid

    async def attend(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Hand out replies until the process ends. If cancelled, stop it."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._send_requests)
            task_status.started()
            try:
                async for call, reply in self._channel.messages():
                    if caller := self._calls.get(call):
                        caller.send_nowait(msgspec.Raw(reply))
            finally:
                with trio.CancelScope(shield=True):
                    await self.stop()
                self._process.communicate(b"\n")  # its id may now go to another process
                nursery.cancel_scope.cancel()
        self._end.close()
        self.ended.set()
        for caller in self._calls.values():
            caller.close()

    async def _send_requests(self) -> None:
        async for message in self._unsent:
            await self._channel.send(*message)

    async def forward(self, request: bytes) -> msgspec.Raw:
        """Returns the worker's reply to a request, both still encoded."""
        call = next(self._numbers)
        self._calls[call], reply = trio.open_memory_channel[msgspec.Raw](1)
        try:
            if self.ended.is_set():
                raise trio.EndOfChannel
            self._outbox.send_nowait((call, request))
            return await reply.receive()
        except trio.EndOfChannel:
            raise Failure(
                Code.UNAVAILABLE,
                f"the {self.name} worker ended ({self.cause()}) before it answered; "
                "look whether the change was made before you try again",
            ) from None
        finally:
            del self._calls[call]

    async def call(self, request: Request) -> Reply:
        return wire.checked(wire.decode(await self.forward(wire.encode(request)), Reply))

    def cause(self) -> str:
        status = self._process.returncode
        return f"signal {-status}" if status and status < 0 else f"status {status}"

    def kill(self) -> None:
        self._process.kill()

    async def stop(self) -> None:
        """Ask, wait a bounded time, kill; and always reap."""
        self._process.terminate()
        deadline = trio.current_time() + STOP_SECONDS
        while self._process.poll() is None:
            if trio.current_time() > deadline:
                self.kill()
            await trio.sleep(REAP_POLL_SECONDS)
