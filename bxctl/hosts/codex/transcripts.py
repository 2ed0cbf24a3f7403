"""Reads Codex's transcripts, which it calls rollouts. What is not understood is passed over."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, turns
from boxmaker.bxctl.capture.entries import (
    ChangedFile,
    Drafted,
    ForkOf,
    InFolder,
    Interjected,
    LogEntry,
    Prompted,
    ReadOutside,
    Replied,
    Rewound,
    Scripted,
    UsedTool,
)
from boxmaker.bxctl.capture.logs import SessionLog, first_records
from boxmaker.bxctl.hosts.codex.tools import use_of
from boxmaker.bxctl.link.connection import session_id

ENDINGS = (".jsonl", ".jsonl.zst")  # Codex compresses those that it has not used for a while
REQUEST = r"(?m)^## My request(?: for Codex)?:"  # an editor or the app puts its context before this line
OWN_OPTION = {"options": ["None of the above"]}  # Codex adds it to the agent's
AUTOMATION = r"Automation: .*\nAutomation ID: "


def logs(path: Path) -> Iterator[SessionLog]:
    for file in sorted(path.rglob("*.jsonl*")) if path.is_dir() else [path]:
        if (head := head_of(file)) and isinstance(thread := head.get("id"), str):
            parent = head.get("parent_thread_id")
            of_subagent = bool(parent) or "subagent" in str(head.get("source"))
            yield log_of(file, str(head.get("session_id") or parent or thread), of_subagent=of_subagent)


def log_of(path: Path, session: str, *, of_subagent: bool = False) -> SessionLog:
    return SessionLog(path, session, lambda row, memo: _entries(row, memo, path), of_subagent=of_subagent)


def head_of(path: Path) -> Json:
    """Returns what the first line says of the thread. Empty if the file is not a rollout."""
    with suppress(OSError):
        for record in first_records(path, most=1) if path.name.lower().endswith(ENDINGS) else ():
            if record.get("type") == "session_meta" and isinstance(record.get("payload"), dict):
                return dict(record["payload"])
    return {}


def file_of(thread: str, beside: Path) -> Path | None:
    """Finds another thread's rollout. They lie in sessions/YEAR/MONTH/DAY."""
    name = f"rollout-*-{session_id(thread)}.jsonl*"
    top = next((folder for folder in beside.parents if folder.name == "sessions"), beside.parent)
    return next(beside.parent.glob(name), None) or next(top.glob(f"*/*/*/{name}"), None)


def spoken(*blocks: str) -> str:
    words = context.spoken(*blocks)
    return re.split(REQUEST, words)[-1].strip() if words.startswith(("#", "<")) else words


def _prompt(blocks: list[str], time: str | None, memo: Json) -> Iterator[LogEntry]:
    yield Prompted(words := spoken(*blocks), time)
    if memo.get("is_scripted") or re.match(AUTOMATION, words):
        yield Scripted()


def _entries(record: Json, memo: Json, path: Path) -> Iterator[LogEntry]:
    kind, payload = record["type"], record["payload"]
    if kind in ("session_meta", "turn_context"):
        if folder := payload.get("cwd"):
            memo["_branch"] = (payload.get("git") or {}).get("branch") or memo.get("_branch")
            yield InFolder(folder, memo["_branch"])
        memo.setdefault("is_scripted", payload.get("source") in ("exec", "mcp"))
        if parent := payload.get("forked_from_id"):
            yield ForkOf(parent)
    elif kind == "response_item":
        yield from _calls(payload, memo)
    elif kind == "event_msg" and payload["type"] == "item_completed":
        yield from _item(payload["item"], record.get("timestamp"), path, memo)
    elif kind == "event_msg":
        yield from _event(payload, record.get("timestamp"), memo)


def _item(item: Json, time: str | None, path: Path, memo: Json) -> Iterator[LogEntry]:
    """Calls that a script makes, and commands that the owner types after `!`, show only as items."""
    match item["type"]:
        case "UserMessage":
            yield from _prompt(_texts(item), time, memo)
        case "AgentMessage":
            yield Replied("\n".join(_texts(item)))
        case "Plan":
            yield Replied(item["text"])
            yield Drafted(turns.fingerprint(spoken(item["text"])))
        case "FileChange" if item.get("status") == "completed":
            yield from map(ChangedFile, item["changes"])
        case "CommandExecution":
            yield use_of("Bash", {"command": item["command"]})
        case "McpToolCall":
            yield _mcp_call(item)
        case "WebSearch":
            yield use_of("web_search", {"query": item.get("query")})
        case "DynamicToolCall":  # a tool of the program that drives Codex
            yield UsedTool(item["tool"], item.get("arguments"), outside=True)
        case "CollabAgentToolCall" if item.get("tool") == "spawn_agent":
            for thread in item.get("receiver_thread_ids") or ():
                yield from _read_by(thread, path)
        case "SubAgentActivity" if item.get("kind") == "started":
            yield from _read_by(item["agent_thread_id"], path)


def _event(event: Json, time: str | None, memo: Json) -> Iterator[LogEntry]:
    """Reads the events that older rollouts have in place of items."""
    match event["type"]:
        case "user_message":
            yield from _prompt([event["message"]], time, memo)
        case "agent_message":
            yield Replied(event["message"])
        case "patch_apply_end" if event.get("success"):
            yield from map(ChangedFile, event.get("changes") or ())
        case "exec_command_end":
            yield use_of("Bash", {"command": event["command"]})
        case "mcp_tool_call_end":
            yield _mcp_call(event["invocation"])
        case "thread_rolled_back":
            yield Rewound(int(event["num_turns"]))


def _calls(item: Json, memo: Json) -> Iterator[LogEntry]:
    """Yields the calls that the model asked for, which are written before a long command has ended."""
    match item["type"]:
        case "web_search_call":  # the provider runs it, so no hook fires
            yield use_of("web_search", item.get("action"))
        case "local_shell_call":
            yield use_of("Bash", item.get("action"))
        case "function_call":
            namespace, arguments = item.get("namespace") or "", _object_in(item.get("arguments"))
            joint = "__" if namespace.startswith("mcp__") else ""
            yield use_of(namespace.removesuffix("__") + joint + item["name"], arguments)
            if item["name"] == "request_user_input":
                memo["question"] = item["call_id"]
                memo["offered"] = turns.offered([*arguments.get("questions", ()), OWN_OPTION])
                yield from (Replied(asked["question"]) for asked in arguments.get("questions", ()))
        case "function_call_output" if item["call_id"] == memo.get("question"):
            for answer in _object_in(item["output"]).get("answers", {}).values():
                said = (part.removeprefix("user_note: ") for part in answer["answers"])
                yield Interjected(", ".join(said), memo.get("offered", ()))


def _mcp_call(call: Json) -> UsedTool:
    return UsedTool(f"mcp__{call['server']}__{call['tool']}", call.get("arguments"))


def _read_by(subagent: str, beside: Path) -> Iterator[LogEntry]:
    if (file := file_of(subagent, beside)) and file != beside:
        entries = log_of(file, subagent).entries()
        yield from (entry for entry in entries if isinstance(entry, UsedTool | ReadOutside))


def _texts(message: Json) -> list[str]:
    return [part["text"] for part in message["content"] if part["type"].lower() == "text"]


def _object_in(written: object) -> Json:
    """Parses a call's arguments. A model may write some that are not JSON, and Codex then runs nothing."""
    with suppress(ValueError, TypeError):
        return dict(json.loads(str(written)))
    return {}
