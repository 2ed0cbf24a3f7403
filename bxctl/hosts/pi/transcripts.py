"""Reads Pi's transcripts. One is a tree, whose branches are all read, in the order in which they grew.

Our extension stamps each prompt with its `source`, whether the run was `attended`, and what was `typed`.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, entries
from boxmaker.bxctl.capture.logs import SessionLog, files_at, head_of
from boxmaker.bxctl.sessions import forwarding
from boxmaker.bxctl.trust.policy import OWN_PREFIX, SERVER

EDITORS = ("edit", "write")
# The calls within a `codemode` script are each judged by themselves.
HARMLESS = (*EDITORS, "bash", "powershell", "read", "grep", "find", "ls", "codemode", "tool_search")


def logs(path: Path) -> Iterator[SessionLog]:
    # OpenClaw once wrote this format too, for chats that may be anybody's.
    for file in (file for file in files_at(path) if not file.absolute().match("agents/*/sessions/*")):
        match head_of(file):
            case {"type": "session", "id": str(session), "cwd": _}:
                yield SessionLog(file, session, entries_of)


def use_of(tool: str, arguments: object) -> entries.UsedTool:
    """Names a call for the policy. A plain `bxctl mcp` is a session of its own, so it counts as outside."""
    name = forwarding.OWN_NAMES.get(tool) or tool.replace(OWN_PREFIX, f"mcp__plain_{SERVER}__")
    return entries.UsedTool(name, arguments, outside=tool not in HARMLESS)


def spoken(prompt: str, stamp: Json) -> str:
    """Returns a prompt as the owner typed it, without the text of a skill or of the files that `@` named."""
    if stamp.get("source") == "extension":
        return ""
    words = stamp.get("typed", prompt)
    if skill := re.match(r'<skill name="([^"]+)"', words):
        words = f"/skill:{skill[1]} " + words.rpartition("</skill>")[2].strip()
    return context.spoken(words.rpartition("</file>")[2] if words.startswith('<file name="') else words)


def entries_of(record: Json, memo: Json) -> entries.Stream:
    if record["type"] == "session":
        yield entries.InFolder(record["cwd"])
        if parent := record.get("parentSession"):  # a path that ends in TIME_ID.jsonl
            memo["parent"], memo["forked"] = Path(parent).stem.split("_", 1)[-1], record["timestamp"]
            yield entries.ForkOf(memo["parent"])
    elif record["type"] == "message":
        copied_from = memo["parent"] if record["timestamp"] < memo.get("forked", "") else None
        yield from _of_message(record["message"], record["timestamp"], copied_from, memo)
    elif record["type"] == "custom_message" and memo.pop("has_answered", False):
        yield entries.Prompted("", record["timestamp"])  # an extension has set the agent going


def _of_message(message: Json, time: str, copied_from: str | None, memo: Json) -> entries.Stream:
    role, edits = message["role"], memo.setdefault("_edits", {})
    if role == "user":
        memo["has_answered"], stamp = False, message.get(SERVER, {})
        yield entries.Prompted(spoken(forwarding.text_of(message), stamp), time, copied_from)
        if stamp.get("attended") is False:
            yield entries.Scripted()
    elif role == "assistant":
        memo["has_answered"] = message.get("stopReason") == "stop"
        yield entries.Replied(forwarding.text_of(message))
        for call in (part for part in message["content"] if part["type"] == "toolCall"):
            yield from (found := list(_of_call(call)))
            edits[call["id"]] = [entry.path for entry in found if isinstance(entry, entries.ChangedFile)]
    elif role == "toolResult":
        paths, nested = edits.pop(message["toolCallId"], []), message.get("nestedCalls") or {}
        yield from (entries.ChangedFile(path, failed=True) for path in paths if message.get("isError"))
        yield from (entry for call in nested.get("calls", []) for entry in _of_call(call))
        if nested.get("complete") is False:
            yield entries.ReadOutside("a script whose calls the transcript does not hold in full")
    elif role == "bashExecution" and not message.get("excludeFromContext"):
        yield entries.UsedTool("bash", {"command": message["command"]})


def _of_call(call: Json) -> entries.Stream:
    yield (use := use_of(call["name"], call.get("arguments")))
    if use.name in EDITORS:
        yield from forwarding.changed_by(use.arguments)
