"""Reads Gemini CLI's transcripts. What is not understood is passed over."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from boxmaker.bxcore import text
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, turns
from boxmaker.bxctl.capture.entries import (
    ChangedFile,
    Compacted,
    InFolder,
    Interjected,
    LogEntry,
    Prompted,
    ReadOutside,
    Replied,
    Rewound,
    UsedTool,
)
from boxmaker.bxctl.capture.logs import SessionLog, first_records
from boxmaker.bxctl.hosts.gemini import describe, tools

EDITORS = ("write_file", "replace")
MOST_REMEMBERED = 100  # ids of messages, and of prompts
ATTACHED = "\n--- Content from referenced "
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
_OWNERS_SHELL = "I ran the following shell command:\n```sh\n"
_NOT_SPOKEN = (_OWNERS_SHELL, "<session_context>", "System: ", "Please continue.")


def logs(path: Path) -> Iterator[SessionLog]:
    for file in sorted(path.rglob("*.json*")) if path.is_dir() else [path]:
        with suppress(OSError, ValueError, TypeError, KeyError, StopIteration, RecursionError):
            yield _past_log(file)


def log_of(path: Path, session: str) -> SessionLog:
    return SessionLog(path, session, GeminiReader(path).entries)


def spoken(prompt: str) -> str:
    """Returns a prompt without what hooks have added, and without the files that `@` attached."""
    head, opening, rest = prompt.partition(ATTACHED)[0].partition("<hook_context>")
    return context.spoken(head + rest.rpartition("</hook_context>")[2] if opening else head)


def _past_log(file: Path) -> SessionLog:
    """Opens a past log, and raises if the file is not Gemini's."""
    rows = None
    if file.suffix.lower() == ".json" and file.name.startswith("session-"):  # of older releases
        head = text.load_json(file.read_bytes())
        rows = [head, *head.pop("messages")]
    else:
        head = next(first_records(file, most=1 if file.suffix.lower() == ".jsonl" else 0))
    session, _ = head["sessionId"], head["projectHash"]
    of_subagent = head.get("kind") == "subagent"  # which lies in a folder named for its parent
    session = file.parent.name if of_subagent else session
    return SessionLog(file, session, GeminiReader(file).entries, rows=rows, of_subagent=of_subagent)


class GeminiReader:
    def __init__(self, path: Path) -> None:
        self._path = path

    def entries(self, record: Json, memo: Json) -> Iterator[LogEntry]:
        if "projectHash" in record and (folder := self._project()):
            yield InFolder(folder)
        elif "$rewindTo" in record:
            yield Compacted()
            prompts, target = memo.get("prompts", []), record["$rewindTo"]
            if target in prompts:
                memo["prompts"] = prompts[: prompts.index(target)]
                yield Rewound(len(prompts) - len(memo["prompts"]))
        elif record.get("type") == "user" and _is_new(record["id"], memo):
            yield from self._user(record, memo)
        elif record.get("type") == "gemini":
            yield from self._model(record, memo)

    def _user(self, message: Json, memo: Json) -> Iterator[LogEntry]:
        texts = _texts(message["content"])
        if len(texts) > 1 and texts[0].startswith("<session_context>"):
            yield Compacted()
            yield ReadOutside("a saved chat was loaded, from a session that it does not name")
        for part in texts:
            if part.startswith(_OWNERS_SHELL):
                script = part.removeprefix(_OWNERS_SHELL).partition("\n```\n")[0]
                yield UsedTool("run_shell_command", {"command": re.sub(r"\\(.)", r"\1", script)})
            elif resource := re.fullmatch(r"\nContent from @([^:/]+):(.+):\n", part):
                yield from tools.uses_of("read_mcp_resource", {"server": resource[1], "query": resource[2]})
        sent, typed = spoken("".join(texts)), spoken("".join(_texts(message.get("displayContent"))))
        is_result = any("functionResponse" in part for part in message["content"] if isinstance(part, dict))
        is_expanded = bool(typed) and typed != sent
        if is_expanded and typed.startswith("/") and not sent.startswith(_NOT_SPOKEN):
            places = [Path(folder, ".gemini") for folder in filter(None, [self._project()])]
            yield from tools.run_by_command(typed, [*places, describe().folder])
        elif is_expanded and turns.fingerprint(typed) == memo.get("words"):
            return  # a hook made the agent go on, and the old prompt is shown for it
        if sent and not sent.startswith(_NOT_SPOKEN) and not is_result:
            # Gemini also writes its own notices and copies of old turns as the user's. None gets an answer.
            memo["_unanswered"] = message["id"], Prompted(typed or sent, message.get("timestamp"))

    def _model(self, message: Json, memo: Json) -> Iterator[LogEntry]:
        unanswered = memo.pop("_unanswered", None)
        if not isinstance(message["content"], str):  # a copy or a notice
            if _texts(message["content"]) == [_AFTER_A_SUMMARY]:
                yield Compacted()
            for call in (part["functionCall"] for part in message["content"] if "functionCall" in part):
                yield from _uses(call)
            return
        if unanswered:
            key, prompt = unanswered
            memo["prompts"] = [*memo.get("prompts", []), key][-MOST_REMEMBERED:]
            memo["words"] = turns.fingerprint(prompt.words)
            yield prompt
        if message["content"] and _is_new(message["id"], memo):
            yield Replied(message["content"])
        for call in message.get("toolCalls") or ():
            yield from _uses(call)
            if call.get("status") == "success" and _is_new(call["id"], memo):
                yield from self._done(call)

    def _done(self, call: Json) -> Iterator[LogEntry]:
        if call["name"] in EDITORS:
            yield ChangedFile(call["args"]["file_path"])
        elif call["name"] == "ask_user":
            answers = json.loads(call["result"][0]["functionResponse"]["response"]["output"])["answers"]
            for number, answer in answers.items():
                yield Replied((asked := call["args"]["questions"][int(number)])["question"])
                yield Interjected(answer, turns.offered([asked]))
        elif call["name"] == "invoke_agent":
            yield from self._read_by_subagent(call)

    def _read_by_subagent(self, call: Json) -> Iterator[LogEntry]:
        name = f"{call.get('agentId')}.jsonl"
        files = [folder / name for folder in self._path.parent.iterdir() if (folder / name).is_file()]
        if not files:  # it ran on another machine
            yield UsedTool("invoke_agent", {"query": call["args"].get("agent_name")}, outside=True)
        for file in files:
            entries = log_of(file, name).entries()
            yield from (entry for entry in entries if isinstance(entry, UsedTool | ReadOutside))

    def _project(self) -> str | None:
        """Reads the project's path from a file beside the folder `chats`."""
        for chats in (folder for folder in self._path.absolute().parents if folder.name == "chats"):
            with suppress(OSError):
                return os.fsdecode(chats.with_name(".project_root").read_bytes()).strip()
        return None


def _uses(call: Json) -> list[UsedTool]:
    # An MCP tool's name does not show where its server's name ends.
    if shown := re.fullmatch(r"(.+) \((.+) MCP Server\)", call.get("displayName") or ""):
        return tools.uses_of(shown[1], call.get("args"), server=shown[2])
    if named := re.fullmatch(r"mcp_([^_]+)_(.+)", call["name"]):
        return tools.uses_of(named[2], call.get("args"), server=named[1])
    return tools.uses_of(call["name"], call.get("args"))


def _texts(content: Any) -> list[str]:
    parts = content if isinstance(content, list) else [{"text": content}] if content else []
    return [part["text"] for part in parts if "text" in part]


def _is_new(key: str, memo: Json) -> bool:
    """Tells whether a message is new. It is written again, whole, each time one of its calls moves on."""
    seen, digest = memo.get("seen", []), text.digest(key, length=8)
    if digest not in seen:
        memo["seen"] = [*seen, digest][-MOST_REMEMBERED:]
    return digest not in seen
