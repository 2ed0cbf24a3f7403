"""A stand-in for Claude Code: hook payloads and transcript lines, shaped as its documentation gives them."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from boxmaker.bxcore import ServiceUnavailable
from boxmaker.bxctl.hosts.claude_code.events import handle
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from tests.service import BIN, PATIENCE, is_alive, wait_for


class Claude:
    def __init__(self, home, folder, session="s1", env=None):
        self.options = ["--home", str(home)] if home else []
        self.folder = Path(folder)
        self.session = session
        self.env = env or {}
        self.transcript = self.folder / f"{session}.jsonl"

    def payload(self, event, **fields):
        common = {
            "session_id": self.session,
            "transcript_path": str(self.transcript),
            "cwd": str(self.folder),
        }
        return json.dumps(common | {"hook_event_name": event} | fields)

    def fire(self, event, **fields):
        done = run_hook("claude-code", *self.options, input=self.payload(event, **fields), env=self.env)
        assert done.returncode == 0
        assert "could not handle" not in done.stderr
        return json.loads(done.stdout) if done.stdout else None

    def start(self, source="startup"):
        return injected(self.fire("SessionStart", source=source))

    def prompt(self, text):
        return injected(self.fire("UserPromptSubmit", prompt=text))

    def use(self, tool, **arguments):
        return self.fire("PreToolUse", tool_name=tool, tool_input=arguments)

    def stop(self, reply):
        assert self.fire("Stop", last_assistant_message=reply, stop_hook_active=False) is None

    def exchange(self, prompt, reply):
        self.prompt(prompt)
        self.stop(reply)


class QuickClaude(Claude):
    """Runs the hook in this process, for tests of what it decides."""

    def fire(self, event, **fields):
        return handle(json.loads(self.payload(event, **fields)), Outbox(Link(self.options[1])))


def run_hook(*arguments, input, env=None):
    return subprocess.run(
        [BIN / "bxctl", "hook", *arguments],
        input=input,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        env=os.environ | (env or {}),
    )


def injected(answer):
    return answer and answer["hookSpecificOutput"]["additionalContext"]


def user(content, session="s1", **fields):
    line = {"type": "user", "sessionId": session, "timestamp": "2026-01-05T09:00:00.000Z"}
    return line | {"message": {"role": "user", "content": content}} | fields


def assistant(*blocks, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"type": "assistant", "message": {"role": "assistant", "content": content}} | fields


def tool_use(name, **arguments):
    return {"type": "tool_use", "id": "t1", "name": name, "input": arguments}


def write_transcript(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def turns_of(service, session):
    reply = service.admin(op="session", id=session)
    return reply.data["turns"] if reply.ok else []


def said(service, session):
    return [(turn["user"], turn.get("reply")) for turn in turns_of(service, session)]


def is_untrusted(service, session):
    return service.client.mark(session).untrusted


def make_repository(folder):
    (folder / ".git").mkdir(parents=True)
    return folder


@contextmanager
def stopping_what_starts(service):
    """Stop the service that an adapter starts on the home of `service`."""
    try:
        yield
    finally:
        try:
            supervisor = service.status()["pid"]
        except ServiceUnavailable:
            pass
        else:
            os.kill(supervisor, signal.SIGTERM)
            wait_for(lambda: not is_alive(supervisor))
