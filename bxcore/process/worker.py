"""Frames a worker process: subclass `Worker`, and end its `__main__` with `run(Subclass)`."""

import gc
import os
import signal
import socket
import sys
from typing import Any, ClassVar

import trio

from boxmaker.bxcore import system
from boxmaker.bxcore.errors import ChangedByOthers
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import first_of, log, log_bug, runbook
from boxmaker.bxcore.process.serving import Channel, answer, cancel_on
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import Launch, Ping, RunPhase
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.status import Status


class Worker:
    """A worker overrides the phases that it has work in. A phase that raises `Failure` ends the start."""

    requests: ClassVar[Any]  # the union of requests that the supervisor routes to `handle`

    def __init__(self, launch: Launch, nursery: trio.Nursery) -> None:
        self.home = Home(launch.home)
        self.settings = launch.settings
        self.listeners = {name: socket.socket(fileno=fd) for name, fd in launch.listeners.items()}
        self.nursery = nursery  # for its background tasks, which a stop cancels

    async def check(self) -> None:
        """Read whatever could stop the start. Change nothing."""

    async def recover(self) -> None:
        """Make what is missing, and complete or discard an interrupted write."""

    async def begin(self) -> None:
        """Open derived data, and write what must be on disk before the first request."""

    async def serve(self) -> None:
        """The sockets are bound: start the background tasks, and return."""

    async def handle(self, request: Any) -> Reply:
        raise NotImplementedError

    def status(self) -> object:
        """Returns this worker's fields of `ServiceStatus`."""
        raise NotImplementedError

    def close(self) -> None:
        """The tasks have been cancelled, and the process is about to end."""

    async def dispatch(self, line: bytes) -> Reply:
        match request := wire.decode(line, RunPhase | Status | Ping | self.requests):
            case Ping():
                return wire.report(None)
            case Status():
                return wire.report(self.status())
            case RunPhase():
                return wire.report(await getattr(self, request.name)())
        return await self.handle(request)


def run(kind: type[Worker]) -> None:
    # Ctrl-C reaches the whole group; the supervisor leads the stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    system.die_with_parent()  # the end of the socket pair says the same, but not to a worker that is stuck
    gc.freeze()  # what the imports made is no garbage, and need not be searched again
    status = 0
    try:
        trio.run(_work, kind, Channel(socket.socket(fileno=int(sys.argv[1]))))
    except* ChangedByOthers as changes:
        log(f"{first_of(changes)}, so it is read again{runbook('log-changed')}")
        status = os.EX_TEMPFAIL
    except* BaseException as error:
        log_bug(error)
        status = 1
    os._exit(status)  # without waiting for a thread that was left in a long computation


async def _work(kind: type[Worker], channel: Channel) -> None:
    async def respond(number: int, request: bytes) -> None:
        await channel.send(number, await answer(worker.dispatch, request))

    messages = channel.messages()
    if not (first := await anext(messages, None)):
        return
    with trio.open_signal_receiver(signal.SIGTERM) as signals:
        async with trio.open_nursery() as nursery:
            worker = kind(wire.decode(first[1], Launch), nursery)
            nursery.start_soon(cancel_on, signals, nursery.cancel_scope)
            async for message in messages:
                nursery.start_soon(respond, *message)
            nursery.cancel_scope.cancel()
        worker.close()
