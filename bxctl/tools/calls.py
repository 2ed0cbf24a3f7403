"""Carries out a model's call of one of our tools."""

import json
import os
import time

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.tools import TOOLS, UNTRUSTED_SESSION
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context
from boxmaker.bxctl.link.launch import ask_or_start
from boxmaker.bxctl.link.outbox import Outbox

PATIENCE_SECONDS = 30.0
PAUSES_WHEN_BUSY = (0.2, 0.5, 1.0, 2.0)  # seconds
ADDED_BY_HOSTS = ("wait_for_previous",)  # Gemini adds it to every schema
# The requests that take each of these fields of a caller.
TAKEN_BY = {
    "project_aliases": ("recall", "memory", "retire", "brief"),
    "own": ("recall", "read"),
    "approved": ("memory",),
}
MAY_REPLACE = "If yours replaces one of these earlier notes, call this tool with {}; if not, do nothing."
WAITS = "No later session is shown it until the owner trusts it."
OWNERS_WORDS = (
    "Only a `note` that is, word for word, whole sentences of the owner's from this session is trusted."
)

# The fields of each action of `memory`, and of each step of a `consolidate`.
FIELDS = {
    "add": ("file", "text"),
    "replace": ("file", "old", "text"),
    "remove": ("file", "old"),
    "note": ("text", "supersedes"),
    "retire": ("id", "by"),
    "consolidate": ("file", "entries"),
    "keep": ("old",),
    "rewrite": ("old", "text"),
    "move": ("old",),
    "drop": ("old",),
    "new": ("text",),
}


def definitions(fleet: bool, *, brief: bool = False) -> list[Json]:
    """Lists the tools on offer. `brief` is for a host that injects nothing."""
    is_offered = {"share": fleet, "brief": brief}
    return [{"name": name, **tool} for name, tool in TOOLS.items() if is_offered.get(name, True)]


def request_for(tool: str, arguments: Json) -> Json:
    """Makes a call a request that lacks only its session. Nothing that a model writes can become a label."""
    if tool not in TOOLS:
        raise Failure(Code.BAD_REQUEST, f"there is no tool named {tool}")
    known = TOOLS[tool]["parameters"]["properties"]
    arguments = {name: value for name, value in arguments.items() if name not in ADDED_BY_HOSTS}
    if unknown := [name for name in arguments if name not in known]:
        names = ", ".join(known) or "none"
        raise Failure(Code.BAD_REQUEST, f"unknown argument `{unknown[0]}`; the arguments are {names}")
    fields = _filled(arguments)
    if tool == "brief":
        return {"op": tool}
    if tool in ("recall", "read"):
        trusted_only = fields.pop("include_untrusted", False) is not True
        return {"op": tool, **fields, "trusted_only": trusted_only}
    key = os.urandom(12).hex()
    if tool == "share" or fields.get("action") == "retire":
        return {"op": fields.pop("action", tool), "key": key, **fields}
    if isinstance(steps := fields.get("entries"), list):
        fields["entries"] = [_filled(step) if isinstance(step, dict) else step for step in steps]
    return {"op": tool, "key": key, "args": fields, "similar": fields.get("action") == "note"}


def call(outbox: Outbox, tool: str, arguments: Json, caller: Json) -> Json:
    """Returns the reply to a model's call. `caller` is its session, with any labels, project and approval."""
    outbox.link.patience = PATIENCE_SECONDS
    outbox.link.time_left = max(outbox.link.time_left, PATIENCE_SECONDS)
    try:
        request = request_for(tool, arguments) | caller
    except Failure as failure:
        return {"ok": False, "text": failure.text}
    for name, takers in TAKEN_BY.items():
        if request["op"] not in takers or not request.get(name):
            request.pop(name, None)
    if tool == "recall" and outbox.off_record.may_repeat(request["session"]):
        request["private"] = True
    reply = _patiently(outbox, request)
    if request["op"] == "memory" and reply["text"] == UNTRUSTED_SESSION:
        reply["text"] += f". {WAITS}" if caller.get("own") else f". {WAITS} {OWNERS_WORDS}"
    if tool == "brief":
        brief, reply = reply if reply["ok"] else {}, _patiently(outbox, {"op": "block"})
        if reply["ok"]:
            reply["text"] = context.opening(reply, brief)
    if request.get("similar") and reply.get("hits") and reply.get("note"):
        retire = json.dumps({"action": "retire", "id": "ITS ID", "by": reply["note"]})
        lines = [f"[note {hit['id']}] {hit['text']}" for hit in reply["hits"]]
        reply["text"] = "\n".join([reply["text"], MAY_REPLACE.format(retire), *lines])
    return reply


def _patiently(outbox: Outbox, request: Json) -> Json:
    for pause in PAUSES_WHEN_BUSY:
        if (reply := ask_or_start(outbox, request)).get("code") != Code.BUSY:
            break
        time.sleep(pause)
    return reply


def _filled(fields: Json) -> Json:
    """Drops the fields that are empty or do not apply, since some models send all of a flat schema."""
    wanted = ("action", *FIELDS.get(str(fields.get("action")), fields))
    return {name: value for name, value in fields.items() if name in wanted and value not in (None, "", [])}
