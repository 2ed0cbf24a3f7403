"""Playing a week of sessions through Claude Code, and the Monday after it."""

import re
from dataclasses import dataclass

from tests.e2e.model import PAGE, Call, strings

OLD_NOTE = re.compile(r"ID OF THE NOTE THAT HOLDS (.+)")
# In place of the real one, which needs an account. What it prints is a stranger's text.
GH = f"#!/bin/sh\necho '{PAGE}'\n"


@dataclass
class Morning:
    """What reached the model in a fresh session."""

    start: str  # with the block and the brief
    recalled: str  # for the prompt
    by_tool: str

    @property
    def unasked(self):
        return f"{self.start}\n{self.recalled}"


class Week:
    def __init__(self, host):
        self.host = host
        self.sessions = []
        gh = host.sandbox.write("bin/gh", GH)
        gh.chmod(0o755)
        host.env["PATH"] = f"{gh.parent}:{host.env['PATH']}"
        host.connect()

    def play(self, sessions):
        """Each has a `repository` and `turns`, with a `prompt` and `steps` of `text`, `tool` and `input`."""
        for session in sessions:
            self._enter(session["repository"])
            id = None
            for turn in session["turns"]:
                id, _ = self.host.play(turn["prompt"], *map(self._step, turn["steps"]), resume=id)
            self.sessions.append(id)

    def morning(self, repository, prompt, *, opens=False):
        """With `opens`, the model reads the first hit that it is told has more to it."""

        def read(request):
            more = re.search(r"`read` (\S+) has more", request.text)
            return self.host.ours("read", id=more[1] if more else "nothing was cut short")

        self._enter(repository)
        _, requests = self.host.play(prompt, *[read] * opens, "Let me see.")
        start, *recalled = re.findall(r"(?s)<memoryd>\n.*?</memoryd>", requests[0].text)
        by_tool = "\n".join(strings(requests[-1].body["messages"][len(requests[0].body["messages"]) :]))
        return Morning(start, "\n".join(recalled), by_tool)

    def writes(self):
        return [edit for edit in self.host.service.journal() if edit.get("session") in self.sessions]

    def _enter(self, repository):
        sandbox = self.host.sandbox
        self.host.folder = folder = sandbox.home / repository
        if not folder.exists():
            remote = sandbox.home / "remotes" / f"{repository}.git"
            sandbox.run("git", "init", "--quiet", "--bare", remote)
            sandbox.run("git", "clone", "--quiet", remote, folder)

    def _step(self, step):
        def fill(value):
            if old := OLD_NOTE.fullmatch(value):
                notes = (note for edit in self.host.service.journal() for note in edit.get("notes_added", []))
                return next(note["id"] for note in notes if old[1] in note["text"])
            return value.replace(":PORT/", f":{self.host.model.port}/")

        calls = (
            [Call(step["tool"], {name: fill(value) for name, value in step["input"].items()})]
            if "tool" in step
            else []
        )
        return (step.get("text", ""), *calls)
