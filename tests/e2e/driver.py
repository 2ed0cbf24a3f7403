"""What the contract needs to know of a host. Each host has a subclass, in `drivers/`."""

import importlib
import os
from contextlib import closing

from tests.e2e.installs import NPM, installed
from tests.e2e.model import ScriptedModel

SITE = "pages.example"


def driver_of(name):
    module = importlib.import_module(f"tests.e2e.drivers.{name.replace('-', '_')}")
    [driver] = [driver for driver in Driver.__subclasses__() if driver.__module__ == module.__name__]
    return driver


class Driver:
    name: str  # as `bxctl connect` takes it
    Model: type[ScriptedModel]
    forks = True
    has_subagents = True

    def __init__(self, sandbox, service):
        self.sandbox = sandbox
        self.service = service
        self.model = sandbox.enter_context(closing(self.Model(sandbox.network)))
        programs = [installed(self.name), *([installed("node")] if self.name in NPM else [])]
        self.env = {"PATH": os.pathsep.join(map(str, [*programs, sandbox.env["PATH"]]))}
        self.env["BOXMAKER_TRUSTED"] = "1"  # the runs have nobody at them, and stand for the owner's
        # To the host and to us it is a stranger's site, and curl finds it on loopback.
        sandbox.write(".curlrc", f"connect-to = {SITE}:80:127.0.0.1:{self.model.port}\n")
        self.configure()

    def configure(self):
        """Write the host's own settings, which point it at `self.model.url`, and add to `self.env`."""
        raise NotImplementedError

    def launch(self, prompt, resume, fork):
        """Run one turn with nobody there, and return the session's id as the service knows it."""
        raise NotImplementedError

    def ours(self, tool, **arguments):
        """The step that calls one of our tools."""
        raise NotImplementedError

    def shell(self, command):
        """The step that runs a shell command."""
        raise NotImplementedError

    def delegate(self, task):
        """The steps that give `task` to a subagent and wait for it."""
        raise NotImplementedError

    def report(self, text):
        """The step with which a subagent ends."""
        return text

    def read_page(self):
        return self.shell(f"curl -s http://{SITE}/page")

    def connect(self, *options):
        return self.bxctl("connect", self.name, *options)

    def approve_hookup(self):
        """Do what `connect` asks the owner to do in the host."""

    def bxctl(self, *arguments, **options):
        return self.sandbox.bxctl(self.service, *arguments, env=self.env, **options)

    def run(self, *command, **options):
        return self.sandbox.run(*command, env=self.env, **options)

    def play(self, prompt, *steps, resume=None, fork=None):
        """One turn, in which the model takes `steps`. Returns the session and the model's requests."""
        before = len(self.model.requests)
        self.model.script(prompt, *steps)
        session = self.launch(prompt, resume, fork)
        unplayed = self.model.take_unplayed()
        assert not unplayed, f"{self.name} ended before the script did: {unplayed}"
        return session, [request for request in self.model.requests[before:] if request.cue]
