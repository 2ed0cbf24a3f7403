"""Leads the service from its start to its stop."""

import os
import shlex
import signal
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

import trio

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.lock import check_lock
from boxmaker.bxcore.process.log import log
from boxmaker.bxcore.process.serving import LineServer
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import PHASES, Launch
from boxmaker.bxcore.protocol.jobs import JobReport, PerformJob
from boxmaker.bxcore.settings import Settings
from boxmaker.supervisor.admin import Admin
from boxmaker.supervisor.child import Child
from boxmaker.supervisor.job_files import Job, install_starters
from boxmaker.supervisor.process import WorkerProcess
from boxmaker.supervisor.schedule import Schedule
from boxmaker.supervisor.sockets import Listeners
from boxmaker.supervisor.systemd import Systemd
from boxmaker.supervisor.workers import WORKERS, Declaration

HOME_LOOK_SECONDS = 1


class Service:
    def __init__(
        self, home: Home, settings: Settings, config: Path | None, home_lock: int, systemd: Systemd
    ) -> None:
        self._home = home
        self._settings = settings
        self._config = config.absolute() if config else None
        self._home_lock = home_lock
        self._systemd = systemd
        self._listeners = Listeners(home, settings.sockets)
        self._children = {
            worker.name: Child(worker, partial(self._spawn, worker), self._tell_status) for worker in WORKERS
        }
        self._wanted = [child for child in self._children.values() if child.declaration.wanted(settings)]
        self._stopping = trio.Event()
        self._failure: Failure | None = None

    async def run(self) -> Failure | None:
        """Serve until told to stop. Returns what ended the service, if it was not a signal."""
        with trio.open_signal_receiver(*_stop_signals()) as signals:
            try:
                # They end from the inside out, so a write in hand is finished and its answer passed on.
                async with trio.open_nursery() as listening:
                    listening.start_soon(self._stop_on, signals)
                    async with trio.open_nursery() as processes:
                        async with trio.open_nursery() as tasks:
                            tasks.start_soon(self._start, listening, processes, tasks)
                            await self._stopping.wait()
                            tasks.cancel_scope.cancel()
                        for child in reversed(self._wanted):
                            await child.stop()
                    listening.cancel_scope.cancel()
            finally:
                self._listeners.close()
        return self._failure

    def _stop(self, failure: Failure | None = None) -> None:
        if not self._stopping.is_set():
            self._failure = failure
            self._stopping.set()
            self._systemd.notify(STOPPING=1, STATUS="stopping")

    async def _stop_on(self, signals: AsyncIterator[int]) -> None:
        async for _ in signals:
            self._stop()

    def _spawn(self, worker: Declaration) -> WorkerProcess:
        check_lock(self._home, self._home_lock)
        listeners = {name: self._listeners.sockets[name].fileno() for name in worker.listens}
        return WorkerProcess(
            worker.name, Launch(str(self._home.root), self._settings, listeners), self._home_lock
        )

    async def _start(self, listening: trio.Nursery, processes: trio.Nursery, tasks: trio.Nursery) -> None:
        try:
            await self._bring_up(processes)
        except Failure as failure:
            return self._stop(failure)
        except OSError as error:
            return self._stop(Failure(Code.STORAGE, f"cannot start: {explain(error)}"))
        schedule = Schedule(self._home, self._perform)
        admin = Admin(self._home, list(self._children.values()), schedule)
        listening.start_soon(LineServer(self._listeners.sockets["admin"], admin.route).run)
        for child in self._wanted:
            tasks.start_soon(self._keep_alive, child, processes)
            if child.declaration.essential:
                tasks.start_soon(self._systemd.feed_watchdog, child.answers)
        tasks.start_soon(schedule.keep)
        tasks.start_soon(self._watch_home)
        self._greet()
        return None

    async def _bring_up(self, processes: trio.Nursery) -> None:
        checking, *preparing, serving = PHASES
        for child in self._wanted:
            await child.launch(processes)
        await self._run_phases(checking)
        if not self._home.version.exists():  # a new home: the next phase writes that file
            install_starters(self._home)
        await self._run_phases(*preparing)
        self._listeners.bind()
        await self._run_phases(serving)
        self._record_config()

    def _record_config(self) -> None:
        """Records the settings' path, so that an adapter's start does not drop them, and review with them."""
        if not self._config:
            durable.remove(self._home.config_path)
        elif self._config != self._home.last_config():
            durable.replace(self._home.config_path, os.fsencode(self._config))

    async def _run_phases(self, *phases: str) -> None:
        for phase in phases:
            for child in self._wanted:
                await child.run_phase(phase)

    def _greet(self) -> None:
        option = "" if self._home.root == Home().root else f" --home {shlex.quote(str(self._home.root))}"
        log(f"ready; the home is {self._home.root}")
        log(f"try `bxctl{option} status`, or wire up an agent with `bxctl{option} connect --help`")
        self._systemd.notify(READY=1)

    def _tell_status(self) -> None:
        self._systemd.notify(STATUS=", ".join(f"{child.name} {child.state}" for child in self._wanted))

    async def _watch_home(self) -> None:
        try:
            while True:
                await trio.sleep(HOME_LOOK_SECONDS)
                check_lock(self._home, self._home_lock)
        except Failure as failure:
            self._stop(failure)

    async def _keep_alive(self, child: Child, processes: trio.Nursery) -> None:
        cause = await child.keep_alive(processes)
        if child.declaration.essential:
            self._stop(Failure(Code.FAILED, cause))
        else:
            log(cause)

    async def _perform(self, job: Job, request: PerformJob) -> JobReport:
        reply = await self._children[job.worker].call_within(job.timeout_seconds, request)
        return wire.data_of(reply, JobReport)


def _stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])]
