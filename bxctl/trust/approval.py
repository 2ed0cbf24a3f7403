"""Asks the person who is there to approve an untrusted session's change to the block."""

import json

from boxmaker.bxcore import text
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.link.outbox import Outbox

BLOCK_ACTIONS = ("add", "replace", "remove", "consolidate")
_REMOVING, _ADDING = ("replace", "remove", "rewrite", "move", "drop"), ("add", "replace", "rewrite", "new")
LONGEST_CHANGE, MOST_LINES = 1000, 8  # what a dialog shows whole, and a person reads before pressing a key


def question(outbox: Outbox, session: str, tool: str, arguments: Json, is_unwatched: bool = False) -> str:
    """Returns what to ask about a call. Empty if it needs no approval, or if it cannot be shown as it is."""
    if tool != "memory" or not (change := described(arguments)):
        return ""
    try:
        labels = outbox.send({"op": "mark", "session": session, "untrusted": is_unwatched})
    except OSError:
        return ""
    if not labels.get("untrusted") or labels.get("class") == "secret":
        return ""
    read = "may have read" if is_unwatched else "has read"
    return (
        f"This session {read} outside content, and wants to change {arguments['file']}, "
        f"which every later session is shown:\n{change}"
    )


def described(arguments: Json) -> str:
    """Shows a change to the block as lines that go and lines that come."""
    action = arguments.get("action")
    steps = arguments.get("entries") if action == "consolidate" else [arguments]
    if action not in BLOCK_ACTIONS or arguments.get("file") not in ("memory.md", "user.md"):
        return ""
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        return ""
    lines = []
    for step in steps:
        for sign, field, actions in (("-", "old", _REMOVING), ("+", "text", _ADDING)):
            if step.get("action") in actions:
                lines += [f"{sign} {line}" for line in str(step.get(field) or "").split("\n")]
    change = "\n".join(lines)
    fits = len(change) <= LONGEST_CHANGE and change.count("\n") < MOST_LINES
    return change if fits and text.visible(change) == change else ""


def grant(arguments: Json, call: str | None) -> Json:
    """Returns the part of a ticket that approves these very arguments, in this one call."""
    return {"approves": _digest(arguments), "call": call}


def is_granted(ticket: Json, arguments: Json, call: object) -> bool:
    """Tells whether a ticket approves this call. `call` is the host's id for it, if the host gives one."""
    is_another_call = call and ticket.get("call") and call != ticket["call"]
    return ticket.get("approves") == _digest(arguments) and not is_another_call


def _digest(arguments: Json) -> str:
    written = {name: value for name, value in arguments.items() if name != "ticket"}
    return text.digest(json.dumps(written, sort_keys=True), length=64)
