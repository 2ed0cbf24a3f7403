"""Gemini CLI, and a model that speaks its API."""

import json

from tests.e2e.driver import Driver
from tests.e2e.model import Call, ScriptedModel, document, event_stream
from tests.e2e.sandbox import KEY

SETTINGS = """\
{
  // The owner's own settings.
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "general": { "enableAutoUpdate": false },
  "privacy": { "usageStatisticsEnabled": false } /* never */
}
"""


class GenerateContent(ScriptedModel):
    def prompts(self, request):
        if ":streamGenerateContent" not in request.path:
            return []
        said = [content for content in request.body["contents"] if content["role"] == "user"]
        return [part.get("text") for content in said for part in content["parts"]]

    def respond(self, request, text, calls):
        parts = [{"text": text}] if text else []
        parts += [{"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in calls]
        answer = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}
        answer["usageMetadata"] = {"promptTokenCount": len(request.text)}  # high, so that compression pays
        return event_stream([answer]) if "alt=sse" in request.path else document(answer)


class Gemini(Driver):
    name = "gemini"
    Model = GenerateContent
    forks = False

    def configure(self):
        self.sandbox.write(".gemini/settings.json", SETTINGS)
        self.env |= {
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",  # or it starts twice, to get a larger heap
        }

    def launch(self, prompt, resume, fork):
        options = ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--output-format", "json"]
        done = self.run("gemini", *options, *(["--resume", resume] if resume else []), "--prompt", prompt)
        return json.loads(done.stdout)["session_id"]

    def ours(self, tool, **arguments):
        return Call(f"mcp_memoryd_{tool}", arguments | {"wait_for_previous": True})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def delegate(self, task):
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": task})]

    def report(self, text):
        return Call("complete_task", {"result": {"response": text}})
