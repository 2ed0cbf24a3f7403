import json

from tests.e2e.driver import Driver
from tests.e2e.drivers.chat_completions import MODEL, ChatModel
from tests.e2e.model import Call
from tests.e2e.sandbox import KEY


class OpenCode(Driver):
    name = "opencode"
    Model = ChatModel

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY},
            "models": {MODEL: {"tool_call": True}},
        }
        settings = {"model": f"local/{MODEL}", "autoupdate": False, "provider": {"local": provider}}
        self.sandbox.write(".config/opencode/opencode.json", settings)
        self.env |= {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            # With any plugin it tries to install a package, and waits a minute for the registry.
            "npm_config_offline": "true",
            "npm_config_fetch_retries": "0",
        }

    def launch(self, prompt, resume, fork):
        session = ["--session", resume or fork] if resume or fork else []
        return self.session_of("run", *session, *(["--fork"] if fork else []), input=prompt)

    def session_of(self, *arguments, **options):
        done = self.run("opencode", *arguments, "--format", "json", **options)
        return json.loads(done.stdout.splitlines()[0])["sessionID"]

    def ours(self, tool, **arguments):
        return Call(f"memoryd_{tool}", arguments)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def delegate(self, task):
        return [Call("task", {"description": "An errand", "prompt": task, "subagent_type": "general"})]
