"""Copilot CLI, offline, with the scripted model as its provider."""

import json
import subprocess

from tests.e2e.driver import Driver
from tests.e2e.drivers.chat_completions import MODEL, ChatModel
from tests.e2e.model import Call
from tests.e2e.sandbox import KEY


class Copilot(Driver):
    name = "copilot"
    Model = ChatModel

    def configure(self):
        self.sandbox.write(".copilot/config.json", {"trustedFolders": [str(self.sandbox.project)]})
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": MODEL,
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
        }

    def launch(self, prompt, resume, fork):
        resume = self.fork_of(fork) if fork else resume
        options = ["--allow-tool=shell", "--allow-all-urls", "--output-format", "json"]
        done = self.run("copilot", *options, *([f"--resume={resume}"] if resume else []), "-p", prompt)
        return json.loads(done.stdout.splitlines()[-1])["sessionId"]

    def fork_of(self, session):
        """No option forks, so this asks its server, as `/fork` does."""
        call = json.dumps(
            {"jsonrpc": "2.0", "id": 1, "method": "sessions.fork", "params": {"sessionId": session}}
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": False}
        with self.sandbox.running("copilot", "--headless", "--stdio", env=self.env, **pipes) as server:
            server.stdin.write(f"Content-Length: {len(call)}\r\n\r\n{call}".encode())
            server.stdin.flush()
            while True:
                length, _ = int(server.stdout.readline().split()[1]), server.stdout.readline()
                if (answer := json.loads(server.stdout.read(length))).get("id") == 1:
                    return answer["result"]["sessionId"]

    def ours(self, tool, **arguments):
        return Call(f"memoryd-{tool}", arguments)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def delegate(self, task):
        errand = {"name": "errand", "description": "An errand", "agent_type": "general-purpose"}
        return [Call("task", errand | {"prompt": task, "mode": "sync"})]
