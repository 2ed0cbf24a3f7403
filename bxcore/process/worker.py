"""Frames a worker process: subclass `Worker`, and end its `__main__` with `run(Subclass)`."""

import os
import signal
import socket
import sys
from typing import Any, ClassVar

import msgspec
import trio

from boxmaker.bxcore import system
from boxmaker.bxcore.errors import ChangedByOthers
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log, log_bug, runbook
from boxmaker.bxcore.process.serving import Channel, answer
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import Envelope, Launch, Ping, RunPhase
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
        """Write what must be on disk before the first request."""

    async def index(self) -> None:
        """Open derived data."""

    async def serve(self) -> None:
        """The sockets are bound: start the background tasks, and return."""

    async def handle(self, request: Any) -> Reply:
        raise NotImplementedError

    def status(self) -> msgspec.Struct:
        """Returns this worker's part of the service's status."""
        return msgspec.Struct()

    def close(self) -> None:
        """The tasks have been cancelled, and the process is about to end."""


def run(kind: type[Worker]) -> None:
    # Ctrl-C reaches the whole group; the supervisor leads the stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    system.die_with_parent()  # the end of the socket pair says the same, but not to a worker that is stuck
    status = 0
    try:
        trio.run(_work, kind, Channel(socket.socket(fileno=int(sys.argv[1]))))
    except BaseException as error:
        status = _report(error)
    os._exit(status)  # without waiting for a thread that was left in a long computation


def _report(error: BaseException) -> int:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ChangedByOthers):
        log(f"{error}, so it is read again{runbook('log-changed')}")
        return os.EX_TEMPFAIL
    log_bug(error)
    return 1


async def _work(kind: type[Worker], channel: Channel) -> None:
    lines = channel.lines()
    first = await anext(lines, None)
    if first is None:
        return
    async with trio.open_nursery() as nursery:
        worker = kind(wire.decode(first, Launch), nursery)
        nursery.start_soon(_stop_on_signal, nursery.cancel_scope)
        async for line in lines:
            nursery.start_soon(_respond, worker, channel, _unwrapped(line))
        nursery.cancel_scope.cancel()
    worker.close()


def _unwrapped(line: bytes) -> Envelope:
    """Opens an envelope by hand, so that a body nested too deeply fails its request, and not the worker."""
    head, _, body = line.partition(b',"body":')
    return Envelope(int(head.removeprefix(b'{"id":')), msgspec.Raw(body.removesuffix(b"}")))


async def _stop_on_signal(scope: trio.CancelScope) -> None:
    with trio.open_signal_receiver(signal.SIGTERM) as signals:
        await anext(signals)
        scope.cancel()


async def _respond(worker: Worker, channel: Channel, envelope: Envelope) -> None:
    async def dispatch(body: msgspec.Raw) -> Reply:
        request = wire.decode(body, RunPhase | Status | Ping | worker.requests)
        match request:
            case Ping():
                return wire.report(None)
            case Status():
                return wire.report(worker.status())
            case RunPhase(name=name):
                await getattr(worker, name)()
                return wire.report(None)
        return await worker.handle(request)

    reply = await answer(dispatch, envelope.body)
    await channel.send(wire.encode(Envelope(envelope.id, msgspec.Raw(reply.rstrip()))))
