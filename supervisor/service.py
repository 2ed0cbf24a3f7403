"""The service from its start to its stop, and the routing of the owner's requests."""

import signal
from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec
import trio

from boxmaker.bxcore import wire
from boxmaker.bxcore.control import PHASES, Launch, Status
from boxmaker.bxcore.errors import Failure, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.log import log
from boxmaker.bxcore.messages import Reply
from boxmaker.bxcore.serving import LineServer
from boxmaker.bxcore.settings import Settings
from boxmaker.supervisor.child import Child
from boxmaker.supervisor.process import WorkerProcess
from boxmaker.supervisor.sockets import Listeners
from boxmaker.supervisor.workers import WORKERS, Declaration

STATUS_SECONDS = 3  # `status` must answer even when a worker does not


class Routed(msgspec.Struct):
    op: str


class Service:
    def __init__(self, home: Home, settings: Settings, home_lock: int) -> None:
        self._home = home
        self._settings = settings
        self._home_lock = home_lock
        self._listeners = Listeners(home, settings.sockets)
        self._children = [Child(worker, partial(self._spawn, worker)) for worker in WORKERS]
        self._wanted = [child for child in self._children if child.declaration.wanted(settings)]
        self._routes = {op: child for child in self._children for op in child.declaration.owns}
        self._stopping = trio.Event()
        self._failure: Failure | None = None

    async def run(self) -> Failure | None:
        """Serve until told to stop. Returns what ended the service, if it was not a signal."""
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            try:
                async with trio.open_nursery() as processes:
                    async with trio.open_nursery() as tasks:
                        tasks.start_soon(self._stop_on, signals)
                        tasks.start_soon(self._start, processes, tasks)
                        await self._stopping.wait()
                        tasks.cancel_scope.cancel()
                    for child in reversed(self._wanted):
                        await child.stop()
            finally:
                self._listeners.close()
        return self._failure

    def _stop(self, failure: Failure | None = None) -> None:
        if not self._stopping.is_set():
            self._failure = failure
            self._stopping.set()

    async def _stop_on(self, signals: Any) -> None:
        await anext(signals)
        self._stop()

    def _spawn(self, worker: Declaration) -> WorkerProcess:
        listeners = {name: self._listeners.sockets[name].fileno() for name in worker.listens}
        return WorkerProcess(
            worker.name, Launch(str(self._home.root), self._settings, listeners), self._home_lock
        )

    async def _start(self, processes: trio.Nursery, tasks: trio.Nursery) -> None:
        *preparing, serving = PHASES
        try:
            for child in self._wanted:
                await child.launch(processes)
            await self._run_phases(preparing)
            self._listeners.bind()
            await self._run_phases([serving])
        except Failure as failure:
            return self._stop(failure)
        except OSError as error:
            return self._stop(Failure("storage", f"cannot start: {explain(error)}"))
        for child in self._wanted:
            tasks.start_soon(self._keep_alive, child, processes)
        tasks.start_soon(LineServer(self._listeners.sockets["admin"], self._route).run)
        self._greet()
        return None

    async def _run_phases(self, phases: Iterable[str]) -> None:
        for phase in phases:
            for child in self._wanted:
                await child.run_phase(phase)

    def _greet(self) -> None:
        option = "" if self._home.root == Home().root else f" --home {self._home.root}"
        log(f"ready; the home is {self._home.root}")
        log(f"try `bxctl{option} status`, or wire up an agent with `bxctl{option} connect --help`")

    async def _keep_alive(self, child: Child, processes: trio.Nursery) -> None:
        cause = await child.keep_alive(processes)
        if child.declaration.essential:
            self._stop(Failure("failed", cause))
        else:
            log(cause)

    async def _route(self, line: bytes) -> Reply | msgspec.Raw:
        op = wire.decode(line, Routed).op
        if op in wire.ops(Status):
            return wire.report(await self._status())
        if op not in self._routes:
            raise Failure("bad-request", f"bad request: admin.sock has no op `{op[:40]}`")
        process = await self._routes[op].wait_running()
        return await process.forward(line)

    async def _status(self) -> dict[str, Any]:
        parts: dict[str, Any] = {}

        async def ask(child: Child) -> None:
            with trio.move_on_after(STATUS_SECONDS):
                try:
                    parts.update((await (await child.wait_running()).call(Status())).data)
                except Failure:
                    pass  # off, failed or just ended: its row says so

        async with trio.open_nursery() as nursery:
            for child in self._wanted:
                if child.state == "running" or child.declaration.essential:
                    nursery.start_soon(ask, child)
        return {
            "workers": [child.status() for child in self._children],
            "home": str(self._home.root),
            **parts,
        }
