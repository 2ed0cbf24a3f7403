import re

from tests.e2e.driver import Driver
from tests.e2e.drivers.chat_completions import MODEL, ChatModel
from tests.e2e.model import Call
from tests.e2e.sandbox import KEY

SETTINGS = """\
model:
  provider: custom
  default: {model}
  base_url: {url}/v1
  api_key: {key}
  context_length: 200000
security:
  tirith_enabled: false
  allow_lazy_installs: false
"""


class Hermes(Driver):
    name = "hermes"
    Model = ChatModel
    forks = False  # only by /branch, in its terminal

    def configure(self):
        self.sandbox.write(".hermes/config.yaml", SETTINGS.format(model=MODEL, url=self.model.url, key=KEY))

    def launch(self, prompt, resume, fork):
        done = self.run("hermes", "chat", "--yolo", *(["--resume", resume] if resume else []), "-q", prompt)
        return re.findall(r"\d{8}_\d{6}_[0-9a-f]+", done.stdout + done.stderr)[-1]

    def ours(self, tool, **arguments):
        return Call(f"memoryd_{tool}", arguments)

    def shell(self, command):
        return Call("terminal", {"command": command})

    def delegate(self, task):
        return [Call("delegate_task", {"goal": task})]
