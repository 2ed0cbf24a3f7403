"""Codex CLI, and a model that speaks the Responses API."""

import json
import subprocess
import uuid

from tests.e2e.driver import Driver
from tests.e2e.model import Call, ScriptedModel, event_stream
from tests.e2e.sandbox import KEY

SETTINGS = """\
# The owner's own settings.
model = "scripted"
model_provider = "scripted"
sandbox_mode = "danger-full-access"  # or curl could not reach even loopback
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
"""
HOSTED_SEARCH = "web_search"


class Responses(ScriptedModel):
    def prompts(self, request):
        is_side_question = "format" in (request.body.get("text") or {})
        said = [] if is_side_question else request.body["input"]
        return [item for item in said if item.get("role") == "user" or item["type"] == "agent_message"]

    def respond(self, request, text, calls):
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        items = [*([said] if text else []), *map(_item, calls)]
        response = {"id": f"resp_{uuid.uuid4().hex}"}
        return event_stream(
            [
                {"type": "response.created", "response": response},
                *({"type": "response.output_item.done", "item": item} for item in items),
                {"type": "response.completed", "response": response},
            ]
        )


def _item(call):
    if call.name == HOSTED_SEARCH:
        action = {"type": "search", **call.arguments}
        return {"type": "web_search_call", "id": call.id, "status": "completed", "action": action}
    if isinstance(call.arguments, str):  # a script
        return {"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": call.arguments}
    namespace, _, name = call.name.rpartition(".")
    item = {
        "type": "function_call",
        "call_id": call.id,
        "name": name,
        "arguments": json.dumps(call.arguments),
    }
    return item | ({"namespace": namespace} if namespace else {})


class Codex(Driver):
    name = "codex"
    Model = Responses
    options = ()

    def configure(self):
        self.settings = self.sandbox.write(".codex/config.toml", SETTINGS.format(url=self.model.url))
        self.env["SCRIPTED_KEY"] = KEY

    def launch(self, prompt, resume, fork):
        past = ["resume", resume] if resume else ["fork", fork] if fork else []
        events = self.run("codex", "exec", "--json", *self.options, *past, prompt).stdout
        return json.loads(events.splitlines()[0])["thread_id"]

    def ours(self, tool, **arguments):
        return Call(f"mcp__memoryd.{tool}", arguments)

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def delegate(self, task):
        def wait(request):
            agent = json.loads(request.body["input"][-1]["output"])["agent_id"]
            return Call("multi_agent_v1.wait_agent", {"targets": [agent], "timeout_ms": 300_000})

        return [Call("multi_agent_v1.spawn_agent", {"message": task}), wait]

    def approve_hookup(self):
        """What `/hooks` does, with the hashes that Codex itself works out."""
        with self.settings.open("a") as settings:
            for hook in self.hooks():
                settings.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def hooks(self):
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with self.sandbox.running("codex", "app-server", env=self.env, **pipes) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        return reply["result"]["data"][0]["hooks"]
