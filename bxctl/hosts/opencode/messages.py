"""Reads OpenCode's messages, `{"info", "parts"}`, as its plugin sends them and as its database holds them.

The plugin leaves a stamp in each prompt, which a fork copies along: the `session` in which it was given,
whether it is `scripted`, and for a slash command the `words` that were typed and the `cause` of a mark.
"""

from collections.abc import Iterator

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, turns
from boxmaker.bxctl.capture.entries import (
    ForkOf,
    InFolder,
    Interjected,
    LogEntry,
    Prompted,
    ReadOutside,
    Replied,
    Scripted,
    UsedTool,
)
from boxmaker.bxctl.sessions import forwarding

EDITORS = ("edit", "multiedit", "write", "patch", "apply_patch")
FETCHING = ("webfetch", "websearch", "codesearch")
HARMLESS = (
    *(*EDITORS, "bash", "read", "list", "glob", "grep", "lsp", "skill", "todoread", "todowrite"),
    *("question", "task", "plan_enter", "plan_exit", "invalid", "StructuredOutput"),
)


def use_of(tool: str, arguments: object) -> UsedTool:
    """Names a tool call for the policy. MCP tools have no common prefix here: they are all the rest."""
    is_built_in = tool in HARMLESS or tool in FETCHING
    name = tool if is_built_in else forwarding.OWN_NAMES.get(tool, f"mcp__{tool}")
    return UsedTool(name, arguments, outside=tool not in HARMLESS)


def stamp_of(message: Json) -> Json:
    stamps = ((part.get("metadata") or {}).get("memoryd") for part in message["parts"])
    return next(filter(None, stamps), {})


def words_of(prompt: Json) -> str:
    return stamp_of(prompt).get("words") or context.spoken(
        *(part["text"] for part in prompt["parts"] if _is_said(part))
    )


def entries(message: Json, session: str) -> Iterator[LogEntry]:
    """Yields a message's entries. The database adds its `folder`, and for a fork's copy its `origin`."""
    info = message["info"]
    if folder := message.get("folder"):
        yield InFolder(folder)
    if info["role"] == "user":
        stamp = stamp_of(message)
        origin = stamp.get("session") or message.get("origin") or session
        if origin != session:
            yield ForkOf(origin)
        if cause := stamp.get("cause"):
            yield ReadOutside(cause)
        created = info["time"]["created"]  # a fork's copy keeps this, but not its id
        given, key = forwarding.time_of(created / 1000), f"opencode-{created}"
        yield Prompted(words_of(message), given, None if origin == session else origin, key=key)
        if stamp.get("scripted"):
            yield Scripted()
    replies = info["role"] == "assistant" and not info.get("summary")  # a compaction's is no reply
    for part in message["parts"]:
        if replies and _is_said(part):
            yield Replied(part["text"])
        elif part["type"] == "tool":
            yield from _of_call(part["tool"], part["state"])
        elif part["type"] == "file" and (part.get("source") or {}).get("type") == "resource":
            yield ReadOutside(f"an MCP server's resource: {part['source'].get('uri')}")


def _of_call(tool: str, state: Json) -> Iterator[LogEntry]:
    use = use_of(tool, state.get("input"))
    yield use
    if state["status"] == "completed" and tool in EDITORS:
        yield from forwarding.changed_by(use.arguments)
    elif state["status"] == "completed" and tool == "question":
        for asked, answer in zip(use.arguments["questions"], state["metadata"]["answers"], strict=False):
            yield Replied(asked["question"])
            yield Interjected(", ".join(answer), turns.offered([asked]))


def _is_said(part: Json) -> bool:
    return part["type"] == "text" and not part.get("synthetic") and not part.get("ignored")
