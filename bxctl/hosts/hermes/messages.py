"""Reads Hermes's messages, as its provider sends them and as its database holds them."""

import json
import re
from collections.abc import Iterable, Iterator

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, turns
from boxmaker.bxctl.capture.entries import Interjected, LogEntry, Prompted, ReadOutside, Replied, UsedTool
from boxmaker.bxctl.sessions import forwarding
from boxmaker.bxctl.trust import outside

LOCAL_PLATFORMS = ("cli", "tui", "desktop", "acp")
# What its subagents, scripts and old sessions have read is out of our sight.
OUTSIDE_TOOLS = (
    *("web_*", "browser_*", "x_search", "computer_use", "vision_analyze", "video_analyze"),
    *("discord*", "feishu_*", "yb_*", "delegate_task", "execute_code", "session_search"),
)
EDITORS = ("write_file", "patch")

# Hermes sends all of these as the user's messages.
_NOTICES = ("[IMPORTANT:", "[SYSTEM:", "[ASYNC DELEGATION")
_NUDGES = ("[System:", "[Your active task list")  # within a turn
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
_SKILL = (
    r"(?s)\[IMPORTANT: The user has invoked.*alongside the skill invocation: (.*?)(?:\n\n\[Runtime note:|\Z)"
)
_QUOTE = r'(?s)\A\[Replying to[ a-z]*: ".*"\]\n\n'
_ATTACHED = r"(?m)^--- (?:Attached Context|Context Warnings) ---$"


def use_of(tool: str, arguments: object) -> UsedTool:
    is_outside = outside.matches(tool, OUTSIDE_TOOLS)
    return UsedTool(forwarding.OWN_NAMES.get(tool, tool), arguments, outside=is_outside)


def spoken(prompt: str) -> str:
    """Returns a prompt without what `@file:`, `@url:` or a skill has added."""
    typed = re.split(_ATTACHED, prompt, maxsplit=1)[0]
    skill = re.match(_SKILL, typed)
    words = context.spoken(skill[1] if skill else re.sub(_QUOTE, "", typed))
    return "" if words.startswith((*_NOTICES, *_SUMMARIES)) else words


def brought_by(prompt: str) -> Iterator[LogEntry]:
    """Yields the pages that `@url:` has fetched, with no tool call."""
    for attached in re.split(_ATTACHED, prompt, maxsplit=1)[1:]:
        for address in re.findall(r"(?m)^\N{GLOBE WITH MERIDIANS} @url:[`'\"]?([^\s`'\"]*)", attached):
            yield UsedTool("@url", {"url": address}, outside=True)


def by_turn(messages: Iterable[Json]) -> Iterator[list[Json]]:
    turn: list[Json] = []
    for message in messages:
        if turn and message["role"] == "user" and not _text(message).startswith(_NUDGES):
            yield turn
            turn = []
        turn.append(message)
    if turn:
        yield turn


def said_in(turn: list[Json]) -> tuple[str, list[str]]:
    """Returns the owner's words, and the agent's."""
    replies = [_text(message).strip() for message in turn if message["role"] == "assistant"]
    words = spoken(_text(turn[0])) if turn[0]["role"] == "user" else ""
    return words, [reply for reply in replies if reply and not reply.startswith(_SUMMARIES)]


def steps_in(turn: list[Json]) -> list[str]:
    """Lists what tells a turn from others: a provider learns no ids, and a compaction rewrites them."""
    steps = [said_in(turn)[0]]
    for message in (message for message in turn if message["role"] == "assistant"):
        steps += said_in([message])[1] + [str(call.get("id")) for call in message.get("tool_calls") or []]
    return steps


def entries(turn: list[Json], time: str | None = None, occurrence: int = 1) -> Iterator[LogEntry]:
    words, replies = said_in(turn)
    yield Prompted(words, time, key=f"hermes-{turns.fingerprint(' '.join(steps_in(turn)))}-{occurrence}")
    yield from map(Replied, replies)
    results = {message.get("tool_call_id"): _text(message) for message in turn if message["role"] == "tool"}
    for message in turn:
        if message["role"] == "user":
            yield from brought_by(_text(message))
        for call in message.get("tool_calls") or []:
            yield from _of_call(call.get("function"), results.get(call.get("id"), ""))


def _of_call(function: Json | None, result: str) -> Iterator[LogEntry]:
    if not function:
        yield ReadOutside("a damaged tool call in the history")
        return
    written = function.get("arguments")
    use = use_of(function["name"], _object(written) or {"command": written})
    yield use
    if use.name in EDITORS and result and not _object(result).get("error"):
        yield from forwarding.changed_by(use.arguments)
    elif use.name == "clarify" and (answer := _object(result).get("user_response")):
        yield Interjected(
            str(answer),
            turns.offered(
                [{"options": _object(result).get("choices_offered") or use.arguments.get("choices")}]
            ),
        )


def _object(written: object) -> Json:
    try:
        value = json.loads(written) if isinstance(written, str) else written
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _text(message: Json) -> str:
    return forwarding.text_of(message.get("content"))
