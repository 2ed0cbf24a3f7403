"""A real memoryd on a throwaway home, for tests and benchmarks."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from boxmaker.bxcore import Client, ServiceUnavailable
from boxmaker.bxcore.address import connect
from tests import forked

BIN = Path(sys.executable).parent
PATIENCE = 60

needs_prlimit = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")


def wait_for(condition, timeout=PATIENCE):
    """The first true result of `condition`, for what another process does in its own time."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def is_alive(pid):
    try:
        return psutil.Process(pid).status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return False


def snapshot(folder):
    """Every name under `folder`, with the bytes of each file."""
    return {str(p.relative_to(folder)): p.read_bytes() if p.is_file() else None for p in folder.rglob("*")}


class Memoryd:
    def __init__(self, home, settings=None, env=None):
        self.home = Path(home)
        self.env = env or {}
        self.program = [BIN / "memoryd"]
        self.process = None
        self.log_path = self.home.with_name(self.home.name + ".log")
        self.client = Client(self.home, retry_for=PATIENCE)
        if settings is not None:
            self.configure(settings)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    def configure(self, settings):
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / "memoryd.toml").write_text(settings)

    def launch(self, *arguments, **popen):
        """Start it without waiting for it."""
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("ab") as log:
            command = [*self.program, "--home", self.home, *arguments]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | self.env, **popen)

    def start(self, *arguments, **popen):
        self.launch(*arguments, **popen)
        wait_for(self._is_ready)
        return self

    def fail_to_start(self, *arguments):
        """The exit status of a start that is expected to fail."""
        self.launch(*arguments)
        return self.process.wait(PATIENCE)

    def stop(self, how=signal.SIGTERM):
        self.client.close()
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(PATIENCE)
        return None

    def restart(self, how=signal.SIGTERM):
        self.stop(how)
        return self.start()

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self.admin(op="status").ok
        except ServiceUnavailable:
            return False

    @property
    def log(self):
        return self.log_path.read_text()

    def file(self, name):
        return self.home / "memory" / name

    def journal(self):
        path = self.file("journal.jsonl")
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []

    def connect(self, name="agent"):
        return connect(self.home / "run" / f"{name}.sock", PATIENCE)

    def admin(self, **request):
        with Client(socket=self.home / "run" / "admin.sock", retry_for=0, timeout=PATIENCE) as client:
            return client.request(request)

    def status(self):
        return self.admin(op="status").data

    def worker(self, name):
        return next(worker for worker in self.status()["workers"] if worker["name"] == name)

    def kill_worker(self, name):
        """SIGKILL a worker and wait until it is back."""
        before = self.worker(name)
        os.kill(before["pid"], signal.SIGKILL)
        wait_for(
            lambda: (now := self.worker(name))["restarts"] > before["restarts"] and now["state"] == "running"
        )

    def bxctl(self, *arguments, input=""):
        command = [BIN / "bxctl", "--home", self.home, *arguments]
        return forked.run(command, input, os.environ | self.env, PATIENCE)
