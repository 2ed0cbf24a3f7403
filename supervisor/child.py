"""Follows a declared worker over all of its runs: its state, its heartbeat and its restarts."""

from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import TypeVar

import trio

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import PHASES, Ping, RunPhase
from boxmaker.bxcore.protocol.messages import Call
from boxmaker.bxcore.protocol.status import WorkerState, WorkerStatus
from boxmaker.supervisor.process import WorkerProcess
from boxmaker.supervisor.workers import Declaration

T = TypeVar("T")

HEARTBEAT_SECONDS = 2
HUNG_SECONDS = 10
PHASE_SECONDS = 300  # room for the replay of a very long log
MOST_RESTARTS = 10  # within the window
WINDOW_SECONDS = 30
FIRST_DELAY_SECONDS = 0.02
LONGEST_DELAY_SECONDS = 1.0


class Child:
    def __init__(
        self, declaration: Declaration, spawn: Callable[[], WorkerProcess], on_change: Callable[[], None]
    ) -> None:
        self.declaration = declaration
        self.name = declaration.name
        self.state: WorkerState = "off"
        self.restarts = 0
        # The budget's clock. By the real one, a worker that is slow to hang or to fail would never run out.
        self._healthy_seconds = 0.0
        self._spawn = spawn
        self._on_change = on_change
        self._process: WorkerProcess | None = None
        self._changed = trio.Event()
        self._failure = ""

    def status(self) -> WorkerStatus:
        pid = self._process.pid if self._process and not self._process.ended.is_set() else None
        return WorkerStatus(self.name, self.state, pid, self.restarts)

    async def launch(self, nursery: trio.Nursery) -> None:
        self._process = self._spawn()
        self._enter("restarting" if self.restarts else "starting")
        await nursery.start(self._process.attend)

    async def run_phase(self, phase: str) -> None:
        assert self._process
        with trio.move_on_after(PHASE_SECONDS):
            await self._process.call(RunPhase(phase))
            if phase == PHASES[-1]:
                self._enter("running")
            return
        raise Failure(Code.UNAVAILABLE, f"the {self.name} worker hung while it started")

    async def wait_running(self) -> WorkerProcess:
        """Returns the live process, once a restart is over."""
        while self.state != "running" or not self._process or self._process.ended.is_set():
            if self.state == "off":
                raise Failure(Code.OFF, self.declaration.when_off)
            if self.state == "failed":
                raise Failure(Code.UNAVAILABLE, self._failure)
            await self._changed.wait()
        return self._process

    async def fetch(self, request: Call[T], seconds: float = inf) -> T:
        """Returns the worker's result. Past the limit it is killed, so that the work is surely over."""
        process = await self.wait_running()
        with trio.move_on_after(seconds):
            return wire.result_of(request, await process.call(request))
        process.kill()
        await process.ended.wait()
        raise Failure(Code.TIMEOUT, f"it was stopped at its time limit of {seconds:g} seconds")

    async def answers(self) -> bool:
        """Tells whether the worker is running, and answers before it would count as hung."""
        if self.state == "running" and self._process:
            with trio.move_on_after(HUNG_SECONDS), suppress(Failure):
                await self._process.call(Ping())
                return True
        return False

    async def keep_alive(self, nursery: trio.Nursery) -> str:
        """Restart the worker whenever it dies or hangs. Returns why, once its budget is spent."""
        restarts: list[float] = []  # when each was
        cause = await self._watch()
        while (recent := sum(at > self._healthy_seconds - WINDOW_SECONDS for at in restarts)) < MOST_RESTARTS:
            restarts.append(self._healthy_seconds)
            log(f"{cause}; restarting it")
            self._enter("restarting")
            await trio.sleep(min(FIRST_DELAY_SECONDS * 2**recent, LONGEST_DELAY_SECONDS))
            self.restarts += 1
            cause = await self._restart(nursery) or await self._watch()
        self._failure = f"{cause}; it has failed too often and stays down{runbook('worker-failed')}"
        self._enter("failed")
        return self._failure

    async def stop(self) -> None:
        if self._process:
            await self._process.stop()

    async def _restart(self, nursery: trio.Nursery) -> str | None:
        try:
            await self.launch(nursery)
            for phase in PHASES:
                await self.run_phase(phase)
        except (Failure, OSError) as error:
            await self.stop()
            return f"the {self.name} worker could not start: {error}"
        return None

    async def _watch(self) -> str:
        assert self._process
        process = self._process
        while not process.ended.is_set():
            with trio.move_on_after(HEARTBEAT_SECONDS):
                await process.ended.wait()
            if await self.answers():
                self._healthy_seconds += HEARTBEAT_SECONDS
            elif not process.ended.is_set():
                process.kill()
                await process.ended.wait()
                return f"the {self.name} worker did not answer for {HUNG_SECONDS} seconds"
        return f"the {self.name} worker ended with {process.cause()}"

    def _enter(self, state: WorkerState) -> None:
        self.state = state
        self._on_change()
        self._changed.set()
        self._changed = trio.Event()
