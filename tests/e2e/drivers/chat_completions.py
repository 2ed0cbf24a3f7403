"""OpenAI's Chat Completions, which OpenCode, OpenClaw and Hermes all speak."""

import json

from tests.e2e.model import ScriptedModel, document, event_stream

MODEL = "scripted"
USAGE = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}


class ChatModel(ScriptedModel):
    def prompts(self, request):
        messages = request.body["messages"] if request.body.get("tools") else []
        return [message["content"] for message in messages if message["role"] == "user"]

    def respond(self, request, text, calls):
        message = {"role": "assistant", "content": text}
        if calls:
            message["tool_calls"] = [
                {
                    "index": index,
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
                }
                for index, call in enumerate(calls)
            ]
        head = {"id": "chat", "model": MODEL, "created": 1}
        end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        if not request.body.get("stream"):
            return document(head | {"choices": [end | {"message": message}], "usage": USAGE})
        chunks = [
            {"choices": [{"index": 0, "delta": message}]},
            {"choices": [end | {"delta": {}}], "usage": USAGE},
        ]
        kind, body = event_stream([head | chunk for chunk in chunks])
        return kind, body + "data: [DONE]\n\n"
