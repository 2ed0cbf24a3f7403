"""Reads Hermes's messages, as its provider sends them and as its SQLite file holds them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from boxmaker.bxcore.text import Json, load_json
from boxmaker.bxctl.capture import context, entries, turns
from boxmaker.bxctl.capture.logs import SessionLog, databases_at, object_in, select
from boxmaker.bxctl.sessions.forwarding import OWN_NAMES, changed_by, text_of
from boxmaker.bxctl.trust import outside

Told = dict[str, list[list[str]]]  # the steps of each turn, by its prompt

_SESSIONS = "SELECT * FROM sessions WHERE source NOT IN ('cron', 'subagent', 'tool') ORDER BY started_at"
_MESSAGES = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
_IN_PARTS = "\0json:"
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


def logs(path: Path) -> Iterator[SessionLog]:
    for file in databases_at(path, "sessions", "messages"):
        told: dict[str, Told] = {}  # shared by a session and those that go on from it
        for session in select(file, _SESSIONS):
            told[session["id"]] = told.get(session["parent_session_id"], defaultdict(list))
            yield SessionLog(
                file, session["id"], partial(_of_row, told[session["id"]]), rows=_rows(file, session)
            )


def use_of(tool: str, arguments: object) -> entries.UsedTool:
    is_outside = outside.matches(tool, OUTSIDE_TOOLS)
    return entries.UsedTool(OWN_NAMES.get(tool, tool), arguments, outside=is_outside)


def spoken(prompt: str) -> str:
    """Returns a prompt without what `@file:`, `@url:` or a skill has added."""
    typed = re.split(_ATTACHED, prompt, maxsplit=1)[0]
    skill = re.match(_SKILL, typed)
    words = context.spoken(skill[1] if skill else re.sub(_QUOTE, "", typed))
    return "" if words.startswith((*_NOTICES, *_SUMMARIES)) else words


def brought_by(prompt: str) -> entries.Stream:
    """Yields the pages that `@url:` has fetched, with no tool call."""
    for attached in re.split(_ATTACHED, prompt, maxsplit=1)[1:]:
        for address in re.findall(r"(?m)^\N{GLOBE WITH MERIDIANS} @url:[`'\"]?([^\s`'\"]*)", attached):
            yield entries.UsedTool("@url", {"url": address}, outside=True)


def by_turn(messages: Iterable[Json]) -> Iterator[list[Json]]:
    turn: list[Json] = []
    for message in messages:
        if turn and message["role"] == "user" and not text_of(message).startswith(_NUDGES):
            yield turn
            turn = []
        turn.append(message)
    if turn:
        yield turn


def said_in(turn: list[Json]) -> tuple[str, list[str]]:
    """Returns the owner's words, and the agent's."""
    replies = [text_of(message).strip() for message in turn if message["role"] == "assistant"]
    words = spoken(text_of(turn[0])) if turn[0]["role"] == "user" else ""
    return words, [reply for reply in replies if reply and not reply.startswith(_SUMMARIES)]


def steps_in(turn: list[Json]) -> list[str]:
    """Lists what tells a turn from others: a provider learns no ids, and a compaction rewrites them."""
    steps = [said_in(turn)[0]]
    for message in (message for message in turn if message["role"] == "assistant"):
        steps += said_in([message])[1] + [str(call.get("id")) for call in message.get("tool_calls") or []]
    return steps


def entries_of(turn: list[Json], time: str | float | None = None, occurrence: int = 1) -> entries.Stream:
    words, replies = said_in(turn)
    yield entries.Prompted(
        words, time, key=f"hermes-{turns.fingerprint(' '.join(steps_in(turn)))}-{occurrence}"
    )
    yield from map(entries.Replied, replies)
    results = {message.get("tool_call_id"): text_of(message) for message in turn if message["role"] == "tool"}
    for message in turn:
        if message["role"] == "user":
            yield from brought_by(text_of(message))
        for call in message.get("tool_calls") or []:
            yield from _of_call(call.get("function"), results.get(call.get("id"), ""))


def _of_call(function: Json | None, result: str) -> entries.Stream:
    if not function:
        yield entries.ReadOutside("a damaged tool call in the history")
        return
    written, outcome = function.get("arguments"), object_in(result)
    use = use_of(function["name"], object_in(written) or {"command": written})
    yield use
    if use.name in EDITORS and result and not outcome.get("error"):
        yield from changed_by(use.arguments)
    elif use.name == "clarify" and (answer := outcome.get("user_response")):
        options = outcome.get("choices_offered") or use.arguments.get("choices")
        yield entries.Interjected(str(answer), turns.offered([{"options": options}]))


def _rows(file: Path, session: Json) -> Iterator[Json]:
    yield session
    rows = select(file, _MESSAGES, session["id"])
    kept = (row for row in rows if row.get("active", True) or row.get("compacted"))  # the rest was undone
    yield from ({"turn": turn} for turn in by_turn(map(_decoded, kept)))


def _decoded(row: Json) -> Json:
    content = row["content"] or ""
    try:
        parts = load_json(content.removeprefix(_IN_PARTS)) if content.startswith(_IN_PARTS) else content
        return row | {"content": parts, "tool_calls": load_json(row["tool_calls"] or "[]")}
    except ValueError:
        return row | {"content": "", "tool_calls": [{}]}


def _of_row(told: Told, row: Json, memo: Json) -> entries.Stream:
    if turn := row.get("turn"):
        words, *steps = steps_in(turn)
        stream = entries_of(turn, turn[0]["timestamp"])
        # A branch and a compaction write earlier turns again, whole or only their start.
        is_repeat = any(earlier[: len(steps)] == steps for earlier in told[words])
        told[words].append(steps)
        yield from entries.readings(stream) if is_repeat else stream
        return
    if row["parent_session_id"]:
        yield entries.ForkOf(row["parent_session_id"])
    if row["source"] not in LOCAL_PLATFORMS:
        is_direct = row.get("chat_type") == "dm" and row["user_id"]
        yield entries.InChat(f"{row['source']}:{row['user_id']}" if is_direct else None)
    elif folder := row.get("cwd"):
        yield entries.InFolder(folder)
