"""How a model's call of one of our tools is carried out."""

from __future__ import annotations

import os

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.tools import TOOLS
from boxmaker.bxctl.hosts.launch import insist
from boxmaker.bxctl.hosts.outbox import Outbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

PATIENCE_SECONDS = 30.0

# The fields of each action of `memory`, and of each step of a `consolidate`.
FIELDS = {
    "add": ("file", "text"),
    "replace": ("file", "old", "text"),
    "remove": ("file", "old"),
    "note": ("text", "supersedes"),
    "consolidate": ("file", "entries"),
    "keep": ("old",),
    "rewrite": ("old", "text"),
    "move": ("old",),
    "drop": ("old",),
    "new": ("text",),
}


def definitions(fleet: bool) -> list[Json]:
    return [{"name": name, **tool} for name, tool in TOOLS.items() if fleet or name != "share"]


def request_for(tool: str, arguments: Json) -> Json:
    """A call as a request that lacks only its session. Nothing that a model writes can become a label."""
    if tool not in TOOLS:
        raise Failure(Code.BAD_REQUEST, f"there is no tool named {tool}")
    known = TOOLS[tool]["parameters"]["properties"]
    if unknown := [name for name in arguments if name not in known]:
        raise Failure(
            Code.BAD_REQUEST, f"unknown argument `{unknown[0]}`; the arguments are {', '.join(known)}"
        )
    fields = _filled(arguments)
    if tool == "recall":
        trusted_only = fields.pop("include_untrusted", False) is not True
        return {"op": "recall", **fields, "trusted_only": trusted_only}
    if isinstance(steps := fields.get("entries"), list):
        fields["entries"] = [_filled(step) if isinstance(step, dict) else step for step in steps]
    return {"op": tool, "key": os.urandom(12).hex(), **({"args": fields} if tool == "memory" else fields)}


def call(outbox: Outbox, tool: str, arguments: Json, caller: Json) -> Json:
    """The reply to a model's call. `caller` is its session, with any labels and project."""
    outbox.link.patience = PATIENCE_SECONDS
    outbox.link.time_left = max(outbox.link.time_left, PATIENCE_SECONDS)
    try:
        request = request_for(tool, arguments) | caller
        if request["op"] not in ("recall", "memory"):
            request.pop("project_aliases", None)
        return insist(outbox, request)
    except Failure as failure:
        return {"ok": False, "text": failure.text}


def _filled(fields: Json) -> Json:
    """Some models send every field of a flat schema, empty or not, whether it applies or not."""
    wanted = ("action", *FIELDS.get(str(fields.get("action")), fields))
    return {name: value for name, value in fields.items() if name in wanted and value not in (None, "", [])}
