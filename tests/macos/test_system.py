"""What differs on macOS, through the seam of `bxcore/system.py`."""

import errno
import json
import os
import signal
import socket
from types import SimpleNamespace

import psutil
import pytest

from boxmaker.bxcore import address, durable, system
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.importing.sources import memories_here
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.trust.policy import Policy
from tests.importing.reading import write
from tests.service import Memoryd, is_alive, wait_for


@pytest.mark.parametrize(("fault", "fsyncs"), [(None, 0), (errno.ENOTSUP, 2), (errno.EIO, 0)])
def test_a_write_flushes_the_drive_and_only_a_drive_that_cannot_gets_fsync(user, monkeypatch, fault, fsyncs):
    commands, synced = [], []

    def control(descriptor, command):
        commands.append(command)
        if fault:
            raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(system.fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", synced.append)
    if fault == errno.EIO:
        with pytest.raises(OSError, match="log"):
            durable.append(user / "log", b"line\n")
    else:
        durable.append(user / "log", b"line\n")
        assert commands == [system.fcntl.F_FULLFSYNC] * 2  # the file, and its folder
    assert len(synced) == fsyncs


def test_a_stuck_worker_dies_with_the_supervisor_and_a_restart_leaves_no_watcher(service):
    [watcher] = psutil.Process(service.worker("tiering")["pid"]).children()
    service.kill_worker("tiering")
    wait_for(lambda: not is_alive(watcher.pid))
    family = psutil.Process(service.process.pid).children(recursive=True)
    os.kill(service.worker("memory")["pid"], signal.SIGSTOP)
    service.stop(signal.SIGKILL)
    wait_for(lambda: not any(is_alive(process.pid) for process in family))


def test_a_socket_that_refuses_for_a_moment_is_not_taken_for_dead(user, monkeypatch):
    with socket.socket(socket.AF_UNIX) as busy, address.short_address(user / "s") as short:
        busy.bind(short)
        with pytest.raises(ConnectionRefusedError):
            address.connect(user / "s", 1)
        monkeypatch.setattr(
            address, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: busy.listen())
        )
        address.connect(user / "s", 1).close()


def test_an_ignored_folder_is_ignored_however_it_is_spelt(user):
    policy = Policy(Home(write(user, {"hosts.toml": 'ignore = ["~/clients/café"]'})))
    assert policy.ignores(user / "Clients/CAFE\u0301/site")
    assert not policy.ignores(user / "Clients/cafe")


def test_sessions_that_differ_only_in_case_get_files_that_differ_in_more(user, monkeypatch):
    outbox, sessions, marked = Outbox(Link(user)), ["ses_Ab", "ses_aB"], []
    for session in sessions:
        outbox.mark(session)
        outbox.off_record.add(session, "off")
    for folder in (outbox.link.state, outbox.link.home.off_record):
        assert len({name.lower() for name in os.listdir(folder)}) == 2
    assert all(map(outbox.off_record.was_off, sessions))
    monkeypatch.setattr(outbox.link, "ask", lambda request: marked.append(request["session"]) or {"ok": True})
    outbox.deliver()
    assert (marked, os.listdir(outbox.link.state)) == (sessions, [])


def test_obsidians_vaults_are_found_in_the_library(user):
    vaults = json.dumps({"vaults": {"a1": {"path": str(user / "Pottery")}}})
    write(user, {"Library/Application Support/obsidian/obsidian.json": vaults, "Pottery/kiln.md": "Hot."})
    assert [found.paths for found in memories_here() if not found.by_default] == [[user / "Pottery"]]


def test_the_finders_file_makes_no_folder_occupied_and_worries_no_doctor(service, user):
    for folder in (user / "new", user / "export", service.home / "memory"):
        write(folder, {".DS_Store": "\0"})
        (folder / ".DS_Store").chmod(0o644)
    assert "DS_Store" not in service.bxctl("doctor").stdout
    assert service.bxctl("export", user / "export").stderr == ""
    assert service.bxctl("backup", user / "b.tar.gz").stderr == ""
    assert Memoryd(user / "new").bxctl("restore", user / "b.tar.gz").stderr == ""
