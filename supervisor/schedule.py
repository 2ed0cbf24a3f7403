"""Runs each job when its time comes, or when the owner asks."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

import trio

from boxmaker.bxcore import durable, times
from boxmaker.bxcore.errors import Code, Failure, Misconfigured, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.log import log, runbook
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.jobs import JobReport, JobResult, JobView, PerformJob, RunJob
from boxmaker.supervisor.cron import local_zone, next_run
from boxmaker.supervisor.job_files import HISTORY, Job, Past, read_history, read_jobs

# A timer stands still while the machine sleeps, so the wall clock is asked this often, and the files too.
LOOK_SECONDS = 5
# A clock that goes back further than this was wrong before: waiting for it would skip runs.
LONGEST_SETBACK = timedelta(days=1)

Perform = Callable[[Job, PerformJob], Awaitable[JobReport]]


class Schedule:
    def __init__(
        self, home: Home, perform: Perform, now: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        self._home = home
        self._perform = perform
        self._now = now
        self._history = read_history(home)
        self._saved = wire.encode(self._history)
        self._jobs: dict[str, Job] = {}
        self._errors: dict[str, str] = {}
        self._running: set[str] = set()

    async def keep(self) -> None:
        """Start each job that is due, for ever. However many of its times have passed, it runs once."""
        async with trio.open_nursery() as nursery:
            while True:
                self._look()
                pause: float = LOOK_SECONDS
                for name in self._jobs.keys() - self._running:
                    wait = (self._next_run(name) - self._now()).total_seconds()
                    if wait > 0:
                        pause = min(pause, wait)
                    else:
                        self._running.add(name)
                        nursery.start_soon(self._run_due, name, self._jobs[name])
                await trio.sleep(pause)

    def views(self) -> list[JobView]:
        self._look()
        return [self._view(name) for name in sorted(self._jobs | self._errors)]

    async def run_now(self, asked: RunJob) -> JobReport:
        """Run a job outside its schedule, which stays as it is."""
        name = asked.name
        self._look()
        if name in self._errors:
            raise Misconfigured(self._errors[name])
        if name not in self._jobs:
            raise Failure(Code.NOT_FOUND, f"{self._home.jobs} has no job `{name}`; see `bxctl job list`")
        if name in self._running:
            raise Failure(Code.BUSY, f"the job {name} is already running; see `bxctl job list`")
        self._running.add(name)
        report = await self._run(asked, self._jobs[name])
        self._save()
        return report

    async def _run_due(self, name: str, job: Job) -> None:
        started = self._now()
        await self._run(RunJob(name), job, is_scheduled=True)
        # Only now, so that a run which a stop cut short is still owed.
        if past := self._history.get(name):
            past.covered_until = max(started, self._now())
        self._save()

    async def _run(self, run: RunJob, job: Job, is_scheduled: bool = False) -> JobReport:
        name = run.name
        try:
            report = await self._perform(job, PerformJob(run, job.task, job.options, is_scheduled))
        except Failure as failure:
            if failure.code == Code.STALE and run.shown is not None:  # it has not run
                raise
            report = JobReport(ok=False, summary=failure.text)
        finally:
            self._running.discard(name)
        if not (report.is_idle or run.dry_run):
            if past := self._history.get(name):
                past.last_result = JobResult(times.stamp(self._now()), report.ok, report.summary)
            if report.ok:
                log(f"the job {name} ran: {report.summary}")
            else:
                log(f"the job {name} failed: {report.summary}{runbook('job-failed')}")
        return report

    def _look(self) -> None:
        """Take in the job files as they are now."""
        try:
            self._jobs, errors = read_jobs(self._home)
        except OSError as error:
            self._jobs, errors = {}, {"*": f"cannot read {explain(error)}"}
        else:
            self._update_history({*self._jobs, *errors})
        for name, cause in errors.items() - self._errors.items():
            log(f"the job {name} will not run: {cause}{runbook('job-file')}")
        self._errors = errors

    def _update_history(self, names: set[str]) -> None:
        now = self._now()
        self._history = {name: past for name, past in self._history.items() if name in names}
        for name, job in self._jobs.items():
            past = self._history.setdefault(name, Past(job.schedule, now))
            if past.schedule != job.schedule or past.covered_until > now + LONGEST_SETBACK:
                past.schedule, past.covered_until = job.schedule, now
        self._save()

    def _save(self) -> None:
        """Writes the history if it has changed. A folder that the owner deleted stays deleted."""
        content = wire.encode(self._history)
        if content != self._saved and self._home.jobs.is_dir():
            self._saved = content
            try:
                durable.replace(self._home.jobs / HISTORY, content)
            except OSError as error:
                log(f"cannot write {explain(error)}{runbook('storage-error')}")

    def _next_run(self, name: str) -> datetime:
        return next_run(self._jobs[name].schedule, self._history[name].covered_until, local_zone())

    def _view(self, name: str) -> JobView:
        view = JobView(name=name, running=name in self._running, error=self._errors.get(name))
        if past := self._history.get(name):
            view.last_result = past.last_result
        if job := self._jobs.get(name):
            view.schedule, view.worker, view.task = job.schedule, job.worker, job.task
            view.next_run = times.stamp(self._next_run(name))
        return view
