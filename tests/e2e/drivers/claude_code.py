"""Claude Code, and a model that speaks the Messages API."""

import json
import uuid

from tests.e2e.driver import Driver
from tests.e2e.model import Call, ScriptedModel, document, event_stream
from tests.e2e.sandbox import KEY

QUIET = (
    *("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"),
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
)


class Messages(ScriptedModel):
    def prompts(self, request):
        if not request.body.get("tools") or "count_tokens" in request.path:
            return []
        contents = [message["content"] for message in request.body["messages"] if message["role"] == "user"]
        blocks = [
            block for content in contents for block in ([content] if isinstance(content, str) else content)
        ]
        return [block for block in blocks if isinstance(block, str) or block["type"] == "text"]

    def respond(self, request, text, calls):
        if "count_tokens" in request.path:
            return document({"input_tokens": 100})
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
        message |= {"model": request.body["model"], "usage": {"input_tokens": 100, "output_tokens": 10}}
        if not request.body.get("stream"):
            return document(
                message | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
            )
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})] if text else []
        blocks += [
            (
                {"type": "tool_use", "id": call.id, "name": call.name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
            )
            for call in calls
        ]
        events = [{"type": "message_start", "message": message}]
        for index, (start, delta) in enumerate(blocks):
            events += [
                {"type": "content_block_start", "index": index, "content_block": start},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        ending = {"stop_reason": "tool_use" if calls else "end_turn"}
        events.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}})
        return event_stream([*events, {"type": "message_stop"}])


class ClaudeCode(Driver):
    name = "claude-code"
    Model = Messages

    def configure(self):
        allowed = ["Bash", "Write", "Edit", "Read", "WebSearch", "WebFetch", "Agent", "Skill"]
        self.sandbox.write(".claude/settings.json", {"permissions": {"allow": allowed}})
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(self.sandbox.project): {"hasTrustDialogAccepted": True}},
        }
        self.sandbox.write(".claude.json", state)
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            **dict.fromkeys(QUIET, "1"),
        }
        self.folder = self.sandbox.project

    def launch(self, prompt, resume, fork):
        past = ["--resume", resume] if resume else ["--resume", fork, "--fork-session"] if fork else []
        options = ["--permission-mode", "default", "--output-format", "json", *past]
        done = self.run("claude", "-p", *options, prompt, cwd=self.folder)
        return json.loads(done.stdout.splitlines()[-1])["session_id"]

    def ours(self, tool, **arguments):
        return Call(f"mcp__memoryd__{tool}", arguments)

    def shell(self, command):
        return Call("Bash", {"command": command})

    def delegate(self, task):
        # It runs in the background: the turn ends, and a notification starts the next.
        return [Call("Agent", {"description": "Help", "prompt": task}), "A helper is on it."]
