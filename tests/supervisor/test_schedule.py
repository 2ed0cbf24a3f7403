"""The schedule on real files, with a mock clock and a worker that only takes notes."""

import shutil
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest
import trio

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.control import Checkup
from boxmaker.bxcore.protocol.jobs import JobReport, RunJob, TierOptions
from boxmaker.bxcore.settings import Settings
from boxmaker.supervisor.doctor import check_up
from boxmaker.supervisor.job_files import install_starters, read_job
from boxmaker.supervisor.schedule import Schedule
from tests.service import snapshot

MINUTE = 60


class Machine:
    def __init__(self, folder):
        self.home = Home(folder)
        self.home.jobs.mkdir()
        self.boot_time = datetime(2026, 10, 1, 11, 59, tzinfo=UTC)
        self.runs, self.seconds_a_run, self.failure = [], 1, None

    def now(self):
        return self.boot_time + timedelta(seconds=trio.current_time())

    def set_clock(self, **change):
        self.boot_time += timedelta(**change)

    def write(self, name, schedule="0 12 * * *", more=""):
        (self.home.jobs / f"{name}.toml").write_text(f'schedule = "{schedule}"\nworker = "tiering"\n{more}')

    async def perform(self, job, request):
        self.runs.append(f"{request.run.name} {self.now():%d %H:%M}")
        await trio.sleep(self.seconds_a_run)
        if self.failure:
            raise Failure("unavailable", self.failure)
        return JobReport(summary="done")

    @asynccontextmanager
    async def on(self):
        async with trio.open_nursery() as nursery:
            schedule = Schedule(self.home, self.perform, self.now)
            nursery.start_soon(schedule.keep)
            await trio.sleep(1)
            yield schedule
            nursery.cancel_scope.cancel()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    machine = Machine(tmp_path)
    machine.write("noon")
    return machine


async def test_a_job_runs_at_its_time_and_its_result_survives_a_restart(machine, autojump_clock):
    async with machine.on() as schedule:
        assert schedule.views()[0].next_run == "2026-10-01T12:00:00.000Z"
        await trio.sleep(3 * MINUTE)
    async with machine.on() as schedule:
        [view] = schedule.views()
    assert machine.runs == ["noon 01 12:00"]
    assert (view.last_result.ok, view.last_result.summary) == (True, "done")
    assert view.next_run == "2026-10-02T12:00:00.000Z"


async def test_runs_missed_while_off_happen_once(machine, autojump_clock):
    async with machine.on():
        pass
    machine.set_clock(days=9, hours=3)
    async with machine.on():
        await trio.sleep(3 * MINUTE)
    assert machine.runs == ["noon 10 14:59"]


async def test_runs_missed_while_asleep_happen_once(machine, autojump_clock):
    async with machine.on():
        machine.set_clock(days=3, hours=3)
        await trio.sleep(3 * MINUTE)
    assert machine.runs == ["noon 04 14:59"]


async def test_a_clock_set_back_doubles_no_run(machine, autojump_clock):
    async with machine.on():
        await trio.sleep(2 * MINUTE)
        machine.set_clock(minutes=-3)
        await trio.sleep(5 * MINUTE)
    assert machine.runs == ["noon 01 12:00"]


async def test_a_clock_that_was_years_ahead_does_not_hold_runs_back(machine, autojump_clock):
    machine.set_clock(days=3000)
    async with machine.on():
        machine.set_clock(days=-3000)
        await trio.sleep(2 * MINUTE)
    assert machine.runs == ["noon 01 12:00"]


async def test_a_run_that_a_stop_cut_short_is_still_owed(machine, autojump_clock):
    machine.seconds_a_run = 2 * MINUTE
    for _ in range(2):
        async with machine.on():
            await trio.sleep(1.5 * MINUTE)
    assert machine.runs == ["noon 01 12:00", "noon 01 12:00"]


async def test_a_job_never_overlaps_itself(machine, autojump_clock):
    machine.write("noon", "* * * * *")
    machine.seconds_a_run = 2.5 * MINUTE
    async with machine.on() as schedule:
        await trio.sleep(2 * MINUTE)
        assert schedule.views()[0].running
        with pytest.raises(Failure, match="already running"):
            await schedule.run_now(RunJob("noon", False))
        await trio.sleep(3 * MINUTE)
    assert machine.runs == ["noon 01 12:00", "noon 01 12:03"]


async def test_files_are_picked_up_and_a_new_schedule_owes_nothing_for_the_past(machine, autojump_clock):
    async with machine.on():
        (machine.home.jobs / "noon.toml").unlink()
        machine.write("late", "0 0 1 1 *")
        await trio.sleep(2 * MINUTE)
        machine.write("late", "0,3 12 * * *")
        await trio.sleep(3 * MINUTE)
    assert machine.runs == ["late 01 12:03"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("schedule = ", "is not valid TOML"),
        ('worker = "tiering"', "missing the key `schedule`"),
        ('schedule = "soon"\nworker = "tiering"', "`schedule`: it needs five fields"),
        ('schedule = "* * * * *"\nworker = "memory"', '`worker`: must be one of "tiering"'),
        ('schedule = "* * * * *"\nworker = "tiering"\noptions = 3', "`options`: Expected `object`"),
        ('schedule = "* * * * *"\nworker = "tiering"\n[options]\nmin_hit = 3', "is `options.min_hits`"),
        ('schedule = "* * * * *"\nworker = "tiering"\n[options]\nmin_days = 0', "`options.min_days`"),
    ],
)
async def test_a_bad_file_is_reported_once_by_name_and_stops_nothing_else(
    machine, autojump_clock, capfd, content, cause
):
    path = machine.home.jobs / "bad.toml"
    path.write_text(content)
    async with machine.on() as schedule:
        await trio.sleep(2 * MINUTE)
        error = schedule.views()[0].error
        with pytest.raises(Failure, match=r"bad\.toml"):
            await schedule.run_now(RunJob("bad", False))
    assert str(path) in error
    assert cause in error
    assert capfd.readouterr().err.count(error) == 1
    assert machine.runs == ["noon 01 12:00"]


async def test_a_dry_run_leaves_no_result_and_a_failure_leaves_its_cause(machine, autojump_clock):
    machine.failure = "the worker is down"
    async with machine.on() as schedule:
        await schedule.run_now(RunJob("noon", True))
        assert schedule.views()[0].last_result is None
        assert not (await schedule.run_now(RunJob("noon", False))).ok
        [view] = schedule.views()
    assert (view.last_result.ok, view.last_result.summary) == (False, "the worker is down")
    assert view.next_run == "2026-10-01T12:00:00.000Z"


async def test_a_damaged_state_file_or_a_deleted_folder_stops_nothing(machine, autojump_clock):
    (machine.home.jobs / "state.json").write_bytes(b'{"noon": \xff')
    async with machine.on() as schedule:
        await trio.sleep(2 * MINUTE)
        shutil.rmtree(machine.home.jobs)
        await trio.sleep(MINUTE)
        assert schedule.views() == []
    assert machine.runs == ["noon 01 12:00"]
    assert not machine.home.jobs.exists()


async def test_examine_gives_each_fault_a_remedy_and_changes_nothing(machine, autojump_clock):
    machine.write("bad", "never")
    machine.write("fine")
    machine.failure = "the worker is down"
    async with machine.on() as schedule:
        await schedule.run_now(RunJob("noon", False))
    before = snapshot(machine.home.root)
    findings = check_up(Checkup(str(machine.home.root), Settings()))
    assert [(f.level, bool(f.remedy)) for f in findings] == [
        ("error", True),
        ("ok", False),
        ("warning", True),
    ]
    assert snapshot(machine.home.root) == before


def test_the_example_states_the_defaults_and_is_valid_with_every_key_switched_on(tmp_path):
    install_starters(Home(tmp_path))
    path = tmp_path / "jobs" / "tier.toml"
    assert read_job(path).options == TierOptions()
    lines = path.read_text().splitlines()
    path.write_text(
        "\n".join(line.removeprefix("# ") if " = " in line or "[" in line else line for line in lines)
    )
    options = read_job(path).options
    assert options == TierOptions(model=options.model)
    assert options.model.key_file
