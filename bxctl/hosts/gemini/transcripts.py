"""Reads Gemini CLI's transcripts. What is not understood is passed over."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from boxmaker.bxcore import text
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, entries, turns
from boxmaker.bxctl.capture.logs import SessionLog, files_at, head_of, object_in
from boxmaker.bxctl.hosts.gemini import describe

EDITORS = ("write_file", "replace")
MOST_REMEMBERED = 100  # ids of messages, and of prompts
ATTACHED = "\n--- Content from referenced "
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
_OWNERS_SHELL = "I ran the following shell command:\n```sh\n"
_NOT_SPOKEN = (_OWNERS_SHELL, "<session_context>", "System: ", "Please continue.")
OUTSIDE = ("google_web_search", "web_fetch", "read_mcp_resource", "list_mcp_resources")
BUILT_IN_PROMPTS = ("init",)
_URL = r"\S*://\S+"
_SHELL_IN_COMMAND = r"!\{((?:[^{}]|\{[^{}]*\})*+)"


def logs(path: Path) -> Iterator[SessionLog]:
    for file in files_at(path):
        head, rows = head_of(file), None
        if file.suffix.lower() == ".json" and file.name.startswith("session-"):  # of older releases
            with suppress(OSError, TypeError, KeyError):
                whole = object_in(file.read_bytes())
                head, rows = whole, [whole, *whole.pop("messages")]
        if "projectHash" in head and isinstance(session := head.get("sessionId"), str):
            of_subagent = head.get("kind") == "subagent"  # which lies in a folder named for its parent
            own = file.parent.name if of_subagent else session
            yield SessionLog(file, own, partial(_entries, file), rows=rows, of_subagent=of_subagent)


def log_of(path: Path, session: str) -> SessionLog:
    return SessionLog(path, session, partial(_entries, path))


def spoken(prompt: str) -> str:
    """Returns a prompt without what hooks have added, and without the files that `@` attached."""
    head, opening, rest = prompt.partition(ATTACHED)[0].partition("<hook_context>")
    return context.spoken(head + rest.rpartition("</hook_context>")[2] if opening else head)


def uses_of(name: str, arguments: object, server: str | None = None) -> list[entries.UsedTool]:
    """Gives a use for each page that a call fetches. `server` is that of an MCP tool named `name`."""
    if server:
        return [entries.UsedTool(f"mcp__{server}__{name}", arguments)]
    use = entries.UsedTool(name, arguments, outside=name in OUTSIDE)
    given = use.arguments
    if name == "web_fetch" and (urls := re.findall(_URL, f"{given.get('url')} {given.get('prompt')}")):
        return [entries.UsedTool(name, {"url": url}, outside=True) for url in urls]
    if "serverName" in given:
        use.arguments = given | {"server": given["serverName"]}
    return [use]


def _entries(path: Path, record: Json, memo: Json) -> entries.Stream:
    if "projectHash" in record and (folder := _project(path)):
        yield entries.InFolder(folder)
    elif "$rewindTo" in record:
        yield entries.Compacted()
        prompts, target = memo.get("prompts", []), record["$rewindTo"]
        if target in prompts:
            memo["prompts"] = prompts[: prompts.index(target)]
            yield entries.Rewound(len(prompts) - len(memo["prompts"]))
    elif record.get("type") == "user" and _is_new(record["id"], memo):
        yield from _user(path, record, memo)
    elif record.get("type") == "gemini":
        yield from _model(path, record, memo)


def _user(path: Path, message: Json, memo: Json) -> entries.Stream:
    texts = _texts(message["content"])
    if len(texts) > 1 and texts[0].startswith("<session_context>"):
        yield entries.Compacted()
        yield entries.ReadOutside("a saved chat was loaded, from a session that it does not name")
    for part in texts:
        if part.startswith(_OWNERS_SHELL):
            script = part.removeprefix(_OWNERS_SHELL).partition("\n```\n")[0]
            yield entries.UsedTool("run_shell_command", {"command": re.sub(r"\\(.)", r"\1", script)})
        elif resource := re.fullmatch(r"\nContent from @([^:/]+):(.+):\n", part):
            yield from uses_of("read_mcp_resource", {"server": resource[1], "query": resource[2]})
    sent, typed = spoken("".join(texts)), spoken("".join(_texts(message.get("displayContent"))))
    is_result = any("functionResponse" in part for part in message["content"] if isinstance(part, dict))
    is_expanded = bool(typed) and typed != sent
    if is_expanded and typed.startswith("/") and not sent.startswith(_NOT_SPOKEN):
        yield from _run_by_command(typed, _project(path))
    elif is_expanded and turns.fingerprint(typed) == memo.get("words"):
        return  # a hook made the agent go on, and the old prompt is shown for it
    if sent and not sent.startswith(_NOT_SPOKEN) and not is_result:
        # Gemini also writes its own notices and copies of old turns as the user's. None gets an answer.
        memo["_unanswered"] = message["id"], entries.Prompted(typed or sent, message.get("timestamp"))


def _model(path: Path, message: Json, memo: Json) -> entries.Stream:
    unanswered = memo.pop("_unanswered", None)
    if not isinstance(message["content"], str):  # a copy or a notice
        if _texts(message["content"]) == [_AFTER_A_SUMMARY]:
            yield entries.Compacted()
        for call in (part["functionCall"] for part in message["content"] if "functionCall" in part):
            yield from _uses(call)
        return
    if unanswered:
        key, prompt = unanswered
        memo["prompts"] = [*memo.get("prompts", []), key][-MOST_REMEMBERED:]
        memo["words"] = turns.fingerprint(prompt.words)
        yield prompt
    if message["content"] and _is_new(message["id"], memo):
        yield entries.Replied(message["content"])
    for call in message.get("toolCalls") or ():
        yield from _uses(call)
        if call.get("status") == "success" and _is_new(call["id"], memo):
            yield from _done(path, call)


def _done(path: Path, call: Json) -> entries.Stream:
    if call["name"] in EDITORS:
        yield entries.ChangedFile(call["args"]["file_path"])
    elif call["name"] == "ask_user":
        answers = object_in(call["result"][0]["functionResponse"]["response"]["output"])["answers"]
        for number, answer in answers.items():
            yield entries.Replied((asked := call["args"]["questions"][int(number)])["question"])
            yield entries.Interjected(answer, turns.offered([asked]))
    elif call["name"] == "invoke_agent":
        name = f"{call.get('agentId')}.jsonl"
        files = [folder / name for folder in path.parent.iterdir() if (folder / name).is_file()]
        if not files:  # it ran on another machine
            yield entries.UsedTool("invoke_agent", {"query": call["args"].get("agent_name")}, outside=True)
        for file in files:
            yield from entries.readings(log_of(file, name).entries())


def _project(path: Path) -> str | None:
    """Reads the project's path from a file beside the folder `chats`."""
    for chats in (folder for folder in path.absolute().parents if folder.name == "chats"):
        with suppress(OSError):
            return os.fsdecode(chats.with_name(".project_root").read_bytes()).strip()
    return None


def _uses(call: Json) -> list[entries.UsedTool]:
    # An MCP tool's name does not show where its server's name ends.
    if shown := re.fullmatch(r"(.+) \((.+) MCP Server\)", call.get("displayName") or ""):
        return uses_of(shown[1], call.get("args"), server=shown[2])
    if named := re.fullmatch(r"mcp_([^_]+)_(.+)", call["name"]):
        return uses_of(named[2], call.get("args"), server=named[1])
    return uses_of(call["name"], call.get("args"))


def _texts(content: Any) -> list[str]:
    parts = content if isinstance(content, list) else [{"text": content}] if content else []
    return [part["text"] for part in parts if "text" in part]


def _is_new(key: str, memo: Json) -> bool:
    """Tells whether a message is new. It is written again, whole, each time one of its calls moves on."""
    seen, digest = memo.get("seen", []), text.digest(key, length=8)
    if digest not in seen:
        memo["seen"] = [*seen, digest][-MOST_REMEMBERED:]
    return digest not in seen


def _run_by_command(typed: str, project: str | None) -> entries.Stream:
    """Yields what `/NAME ARGUMENTS` ran. No hook hears of its `!{...}`, nor does the transcript."""
    import tomllib

    name, *arguments = typed[1:].split(maxsplit=1) or [""]
    relative = f"commands/{name.replace(':', '/')}.toml"
    tops = [Path(project, ".gemini"), describe().folder] if project else [describe().folder]
    places = [*tops, *(each for top in tops for each in top.glob("extensions/*"))]
    try:
        file = next(place / relative for place in places if (place / relative).is_file())
        prompt = str(tomllib.loads(text.decode(file.read_bytes()))["prompt"])
    except (StopIteration, OSError, ValueError, KeyError):
        if name not in BUILT_IN_PROMPTS:  # an MCP server's prompt, or a file that has gone since
            yield entries.ReadOutside(f"a command whose source could not be read: /{name}")
        return
    for script in re.findall(_SHELL_IN_COMMAND, prompt.replace("{{args}}", "".join(arguments))):
        yield entries.UsedTool("run_shell_command", {"command": script})
