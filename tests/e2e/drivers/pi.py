"""Pi, offline, with the scripted model as its provider."""

import json

from tests.e2e.driver import Driver
from tests.e2e.drivers.chat_completions import MODEL, ChatModel
from tests.e2e.model import Call
from tests.e2e.sandbox import KEY


class Pi(Driver):
    name = "pi"
    Model = ChatModel
    has_subagents = False

    def configure(self):
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": KEY}
        self.sandbox.write(
            ".pi/agent/models.json", {"providers": {"local": provider | {"models": [{"id": MODEL}]}}}
        )
        self.sandbox.write(".pi/agent/settings.json", {"defaultProvider": "local", "defaultModel": MODEL})
        self.env["PI_OFFLINE"] = "1"

    def launch(self, prompt, resume, fork):
        past = ["--session", resume] if resume else ["--fork", fork] if fork else []
        return json.loads(self.run("pi", "--mode", "json", *past, prompt).stdout.splitlines()[0])["id"]

    def ours(self, tool, **arguments):
        return Call(f"memoryd_{tool}", arguments)

    def shell(self, command):
        return Call("bash", {"command": command})
