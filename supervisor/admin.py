"""Serves `admin.sock`: each of the owner's requests goes to the worker that owns it, or is answered here."""

import os
from contextlib import suppress
from typing import Any

import msgspec
import trio

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.jobs import ListJobs, RunJob, ScheduleRequest
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.status import Status
from boxmaker.supervisor.child import Child
from boxmaker.supervisor.mirror import Mirror, Mirrored
from boxmaker.supervisor.schedule import Schedule

STATUS_SECONDS = 3  # `status` must answer even when a worker does not

OwnRequest = Status | ScheduleRequest
OWN_OPS, MIRRORED_OPS = wire.ops(OwnRequest), wire.ops(Mirrored)


class Routed(msgspec.Struct):
    op: str


class Admin:
    def __init__(self, home: Home, children: list[Child], schedule: Schedule) -> None:
        self._home = home
        self._children = children
        self._schedule = schedule
        self._routes = {op: child for child in children for op in child.declaration.owns}
        self._mirror = Mirror(home, self._routes["sync-items"])

    async def route(self, line: bytes) -> Reply | msgspec.Raw:
        op = wire.decode(line, Routed).op
        if op in OWN_OPS:
            return wire.report(await self._answer(wire.decode(line, OwnRequest)))
        if op not in self._routes:
            raise Failure(Code.BAD_REQUEST, f"bad request: admin.sock has no op `{op[:40]}`")
        process = await self._routes[op].wait_running()
        if op in MIRRORED_OPS:
            request = wire.decode(line, Mirrored)
            return await self._mirror.add_to(request, await process.call(request))
        return await process.forward(line)

    async def _answer(self, request: OwnRequest) -> object:
        match request:
            case Status():
                return await self._status()
            case ListJobs():
                return self._schedule.views()
            case RunJob():
                return await self._schedule.run_now(request)

    async def _status(self) -> dict[str, Any]:
        parts: dict[str, Any] = {}

        async def ask(child: Child) -> None:
            with trio.move_on_after(STATUS_SECONDS), suppress(Failure):  # its row says what is wrong
                process = await child.wait_running()
                parts.update((await process.call(Status())).data)

        async with trio.open_nursery() as nursery:
            for child in self._children:
                if child.state == "running" or child.declaration.essential:
                    nursery.start_soon(ask, child)
        return {
            "workers": [child.status() for child in self._children],
            "pid": os.getpid(),
            "home": str(self._home.root),
            "jobs": self._schedule.views(),
            **parts,
        }
