"""Reads Codex's transcripts, which it calls rollouts. What is not understood is passed over."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, entries, turns
from boxmaker.bxctl.capture.logs import SessionLog, files_at, head_of, object_in
from boxmaker.bxctl.link.connection import session_id

REQUEST = r"(?m)^## My request(?: for Codex)?:"  # an editor or the app puts its context before this line
OWN_OPTION = {"options": ["None of the above"]}  # Codex adds it to the agent's
AUTOMATION = r"Automation: .*\nAutomation ID: "
# Without punctuation: hooks join a tool's name to its namespace with nothing between.
OUTSIDE = ("web", "browser", "computer", "readmcpresource", "listmcpresource")
SCRIPT_KEYS = ("cmd", "command", "chars")  # `chars` are typed into a shell that is still running


def logs(path: Path) -> Iterator[SessionLog]:
    for file in files_at(path):
        match head_of(file):
            case {"type": "session_meta", "payload": {"id": str(thread), **head}}:
                parent = head.get("parent_thread_id")
                of_subagent = bool(parent) or "subagent" in str(head.get("source"))
                yield log_of(file, str(head.get("session_id") or parent or thread), of_subagent=of_subagent)


def log_of(path: Path, session: str, *, of_subagent: bool = False) -> SessionLog:
    return SessionLog(path, session, lambda row, memo: _entries(row, memo, path), of_subagent=of_subagent)


def file_of(thread: str, beside: Path) -> Path | None:
    """Finds another thread's rollout. They lie in sessions/YEAR/MONTH/DAY."""
    name = f"rollout-*-{session_id(thread)}.jsonl*"
    top = next((folder for folder in beside.parents if folder.name == "sessions"), beside.parent)
    return next(beside.parent.glob(name), None) or next(top.glob(f"*/*/*/{name}"), None)


def use_of(name: str, arguments: object) -> entries.UsedTool:
    """Names a call for the policy, with its script as a hook would see it."""
    if name == "apply_patch":  # its `command` is a patch, which may hold any words
        return entries.UsedTool(name)
    use = entries.UsedTool(name, arguments, outside=name.replace("_", "").lower().startswith(OUTSIDE))
    match next(filter(None, map(use.arguments.get, SCRIPT_KEYS)), None):
        case [str(shell), "-c" | "-lc", str(script)] if shell.endswith("sh"):
            use.arguments = use.arguments | {"command": script}
        case [*words]:
            use.arguments = use.arguments | {"command": shlex.join(map(str, words))}
        case str(script):
            use.arguments = use.arguments | {"command": script}
    return use


def spoken(*blocks: str) -> str:
    words = context.spoken(*blocks)
    return re.split(REQUEST, words)[-1].strip() if words.startswith(("#", "<")) else words


def _entries(record: Json, memo: Json, path: Path) -> entries.Stream:
    kind, payload = record["type"], record["payload"]
    if kind in ("session_meta", "turn_context"):
        if folder := payload.get("cwd"):
            memo["_branch"] = (payload.get("git") or {}).get("branch") or memo.get("_branch")
            yield entries.InFolder(folder, memo["_branch"])
        memo.setdefault("is_scripted", payload.get("source") in ("exec", "mcp"))
        if parent := payload.get("forked_from_id"):
            yield entries.ForkOf(parent)
    elif kind == "response_item":
        yield from _calls(payload, memo)
    elif kind == "event_msg":
        happened = payload["item"] if payload["type"] == "item_completed" else payload
        yield from _event(happened, record.get("timestamp"), path, memo)


def _event(item: Json, time: str | None, path: Path, memo: Json) -> entries.Stream:
    """Reads an item, or an older rollout's event. Only these show a script's calls, and a `!command`."""
    match item["type"]:
        case "UserMessage" | "user_message":
            yield entries.Prompted(words := spoken(*_texts(item)), time)
            if memo.get("is_scripted") or re.match(AUTOMATION, words):
                yield entries.Scripted()
        case "AgentMessage" | "agent_message":
            yield entries.Replied("\n".join(_texts(item)))
        case "Plan":
            yield entries.Replied(item["text"])
            yield entries.Drafted(turns.fingerprint(spoken(item["text"])))
        case "FileChange" | "patch_apply_end" if item.get("success", item.get("status") == "completed"):
            yield from map(entries.ChangedFile, item.get("changes") or ())
        case "CommandExecution" | "exec_command_end":
            yield use_of("Bash", {"command": item["command"]})
        case "McpToolCall" | "mcp_tool_call_end":
            call = item.get("invocation", item)
            yield entries.UsedTool(f"mcp__{call['server']}__{call['tool']}", call.get("arguments"))
        case "WebSearch":
            yield use_of("web_search", {"query": item.get("query")})
        case "DynamicToolCall":  # a tool of the program that drives Codex
            yield entries.UsedTool(item["tool"], item.get("arguments"), outside=True)
        case "CollabAgentToolCall" if item.get("tool") == "spawn_agent":
            for thread in item.get("receiver_thread_ids") or ():
                yield from _read_by(thread, path)
        case "SubAgentActivity" if item.get("kind") == "started":
            yield from _read_by(item["agent_thread_id"], path)
        case "thread_rolled_back":
            yield entries.Rewound(int(item["num_turns"]))


def _calls(item: Json, memo: Json) -> entries.Stream:
    """Yields the calls that the model asked for, which are written before a long command has ended."""
    match item["type"]:
        case "web_search_call":  # the provider runs it, so no hook fires
            yield use_of("web_search", item.get("action"))
        case "local_shell_call":
            yield use_of("Bash", item.get("action"))
        case "function_call":
            namespace, arguments = item.get("namespace") or "", object_in(item.get("arguments"))
            joint = "__" if namespace.startswith("mcp__") else ""
            yield use_of(namespace.removesuffix("__") + joint + item["name"], arguments)
            if item["name"] == "request_user_input":
                memo["question"] = item["call_id"]
                memo["offered"] = turns.offered([*arguments.get("questions", ()), OWN_OPTION])
                yield from (entries.Replied(asked["question"]) for asked in arguments.get("questions", ()))
        case "function_call_output" if item["call_id"] == memo.get("question"):
            for answer in object_in(item["output"]).get("answers", {}).values():
                said = (part.removeprefix("user_note: ") for part in answer["answers"])
                yield entries.Interjected(", ".join(said), memo.get("offered", ()))


def _read_by(subagent: str, beside: Path) -> entries.Stream:
    if (file := file_of(subagent, beside)) and file != beside:
        yield from entries.readings(log_of(file, subagent).entries())


def _texts(message: Json) -> list[str]:
    if "content" not in message:
        return [message["message"]]
    return [part["text"] for part in message["content"] if part["type"].lower() == "text"]
