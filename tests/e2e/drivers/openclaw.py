import uuid

from tests.e2e.driver import Driver
from tests.e2e.drivers.chat_completions import MODEL, ChatModel
from tests.e2e.model import Call
from tests.e2e.sandbox import KEY


class OpenClaw(Driver):
    name = "openclaw"
    Model = ChatModel
    forks = False  # these two need its gateway, which test_openclaw.py runs
    has_subagents = False

    def configure(self):
        provider = {
            "baseUrl": f"{self.model.url}/v1",
            "apiKey": KEY,
            "api": "openai-completions",
            "models": [{"id": MODEL, "name": MODEL}],
        }
        defaults = {
            "model": {"primary": f"local/{MODEL}"},
            "workspace": str(self.sandbox.project),
            "skipBootstrap": True,
        }
        settings = {
            "models": {"providers": {"local": provider}},
            "agents": {"defaults": defaults},
            "tools": {"profile": "coding"},
            "update": {"checkOnStart": False},
            "gateway": {"mode": "local", "auth": {"mode": "token", "token": KEY}},
        }
        self.sandbox.write(".openclaw/openclaw.json", settings)

    def launch(self, prompt, resume, fork):
        session = resume or str(uuid.uuid4())
        self.run("openclaw", "agent", "--local", "--session-id", session, "--message", prompt)
        return session

    def ours(self, tool, **arguments):
        return Call(f"memoryd_{tool}", arguments)

    def shell(self, command):
        return Call("exec", {"command": command})
