"""Clients that misbehave leave the others served, and the service's memory bounded."""

import json
import resource
import threading
from contextlib import ExitStack, suppress

import psutil
import pytest

from boxmaker.bxcore.process.serving import MOST_BUFFERED
from boxmaker.bxcore.protocol.messages import LONGEST_LINE
from tests.faults.effort import effort

MIB = 1 << 20
SLACK = 24 * MIB  # the index may be written meanwhile
HARMLESS = {"agent": b'{"op":"block"}\n', "admin": b'{"op":"show"}\n', "workers": b'{"op":"identity"}\n'}
on_each_socket = pytest.mark.parametrize("name", HARMLESS)


class Watch:
    """The peak memory of the supervisor and the memory worker, sampled from now until `check`."""

    def __init__(self, service):
        self.service = service
        self._processes = [
            psutil.Process(pid) for pid in (service.process.pid, service.worker("memory")["pid"])
        ]
        self._samples, self._done = [self._sizes()], threading.Event()
        threading.Thread(target=self._sample, daemon=True).start()

    def _sizes(self):
        return [process.memory_info().rss for process in self._processes]

    def _sample(self):
        with suppress(psutil.NoSuchProcess):
            while not self._done.wait(0.005):
                self._samples.append(self._sizes())

    def check(self, most):
        assert self.service.client.note("other", "Still served").ok
        assert self.service.worker("memory")["pid"] == self._processes[1].pid
        self._done.set()
        sizes = zip(*self._samples, self._sizes(), strict=True)
        assert max(max(each) - each[0] for each in sizes) < most + SLACK
        assert "internal error" not in self.service.log


def replies(connection, count):
    with connection.makefile("rb") as lines:
        return [json.loads(lines.readline()) for _ in range(count)]


@on_each_socket
def test_an_endless_line_is_refused_at_its_limit_and_never_held(shared, name):
    watch = Watch(shared)
    with shared.connect(name) as connection:
        for _ in range(effort(64, 1024)):
            connection.sendall(b"x" * MIB)
        assert replies(connection, 1)[0]["code"] == "too-large"
        watch.check(most=2 * LONGEST_LINE)
        connection.sendall(b"\n" + HARMLESS[name])
        assert replies(connection, 1)[0]["ok"]


@on_each_socket
def test_deeply_nested_json_is_a_bad_request(shared, name):
    watch, opening = Watch(shared), HARMLESS[name][:-2]
    # Around Python's recursion limit, one reader may take what the next cannot.
    depths = [*range(880, 1010, effort(3, 1)), 500_000]
    lines = [
        b"[" * MIB,
        *(opening + b',"args":' + b'{"a":' * depth + b"1" + b"}" * (depth + 1) for depth in depths),
    ]
    with shared.connect(name) as connection:
        for line in lines:
            connection.sendall(line + b"\n")
            assert replies(connection, 1)[0]["code"] == "bad-request"
    watch.check(most=4 * LONGEST_LINE)


def test_half_sent_requests_are_held_within_a_budget_and_write_nothing(shared):
    watch = Watch(shared)
    with ExitStack() as connections:
        for _ in range(effort(50, 500)):
            connection = connections.enter_context(shared.connect())
            connection.sendall(b'{"op":"turn","session":"half","user":"' + b"x" * 3 * MIB)
        watch.check(most=2 * MOST_BUFFERED)
    assert shared.admin(op="session", id="half").code == "not-found"


def test_a_client_that_never_reads_its_answers_is_not_buffered_for(shared):
    watch = Watch(shared)
    with shared.connect() as connection:
        connection.settimeout(0.3)
        with pytest.raises(TimeoutError):
            connection.sendall(HARMLESS["agent"] * 1_000_000)
        watch.check(most=MIB)


@pytest.mark.parametrize("name", ["agent", "admin"])
def test_a_thousand_idle_connections(shared, name):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < hard < 2048:
        pytest.skip("too few open files are allowed")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    watch = Watch(shared)
    with ExitStack() as stack:
        connections = [stack.enter_context(shared.connect(name)) for _ in range(1000)]
        with shared.connect(name) as latest:
            latest.sendall(HARMLESS[name])
            assert replies(latest, 1)[0]["ok"]
        watch.check(most=16 * MIB)
        for connection in connections[:: effort(50, 1)]:
            connection.sendall(HARMLESS[name])
            assert replies(connection, 1)[0]["ok"]
