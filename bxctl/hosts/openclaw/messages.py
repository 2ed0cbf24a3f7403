"""Reads OpenClaw's tools and messages, as its plugin sends them."""

from collections.abc import Iterator

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context
from boxmaker.bxctl.capture.entries import LogEntry, ReadOutside, Replied, UsedTool
from boxmaker.bxctl.sessions import forwarding

EDITORS = ("write", "edit", "apply_patch")
# It has many more, and plugins add their own, so all but these read outside.
HARMLESS = (
    *(*EDITORS, "read", "ls", "grep", "find", "exec", "bash", "process", "wait"),
    *("memory_search", "memory_get"),
    *("tool_search", "tool_describe", "tool_search_code", "session_status", "ask_user", "heartbeat_respond"),
    *("sessions_yield", "subagents", "agents_list", "agents_wait", "automations", "cron", "progress_card"),
    *("get_goal", "create_goal", "update_goal", "tts", "image_generate", "music_generate", "video_generate"),
)
_SENDING = ("send", "reply", "react", "edit", "delete", "poll")
_SILENCES = ("", "NO_REPLY", "HEARTBEAT_OK")
_INTERNAL = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"
_EXTERNAL = "<<<EXTERNAL_UNTRUSTED_CONTENT"


def use_of(tool: str, arguments: object) -> UsedTool:
    given = arguments if isinstance(arguments, dict) else {}
    if tool == "tool_call":
        return use_of(str(given.get("id")).removeprefix("openclaw:core:"), given.get("args"))
    is_harmless = (
        tool in HARMLESS
        or (tool == "message" and given.get("action") in _SENDING)
        or (tool == "sessions_spawn" and given.get("runtime") != "acp")  # an ACP agent fires no hooks
        or (tool in ("view_image", "pdf") and "://" not in str(given))
    )
    name = f"mcp__{tool}" if "__" in tool else forwarding.OWN_NAMES.get(tool, tool)
    return UsedTool(name, given, outside=not is_harmless)


def spoken(prompt: str) -> str:
    return context.spoken(prompt.partition(_INTERNAL)[0].partition(_EXTERNAL)[0])


def brought_by(prompt: str) -> Iterator[LogEntry]:
    if _EXTERNAL in prompt:
        yield ReadOutside("a mail, a webhook or an attachment")


def readings(messages: list[Json]) -> Iterator[LogEntry]:
    for message in messages:
        if message["role"] == "user":
            yield from brought_by(forwarding.text_of(message))
        elif message["role"] == "bashExecution":
            yield UsedTool("exec", {"command": message.get("command")})
        for call in _calls(message):
            yield use_of(call["name"], call.get("arguments"))


def hides_readings(messages: list[Json]) -> bool:
    """Tells whether some of what the model was given is in a summary, or came from a subagent."""
    tools = {entry.name for entry in readings(messages) if isinstance(entry, UsedTool)}
    return "sessions_spawn" in tools or any(message["role"].endswith("Summary") for message in messages)


def work_in(messages: list[Json]) -> Iterator[LogEntry]:
    """Returns what the agent said, and the files that it changed."""
    done = {message.get("toolCallId") for message in messages if not message.get("isError")}
    for message in messages:
        words = forwarding.text_of(message).strip()
        if message["role"] == "assistant" and words not in _SILENCES:
            yield Replied(words)
        for call in _calls(message):
            use = use_of(call["name"], call.get("arguments"))
            if use.name in EDITORS and call["id"] in done:
                yield from forwarding.changed_by(use.arguments)
            elif use.name == "message" and use.arguments.get("action") == "send" and call["id"] in done:
                yield Replied(str(use.arguments.get("message") or ""))  # how it answers in some chats


def _calls(message: Json) -> list[Json]:
    content = message.get("content")
    return [part for part in content if part["type"] == "toolCall"] if isinstance(content, list) else []
