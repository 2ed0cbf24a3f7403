"""Start, restart and stop, as real processes."""

import json
import os
import signal
import socket
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from boxmaker.bxcore.address import connect, short_address
from tests.service import PATIENCE, Memoryd, is_alive, snapshot, wait_for

STRANGER, GROUP = 61001, 61002  # ids that need no account


def pids(service):
    return [worker["pid"] for worker in service.status()["workers"] if worker["pid"]]


def test_a_second_start_is_refused_and_sigterm_ends_everything_with_status_0(service):
    second = Memoryd(service.home)
    assert second.fail_to_start() == 1
    assert "already running" in second.log
    assert service.client.add("s", "memory.md", "Likes tea.").ok
    workers = pids(service)
    assert service.stop() == 0
    assert not any(map(is_alive, workers))
    assert list((service.home / "run").iterdir()) == []


def test_no_worker_outlives_a_killed_supervisor_and_its_sockets_are_replaced_in_a_long_home(tmp_path):
    with Memoryd(tmp_path / ("long" * 30) / "home") as service:
        workers = pids(service)
        os.kill(workers[0], signal.SIGSTOP)  # so that it cannot notice by itself
        service.stop(signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, workers)))
        assert (service.home / "run/agent.sock").is_socket()
        assert service.start().client.block().ok


def test_a_client_that_connects_during_a_restart_waits_and_is_served(service):
    memory, tiering = pids(service)
    service.process.send_signal(signal.SIGSTOP)  # holds the restart back
    try:
        os.kill(memory, signal.SIGKILL)
        wait_for(lambda: not is_alive(memory))
        connection = service.connect()
        connection.sendall(b'{"op":"block"}\n')
    finally:
        service.process.send_signal(signal.SIGCONT)
    with connection, connection.makefile() as replies:
        assert json.loads(replies.readline())["ok"]
    assert (service.worker("memory")["restarts"], service.worker("tiering")["pid"]) == (1, tiering)


def test_a_write_in_hand_at_sigterm_gets_a_true_answer(service):
    memory, tiering = pids(service)
    os.kill(memory, signal.SIGSTOP)
    with service.connect("admin") as connection, connection.makefile() as replies:
        connection.sendall(b'{"op":"write","args":{"action":"add","file":"user.md","text":"Likes tea."}}\n')
        assert service.admin(op="jobs").ok  # by now the write has been passed on
        service.process.terminate()
        wait_for(lambda: not is_alive(tiering))
        os.kill(memory, signal.SIGCONT)
        answer = json.loads(replies.readline())
    assert service.process.wait(PATIENCE) == 0
    assert answer["ok"] == ("Likes tea." in service.file("user.md").read_text())


def test_past_its_budget_the_memory_worker_ends_the_service(stopped):
    short_budget = "from boxmaker.supervisor import child, main; child.MOST_RESTARTS = 2; main.main()"
    stopped.program = [sys.executable, "-c", short_budget]
    service = stopped.start()
    memory = service.worker("memory")["pid"]
    service.file("VERSION").write_text("99\n")  # so that every restart fails
    os.kill(memory, signal.SIGKILL)
    assert service.process.wait(PATIENCE) == 1
    assert service.log.count("restarting it") == 2
    assert service.log.rstrip().endswith("#worker-failed")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("memoryd.toml", "[memory]\nreveiw = true\n", "memory.review"),
        ("memoryd.toml", '[sockets]\nagent_group = "no-such-group"\n', "no-such-group"),
        ("memoryd.toml", '[sockets]\nagent_path = "run/admin.sock"\n', "own sockets"),
        ("run/agent.sock", "a letter", "not a socket"),
        ("memory/VERSION", "99\n", "VERSION"),
    ],
)
def test_a_failed_start_changes_nothing_and_asks_not_to_be_restarted(stopped, name, content, cause):
    path = stopped.home / name
    path.parent.mkdir(parents=True)
    path.write_text(content)
    before = snapshot(stopped.home)
    assert stopped.fail_to_start() == os.EX_CONFIG
    assert cause in stopped.log
    assert snapshot(stopped.home) == before


def test_systemd_hears_of_readiness_health_and_the_stop(stopped, tmp_path):
    def hear(wanted):
        while wanted not in manager.recv(4096).decode().split("\n"):
            pass

    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
        short_address(tmp_path / "n") as address,
    ):
        manager.bind(address)
        manager.settimeout(PATIENCE)
        stopped.env = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "600000"}
        stopped.launch()
        hear("READY=1")
        assert stopped.admin(op="show").ok  # at the first try
        hear("WATCHDOG=1")
        os.kill(stopped.worker("tiering")["pid"], signal.SIGKILL)
        hear("STATUS=memory running, tiering restarting")
        stopped.process.terminate()
        hear("STOPPING=1")
    assert stopped.process.wait(PATIENCE) == 0


def as_stranger(groups, action):
    """Whether another user, in `groups`, is allowed to do `action`."""
    before = os.getgroups(), os.getegid()
    try:
        os.setgroups(groups)
        os.setegid(STRANGER)
        os.seteuid(STRANGER)
        action()
    except PermissionError:
        return False
    finally:
        os.seteuid(0)
        os.setegid(before[1])
        os.setgroups(before[0])
    return True


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as a second user")
def test_the_agents_group_reaches_the_agent_socket_and_nothing_else():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        path = folder / "run/boxmaker/agent.sock"
        settings = f'[sockets]\nagent_path = "{path}"\nagent_group = "{GROUP}"\n'

        def write():
            with connect(path, PATIENCE) as connection, connection.makefile() as replies:
                connection.sendall(b'{"op":"memory","session":"s","args":{"action":"note","text":"Hi."}}\n')
                connection.sendall(b'{"op":"accept","id":"any"}\n')
                assert [json.loads(replies.readline()).get("code") for _ in range(2)] == [None, "bad-request"]

        with Memoryd(folder / "home", settings) as service:
            assert stat.S_IMODE(path.stat().st_mode) == 0o660
            assert service.client.block().ok  # a client that knows only the home
            assert as_stranger([GROUP], write)
            assert not as_stranger([], write)
            forbidden = [
                lambda: service.connect("admin").close(),
                lambda: service.connect("workers").close(),
                service.file("notes.md").read_text,
                (service.home / "jobs/mine.toml").touch,
                path.unlink,
            ]
            assert [as_stranger([GROUP], action) for action in forbidden] == [False] * len(forbidden)

            rival = Memoryd(folder / "rival", settings)
            assert rival.fail_to_start() == os.EX_CONFIG
            assert "another service is listening" in rival.log
        assert not path.exists()
