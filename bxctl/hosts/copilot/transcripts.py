"""Reads Copilot CLI's transcripts. A subagent's events lie among its parent's, with an `agentId`."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, entries, turns
from boxmaker.bxctl.capture.logs import SessionLog, files_at, head_of
from boxmaker.bxctl.hosts.copilot import describe
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.sessions import forwarding
from boxmaker.bxctl.trust.policy import OWN_PREFIX, SERVER

EDITORS = ("create", "edit", "str_replace_editor", "apply_patch")
HARMLESS = (
    *(*EDITORS, "view", "grep", "rg", "glob", "lsp", "sql", "skill", "ask_user", "manage_schedule"),
    *("bash", "local_shell", "read_bash", "write_bash", "stop_bash", "list_bash"),
    *("task", "read_agent", "write_agent", "list_agents", "task_complete", "exit_plan_mode", "update_todo"),
    *("report_intent", "store_memory", "vote_memory", "tool_search_tool", "fetch_copilot_cli_documentation"),
    # Hooks are given these names in place of some of those.
    *("Bash", "Read", "Write", "Edit", "Grep", "Glob", "AskUserQuestion", "TodoWrite", "Agent"),
)
LOCAL_ATTACHMENTS = ("file", "directory", "selection", "blob")
FROM_ELSEWHERE = "a message from another session"
FORKED = r"Forked from .*?([\da-f-]{36})\)? as "
WAITS, WAIT_SECONDS, TAIL_BYTES = 100, 0.02, 400


def logs(path: Path) -> Iterator[SessionLog]:
    for file in files_at(path):
        match head_of(file):
            case {"type": "session.start", "data": {"sessionId": str(session)}}:
                yield SessionLog(file, session, _entries)


def live_log(session: str) -> SessionLog:
    path = describe().folder / "session-state" / session_id(session) / "events.jsonl"
    return SessionLog(path, session, _entries)


def wait_until_written(path: Path, moment: str) -> bool:
    """Waits until the transcript has all up to a hook's `moment`. It is written late, and logs hooks too."""
    for _ in range(WAITS):
        with suppress(OSError), path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            if max(re.findall(rb'"timestamp": ?"([^"]+)"', file.read()), default=b"") >= moment.encode():
                return True
        time.sleep(WAIT_SECONDS)
    return False


def use_of(tool: str, arguments: object) -> entries.UsedTool:
    """Names a call for the policy. An MCP tool is `SERVER-TOOL` here, and no other name has a dash."""
    name = f"mcp__{tool}".replace(f"mcp__{SERVER}-", OWN_PREFIX) if "-" in tool else tool
    given = {"patch": arguments} if isinstance(arguments, str) else arguments
    use = entries.UsedTool(name, given, outside=tool not in HARMLESS)
    if tool == "write_bash":  # it types into a shell that is still running
        use.arguments = {"command": use.arguments.get("input")}
    return use


def asked(prompt: str) -> str:
    """Returns what a hook's prompt asks for, without the text of a skill, a mode or a notification."""
    if skill := re.search(r"(?s)<skill-context (?:.*\nARGUMENTS: (.*))?.*</skill-context>", prompt):
        prompt = skill[1] or ""
    is_news = prompt.startswith(("<system_notification>", "[Scheduled prompt #"))
    return "" if is_news else context.spoken(re.sub(r"(?s)\A\[\[PLAN]](.*?\nMy request: )?", "", prompt))


def _entries(record: Json, memo: Json) -> entries.Stream:
    kind, data, edits = record["type"], record["data"], memo.setdefault("_edits", {})
    if kind in ("tool.execution_start", "tool.user_requested"):
        yield (use := use_of(data["toolName"], data.get("arguments")))
        if use.name in EDITORS and use.arguments.get("command") != "view":
            edits[data["toolCallId"]] = list(forwarding.changed_by(use.arguments))
            yield from edits[data["toolCallId"]]
    elif kind == "tool.execution_complete" and not data["success"]:
        yield from (entries.ChangedFile(edit.path, failed=True) for edit in edits.pop(data["toolCallId"], []))
    elif kind == "assistant.message" and "web_search" in str(data.get("serverTools")):
        yield entries.ReadOutside("a search by the model's provider")
    if not (record.get("agentId") or data.get("parentToolCallId")):
        yield from _of_main_agent(record, memo)


def _of_main_agent(record: Json, memo: Json) -> entries.Stream:
    kind, data = record["type"], record["data"]
    if kind in ("session.start", "session.resume", "session.context_changed"):
        if folder := (data.get("context") or data).get("cwd"):
            yield entries.InFolder(folder)
    elif kind == "user.message":
        memo["has_answered"] = False
        yield from _of_prompt(record)
    elif kind == "system.message":  # which follows a prompt, and only when it has changed
        memo["is_scripted"] = "running in non-interactive mode" in data["content"].partition("\n")[0]
    elif kind == "assistant.turn_start" and memo.get("is_scripted"):
        yield entries.Scripted()
    elif kind == "assistant.message":
        memo["has_answered"] = not data.get("toolRequests")
        yield entries.Replied(data["content"])
    elif kind == "session.task_complete":
        yield entries.Replied(data.get("summary") or "")
    elif kind == "system.notification":
        if memo.pop("has_answered", False):  # a background task has set the agent going
            yield _prompted("", record)
        if data["kind"]["type"] == "new_inbox_message":
            yield entries.ReadOutside(FROM_ELSEWHERE)
    elif kind == "human_response.recorded" and data["actor"] == "human_response":
        if (response := data["response"])["responseKind"] == "ask_user":
            yield entries.Replied(response["message"])
            offered = turns.offered([{"options": list(_texts_in(response["requestedSchema"]))}])
            yield entries.Interjected(", ".join(_texts_in(response.get("content"))), offered)
    elif kind in ("session.compaction_complete", "session.context_cleared"):
        yield entries.Compacted()
    elif kind == "session.handoff":
        yield entries.ReadOutside("a session that was handed over from another machine")
    elif kind == "session.info" and (fork := re.match(FORKED, data["message"])):
        yield entries.ForkOf(fork[1], copied=True)


def _of_prompt(record: Json) -> entries.Stream:
    data, source = record["data"], record["data"].get("source") or "user"
    if not source.startswith("skill"):  # whose text joins the open turn
        yield _prompted(context.spoken(data["content"]), record)
        if source != "user" or data.get("isAutopilotContinuation"):
            yield entries.NotOwners()
    if source.startswith("agent-"):
        yield entries.ReadOutside(FROM_ELSEWHERE)
    for attachment in data.get("attachments") or []:
        if attachment["type"] not in LOCAL_ATTACHMENTS:
            yield entries.ReadOutside(f"an attachment: {attachment.get('url') or attachment['type']}")


def _prompted(words: str, record: Json) -> entries.Prompted:
    """Starts a turn that goes by its record's id, since the same words may come again after a rewind."""
    return entries.Prompted(words, record["timestamp"], key=f"copilot-{record['id']}")


def _texts_in(value: object) -> Iterator[str]:
    """Yields every text of a form or of its answers. All in the form is the agent's, its defaults too."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)
