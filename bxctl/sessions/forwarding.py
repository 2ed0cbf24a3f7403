"""Holds what the hosts that load a plugin of ours have in common.

A plugin sends `{"event", "session_id", "cwd", "untrusted", ...}` and gets `{"ok", "text", ...}`.
"""

import re
from collections.abc import Iterator, Sequence

from boxmaker.bxcore.protocol.tools import TOOLS
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.entries import ChangedFile
from boxmaker.bxctl.link.launch import ask_or_start
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions.session import HostSession, Outcome
from boxmaker.bxctl.trust.policy import OWN_PREFIX, SERVER

OWN_NAMES = {f"{SERVER}_{name}": OWN_PREFIX + name for name in TOOLS}
DONE = {"ok": True, "text": ""}


def mark_if_missed(event: Json, session: HostSession) -> None:
    if event.get("untrusted"):
        session.mark("a tool call of which the hook was not told in time")


def handle(event: Json, session: HostSession, outbox: Outbox, instructions: Sequence[str] = ()) -> Json:
    """Handles the events that are the same for every plugin: `tools`, `start` and `call`."""
    if event["event"] == "tools":
        from boxmaker.bxctl.tools import calls

        has_fleet = not session.off and bool(ask_or_start(outbox, {"op": "block"}).get("fleet"))
        return DONE | {"tools": [] if session.off else calls.definitions(has_fleet)}
    if event["event"] == "start":
        source = "subagent" if event.get("subagent") else event.get("source", "startup")
        return of_outcome(session.start(source, instructions))
    if event["event"] == "call":
        return session.call(event["tool"], event["arguments"], approved=event.get("approved", False))
    return DONE


def of_outcome(outcome: Outcome) -> Json:
    """Words an outcome for a plugin: `text` is for the model, and the rest for the person."""
    return {"ok": True, "text": outcome.context, "notice": outcome.notice, "recalled": outcome.recalled}


def changed_by(arguments: Json) -> Iterator[ChangedFile]:
    """Yields the files of a call that edits: it names one, or gives a patch."""
    for name, value in arguments.items():
        if name in ("path", "filePath", "file_path") and isinstance(value, str):
            yield ChangedFile(value)
        elif name in ("patch", "patchText", "input"):
            paths = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", str(value))
            yield from map(ChangedFile, paths)


def text_of(message: Json) -> str:
    """Returns the text of a message, which may be in parts."""
    if isinstance(content := message.get("content"), list):
        return "\n".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""
