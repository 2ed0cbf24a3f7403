"""Serves `admin.sock`: each of the owner's requests goes to the worker that owns it, or is answered here."""

import os
from contextlib import suppress
from typing import Any

import msgspec
import trio
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.jobs import ListJobs, RunJob
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.owner import Forget, Why
from boxmaker.bxcore.protocol.status import Status
from boxmaker.supervisor import mirror
from boxmaker.supervisor.child import Child
from boxmaker.supervisor.schedule import Schedule

STATUS_SECONDS = 3  # `status` must answer even when a worker does not

Handled = Status | ListJobs | RunJob | Forget | Why  # here, wholly or in part
HANDLED_OPS = wire.ops(Handled)


class Routed(msgspec.Struct):
    op: str


class Admin:
    def __init__(self, home: Home, children: list[Child], schedule: Schedule) -> None:
        self._home = home
        self._children = children
        self._schedule = schedule
        self._routes = {op: child for child in children for op in child.declaration.owns}

    async def route(self, line: bytes) -> Reply | msgspec.Raw:
        op = wire.decode(line, Routed).op
        if op in HANDLED_OPS:
            return await self._answer(op, wire.decode(line, Handled))
        if op not in self._routes:
            raise Failure(Code.BAD_REQUEST, f"bad request: admin.sock has no op `{op[:40]}`")
        process = await self._routes[op].wait_running()
        return await process.forward(line)

    async def _answer(self, op: str, request: Handled) -> Reply:
        match request:
            case Status():
                return wire.report(await self._status())
            case ListJobs():
                return wire.report(self._schedule.views())
            case RunJob():
                return wire.report(await self._schedule.run_now(request))
        process, sync_worker = await self._routes[op].wait_running(), self._routes["sync"]
        reply = await process.call(request)
        if isinstance(request, Why):
            return wire.report(await mirror.add_to_why(wire.result_of(request, reply), sync_worker))
        plan = wire.result_of(request, reply)
        return replace(reply, data=await mirror.add_to_forget(plan, request, sync_worker, self._home))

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
