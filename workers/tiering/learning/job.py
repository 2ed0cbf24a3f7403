"""Runs the task `learn` once: it asks about each session that is due, within the day's cap."""

import time
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.jobs import JobReport, JobStep, LearnOptions, PerformJob
from boxmaker.bxcore.protocol.learning import Learn, Lesson, ListUnlearnt, Material, ShowMaterial
from boxmaker.bxcore.text import count
from boxmaker.workers.tiering import model
from boxmaker.workers.tiering.learning.prompt import Prompt, compose
from boxmaker.workers.tiering.learning.spending import Spending
from boxmaker.workers.tiering.memory_client import MemoryClient
from boxmaker.workers.tiering.model.question import Unreachable, Unusable

MOST_ATTEMPTS = 3  # at the same turns
RUN_SECONDS = 120  # no call is begun later, so that a run ends within its time limit
CHARACTERS_PER_TOKEN = 4


class Paused(Exception):
    """The run ends here, and a later one goes on."""


class LearnJob:
    def __init__(self, request: PerformJob, home: Home, memory: MemoryClient, spending: Spending) -> None:
        self._request, self._is_scheduled = request.run, request.is_scheduled
        self._options = msgspec.convert(request.options, LearnOptions)
        self._name, self._is_catching_up = request.run.name, request.run.catch_up
        self._home, self._memory, self._spending = home, memory, spending
        self._deadline = time.monotonic() + RUN_SECONDS
        self._steps: list[JobStep] = []

    def run(self) -> JobReport:
        due = self._memory.fetch(self._due())
        if self._request.dry_run:
            return self._estimate(due)
        if self._is_scheduled and self._spending.is_resting(time.time()):
            return JobReport(summary="resting after failures", is_idle=True)
        done, remarks, faults = 0, [], []
        try:
            for session in due:
                try:
                    done += self._learn_from(session)
                except Unusable as failure:
                    faults.append(f"the session {session} failed: {failure.text}")
            if given_up := len(due) - done - len(faults):
                remarks.append(f"{count(given_up, 'session')} given up until `bxctl learn catch-up`")
        except Paused as pause:
            remarks.append(f"{pause}, with {count(len(due) - done, 'session')} to go")
        except Unreachable as failure:
            faults.append(f"the model could not be asked: {failure.text}")
        said = f"learnt from {count(done, 'session')}"
        summary = "; ".join([said, *remarks, *faults[-1:]]) if due else "nothing to learn from"
        is_idle = not (done or faults or (remarks and not self._is_scheduled))
        left = len(due) - done
        return JobReport(ok=not faults, summary=summary, steps=self._steps, is_idle=is_idle, left=left)

    def _due(self) -> ListUnlearnt:
        now, options = datetime.now(UTC), self._options
        since = "" if self._is_catching_up else times.stamp(now - timedelta(days=options.recent_days))
        quiet_since = times.stamp(now - timedelta(minutes=options.quiet_minutes))
        return ListUnlearnt(since, quiet_since if self._is_scheduled else None)

    def _estimate(self, due: list[str]) -> JobReport:
        sizes = []
        for material in (self._memory.fetch(ShowMaterial(session)) for session in due):
            while material.exchanges:
                prompt = compose(material, self._options.model.max_characters)
                sizes.append(prompt.size)
                material.exchanges = [turn for turn in material.exchanges if turn.seq > prompt.through]
        cost = f"{count(len(sizes), 'call')} and about {sum(sizes):,} characters"
        tokens = f"{sum(sizes) // CHARACTERS_PER_TOKEN:,} tokens"
        summary = f"learning from {count(len(due), 'session')} would take {cost}, or {tokens}"
        return JobReport(summary=summary, left=len(due))

    def _learn_from(self, session: str) -> bool:
        """Learns all that is left of a session, and says whether it came that far."""
        while (material := self._memory.fetch(ShowMaterial(session))).exchanges:
            attempts = self._spending.books.attempts.get(material.exchanges[0].seq, 0)
            if attempts >= MOST_ATTEMPTS and not self._is_catching_up:
                return False
            # What failed may have been too long, whatever the model said.
            prompt = compose(material, self._options.model.max_characters * 2 // (2 + min(attempts, 2)))
            lesson = self._ask(material, prompt)
            lesson.operations = [replace(each, id=prompt.ids.get(each.id, "")) for each in lesson.operations]
            storing = Learn(self._name, session, prompt.through, material.as_of, lesson)
            try:
                self._steps += self._memory.fetch(storing)
            except Failure as failure:
                raise Paused(failure.text) if failure.code == Code.STALE else failure from None
            del self._spending.books.attempts[material.exchanges[0].seq]
            self._spend(len(msgspec.json.encode(lesson)))
        return True

    def _ask(self, material: Material, prompt: Prompt) -> Lesson:
        size, today = prompt.size, self._spending.today
        room = self._options.daily_characters - today.characters + today.caught_up
        if size > room and not self._is_catching_up:
            raise Paused("the day's cap is reached")
        if time.monotonic() > self._deadline:
            raise Paused("this run's time is up")
        if not self._home.jobs.joinpath(f"{self._name}.toml").exists():
            raise Paused("learning was turned off")
        attempts, first = self._spending.books.attempts, material.exchanges[0].seq
        attempts[first] = attempts.get(first, 0) + 1
        self._spend(size, calls=1)
        try:
            return model.ask(self._options.model, self._home.jobs, prompt.instructions, prompt.text, Lesson)
        except Failure as failure:
            if not isinstance(failure, Unusable):  # it cost nothing, and was no fault of this session
                attempts[first] -= 1
                self._spend(-size, calls=-1)
            self._spending.count(failures=1)
            raise

    def _spend(self, characters: int, calls: int = 0) -> None:
        self._spending.count(calls, characters, caught_up=characters * self._is_catching_up)
