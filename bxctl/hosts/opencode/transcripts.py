"""Reads OpenCode's messages, `{"info", "parts"}`, as its plugin sends them and as its database holds them.

The plugin leaves a stamp in each prompt, which a fork copies along: the `session` in which it was given,
whether it is `scripted`, and for a slash command the `words` that were typed and the `cause` of a mark.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from boxmaker.bxcore.text import Json, load_json
from boxmaker.bxctl.capture import context, entries, turns
from boxmaker.bxctl.capture.logs import SessionLog, databases_at, select
from boxmaker.bxctl.sessions import forwarding

_SESSIONS = "SELECT id, parent_id, directory, time_created FROM session ORDER BY time_created"
_MESSAGES = """
    SELECT message.id, message.time_created, message.data AS info, part.data AS part
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
# Nothing names a fork's parent, but its copies are older than itself, and as old as their originals.
_ORIGINALS = """
    SELECT message.time_created, session_id FROM message JOIN session ON session.id = session_id
    WHERE message.time_created >= session.time_created
"""
EDITORS = ("edit", "multiedit", "write", "patch", "apply_patch")
FETCHING = ("webfetch", "websearch", "codesearch")
HARMLESS = (
    *(*EDITORS, "bash", "read", "list", "glob", "grep", "lsp", "skill", "todoread", "todowrite"),
    *("question", "task", "plan_enter", "plan_exit", "invalid", "StructuredOutput"),
)


def logs(path: Path) -> Iterator[SessionLog]:
    for file in databases_at(path, "session", "message", "part"):
        originals = {row["time_created"]: row["session_id"] for row in select(file, _ORIGINALS)}
        roots: dict[str, str] = {}
        for session in list(select(file, _SESSIONS)):
            name, parent = session["id"], session["parent_id"]
            root = roots[name] = roots.get(parent, parent) or name
            parse = partial(_of_rows, root, session, originals)
            messages = (list(rows) for _, rows in groupby(select(file, _MESSAGES, name), itemgetter("id")))
            yield SessionLog(file, root, parse, rows=messages, of_subagent=root != name)


def log_of(messages: list[Json], session: str, folder: str) -> SessionLog:
    """Makes a log of the messages that the plugin has sent."""
    return SessionLog(Path(), session, partial(_of_message, session, folder), rows=messages)


def use_of(tool: str, arguments: object) -> entries.UsedTool:
    """Names a tool call for the policy. MCP tools have no common prefix here: they are all the rest."""
    is_built_in = tool in HARMLESS or tool in FETCHING
    name = tool if is_built_in else forwarding.OWN_NAMES.get(tool, f"mcp__{tool}")
    return entries.UsedTool(name, arguments, outside=tool not in HARMLESS)


def stamp_of(message: Json) -> Json:
    stamps = ((part.get("metadata") or {}).get("memoryd") for part in message["parts"])
    return next(filter(None, stamps), {})


def words_of(prompt: Json) -> str:
    said = (part["text"] for part in prompt["parts"] if _is_said(part))
    return stamp_of(prompt).get("words") or context.spoken(*said)


def _of_rows(
    root: str, session: Json, originals: dict[int, str], rows: list[Json], memo: Json
) -> entries.Stream:
    message = {"info": load_json(rows[0]["info"]), "parts": [load_json(row["part"]) for row in rows]}
    if rows[0]["time_created"] < session["time_created"]:
        message["origin"] = originals.get(rows[0]["time_created"])
    return _of_message(root, session["directory"], message, memo)


def _of_message(session: str, folder: str, message: Json, memo: Json) -> entries.Stream:
    """Yields a message's entries. For a fork's copy, the database adds its `origin`."""
    info = message["info"]
    if folder:
        yield entries.InFolder(folder)
    if info["role"] == "user":
        stamp = stamp_of(message)
        origin = stamp.get("session") or message.get("origin") or session
        if origin != session:
            yield entries.ForkOf(origin)
        if cause := stamp.get("cause"):
            yield entries.ReadOutside(cause)
        created = info["time"]["created"]  # a fork's copy keeps this, but not its id
        given, key = created / 1000, f"opencode-{created}"
        yield entries.Prompted(words_of(message), given, None if origin == session else origin, key=key)
        if stamp.get("scripted"):
            yield entries.Scripted()
    replies = info["role"] == "assistant" and not info.get("summary")  # a compaction's is no reply
    for part in message["parts"]:
        if replies and _is_said(part):
            yield entries.Replied(part["text"])
        elif part["type"] == "tool":
            yield from _of_call(part["tool"], part["state"])
        elif part["type"] == "file" and (part.get("source") or {}).get("type") == "resource":
            yield entries.ReadOutside(f"an MCP server's resource: {part['source'].get('uri')}")


def _of_call(tool: str, state: Json) -> entries.Stream:
    use = use_of(tool, state.get("input"))
    yield use
    if state["status"] == "completed" and tool in EDITORS:
        yield from forwarding.changed_by(use.arguments)
    elif state["status"] == "completed" and tool == "question":
        for asked, answer in zip(use.arguments["questions"], state["metadata"]["answers"], strict=False):
            yield entries.Replied(asked["question"])
            yield entries.Interjected(", ".join(answer), turns.offered([asked]))


def _is_said(part: Json) -> bool:
    return part["type"] == "text" and not part.get("synthetic") and not part.get("ignored")
