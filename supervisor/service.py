"""Leads the service from its start to its stop."""

import os
import shlex
import signal
from contextlib import closing
from functools import partial
from pathlib import Path

import trio

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.lock import check_lock, lock_home
from boxmaker.bxcore.process.log import first_of, log
from boxmaker.bxcore.process.serving import LineServer, cancel_on
from boxmaker.bxcore.protocol.control import PHASES, Launch
from boxmaker.bxcore.protocol.jobs import JobReport, PerformJob
from boxmaker.bxcore.settings import load_settings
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
    def __init__(self, home: Home, config: Path | None, systemd: Systemd) -> None:
        self._home = home
        self._settings = settings = load_settings(home, config)
        self._config = config.absolute() if config else None
        self._home_lock = lock_home(home)
        self._systemd = systemd
        self._listeners = Listeners(home, settings.sockets)
        self._children = {
            worker.name: Child(worker, partial(self._spawn, worker), self._tell_status) for worker in WORKERS
        }
        self._wanted = [child for child in self._children.values() if child.declaration.wanted(settings)]

    async def run(self) -> None:
        """Serves until a signal comes. Anything else that ends the service is raised, once it has stopped."""
        failure = None
        with trio.open_signal_receiver(*_stop_signals()) as signals, closing(self._listeners):
            # They end from the inside out, so a write in hand is finished and its answer passed on.
            async with trio.open_nursery() as listening:
                async with trio.open_nursery() as processes:
                    try:
                        async with trio.open_nursery() as tasks:
                            listening.start_soon(cancel_on, signals, tasks.cancel_scope)
                            await self._bring_up(processes)
                            await self._serve(listening, processes, tasks)
                    except* (Failure, OSError) as errors:
                        failure = first_of(errors)
                    self._systemd.notify(STOPPING=1, STATUS="stopping")
                    for child in reversed(self._wanted):
                        await child.stop()
                listening.cancel_scope.cancel()
        if failure:
            raise failure

    def _spawn(self, worker: Declaration) -> WorkerProcess:
        check_lock(self._home, self._home_lock)
        listeners = {name: self._listeners.sockets[name].fileno() for name in worker.listens}
        launch = Launch(str(self._home.root), self._settings, listeners)
        return WorkerProcess(worker.name, launch, self._home_lock)

    async def _serve(self, listening: trio.Nursery, processes: trio.Nursery, tasks: trio.Nursery) -> None:
        schedule = Schedule(self._home, self._perform)
        admin = Admin(self._home, list(self._children.values()), schedule)
        listening.start_soon(LineServer(self._listeners.sockets["admin"], admin.route).run)
        for child in self._wanted:
            tasks.start_soon(self._keep_alive, child, processes)
            if child.declaration.essential:
                tasks.start_soon(self._systemd.feed_watchdog, child.answers)
        tasks.start_soon(schedule.keep)
        option = "" if self._home.root == Home().root else f" --home {shlex.quote(str(self._home.root))}"
        log(f"ready; the home is {self._home.root}")
        log(f"try `bxctl{option} status`, or wire up an agent with `bxctl{option} connect --help`")
        self._systemd.notify(READY=1)
        while True:
            await trio.sleep(HOME_LOOK_SECONDS)
            check_lock(self._home, self._home_lock)

    async def _bring_up(self, processes: trio.Nursery) -> None:
        for child in self._wanted:
            await child.launch(processes)
        for phase in PHASES:
            if phase == "recover" and not self._home.version.exists():  # a new home: it writes that file
                install_starters(self._home)
            if phase == "serve":
                self._listeners.bind()
            for child in self._wanted:
                await child.run_phase(phase)
        # The settings' path is kept, so that an adapter's start does not drop them, and review with them.
        if not self._config:
            durable.remove(self._home.config_path)
        elif self._config != self._home.last_config():
            durable.replace(self._home.config_path, os.fsencode(self._config))

    def _tell_status(self) -> None:
        self._systemd.notify(STATUS=", ".join(f"{child.name} {child.state}" for child in self._wanted))

    async def _keep_alive(self, child: Child, processes: trio.Nursery) -> None:
        cause = await child.keep_alive(processes)
        if child.declaration.essential:
            raise Failure(Code.FAILED, cause)
        log(cause)

    async def _perform(self, job: Job, request: PerformJob) -> JobReport:
        return await self._children[job.worker].fetch(request, job.timeout_seconds)


def _stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])]
