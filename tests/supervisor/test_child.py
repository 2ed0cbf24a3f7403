"""Hang detection, restarts and the watchdog, with a mock clock and a stand-in for the process."""

import itertools
import socket
from contextlib import suppress

import pytest
import trio

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.control import PHASES, RunPhase
from boxmaker.bxcore.protocol.jobs import ListTiers
from boxmaker.supervisor.child import (
    HEARTBEAT_SECONDS,
    HUNG_SECONDS,
    LONGEST_DELAY_SECONDS,
    MOST_RESTARTS,
    WINDOW_SECONDS,
    Child,
)
from boxmaker.supervisor.systemd import Systemd
from boxmaker.supervisor.workers import Declaration


class StandIn:
    pid = 1

    def __init__(self, fault):
        self.fault = fault
        self.born = trio.current_time()
        self.ended = trio.Event()

    async def attend(self, task_status):
        task_status.started()

    async def call(self, request):
        if isinstance(request, RunPhase) and self.fault == "no start":
            await trio.sleep(20)
            raise Failure("storage", "the disk is gone")
        if self.ended.is_set() or (self.fault == "hang" and not isinstance(request, RunPhase)):
            await self.ended.wait()
            raise Failure("unavailable", "ended")
        return wire.report([])

    def cause(self):
        return "signal 9"

    def kill(self):
        self.ended.set()

    async def stop(self):
        self.kill()


class Watched:
    def __init__(self):
        self.processes, self.fault, self.gave_up = [], None, None
        self.child = Child(Declaration("memory", frozenset()), self.spawn, lambda: None)

    def spawn(self):
        self.processes.append(StandIn(self.fault))
        return self.processes[-1]

    async def keep_alive(self, nursery):
        self.gave_up = await self.child.keep_alive(nursery)


@pytest.fixture
async def watched(nursery):
    watched = Watched()
    await watched.child.launch(nursery)
    for phase in PHASES:
        await watched.child.run_phase(phase)
    nursery.start_soon(watched.keep_alive, nursery)
    return watched


async def test_a_worker_that_hangs_is_killed_and_replaced_but_not_before_its_time(watched, autojump_clock):
    watched.processes[0].fault = "hang"
    await trio.sleep(HUNG_SECONDS)
    assert not watched.processes[0].ended.is_set()
    await trio.sleep(HEARTBEAT_SECONDS + 1)
    assert watched.processes[0].ended.is_set()
    assert (watched.child.state, watched.child.restarts) == ("running", 1)


async def test_restarts_back_off_and_then_stop(watched, autojump_clock):
    for _ in range(MOST_RESTARTS + 1):
        (await watched.child.wait_running()).kill()
    with pytest.raises(Failure, match="#worker-failed"):
        await watched.child.wait_running()
    delays = [round(b.born - a.born, 3) for a, b in itertools.pairwise(watched.processes)]
    assert delays == sorted(delays)
    assert delays[0] < delays[-1] == LONGEST_DELAY_SECONDS
    assert (watched.child.state, watched.child.restarts) == ("failed", MOST_RESTARTS)


@pytest.mark.parametrize("fault", ["hang", "no start"])
async def test_a_worker_that_fails_slowly_runs_out_of_restarts_too(watched, autojump_clock, fault):
    watched.fault = fault
    watched.processes[0].kill()
    await trio.sleep(600)
    assert "failed too often" in watched.gave_up


async def test_rare_deaths_never_spend_the_budget(watched, autojump_clock):
    for _ in range(3 * MOST_RESTARTS):
        watched.processes[-1].kill()
        await trio.sleep(WINDOW_SECONDS / 2)
    assert (watched.child.state, watched.child.restarts) == ("running", 3 * MOST_RESTARTS)


async def test_work_past_its_time_limit_is_ended_with_its_worker(watched, autojump_clock):
    watched.processes[0].fault = "hang"
    with pytest.raises(Failure, match="time limit of 3 seconds"):
        await watched.child.fetch(ListTiers(), 3)
    assert watched.processes[0].ended.is_set()
    assert await watched.child.fetch(ListTiers(), 3) == []


async def test_the_watchdog_is_fed_only_while_the_worker_answers(
    watched, autojump_clock, nursery, tmp_path, monkeypatch
):
    def feeds():
        heard = []
        with suppress(BlockingIOError):
            while True:
                heard.append(manager.recv(100))
        return heard.count(b"WATCHDOG=1")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    monkeypatch.setenv("WATCHDOG_USEC", "3000000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("notify")
        manager.setblocking(False)
        nursery.start_soon(Systemd().feed_watchdog, watched.child.answers)
        await trio.sleep(2.5)
        assert feeds() == 3
        watched.processes[0].fault = "hang"
        await trio.sleep(HUNG_SECONDS)
        assert feeds() == 0
        await trio.sleep(2 * HEARTBEAT_SECONDS + 1)
        assert feeds() > 0
