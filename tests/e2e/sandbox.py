"""A made-up user's machine: a temporary HOME, a bare environment, and no network but loopback."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from tempfile import TemporaryFile

from tests.e2e.network import Network
from tests.service import BIN

PATIENCE = 400  # seconds for one run of a host
KEY = "made-up-key-for-a-scripted-model"
PROJECT = "git.example/acme/kiln"


class Sandbox(ExitStack):
    """Leaving it stops all that was started in it."""

    def __init__(self, folder):
        super().__init__()
        self.home = folder / "user"
        self.project = self.home / "kiln"
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
        }
        self.project.mkdir(parents=True)
        (folder / "tmp").mkdir()
        self.network = self.enter_context(closing(Network()))
        self.run("git", "init", "--quiet")
        self.run("git", "remote", "add", "origin", f"https://{PROJECT}.git")

    def write(self, name, content):
        """Make a file under HOME, from text or else as JSON."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")
        return path

    @contextmanager
    def running(self, *command, env=None, cwd=None, **popen):
        """A process that is ended, with its children, when the block is."""
        with subprocess.Popen(
            self.network.inside(*command),
            env=self.env | (env or {}),
            cwd=cwd or self.project,
            start_new_session=True,
            **{"stdin": subprocess.DEVNULL, "text": True} | popen,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, *command, input="", check=True, **where):
        # Files, not pipes: a child that outlives the command would hold a pipe open.
        with TemporaryFile("w+") as given, TemporaryFile("w+") as out, TemporaryFile("w+") as err:
            given.write(input)
            given.seek(0)
            stdin = given if input else subprocess.DEVNULL
            with (
                self.running(*command, stdin=stdin, stdout=out, stderr=err, **where) as process,
                suppress(subprocess.TimeoutExpired),
            ):
                process.wait(PATIENCE)
            out.seek(0)
            err.seek(0)
            done = subprocess.CompletedProcess(command, process.returncode, out.read(), err.read())
        assert not (check and done.returncode), f"{command}: {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def bxctl(self, service, *arguments, **options):
        return self.run(BIN / "bxctl", "--home", service.home, *arguments, **options)
