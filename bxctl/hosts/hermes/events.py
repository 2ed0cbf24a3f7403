"""The events of the provider that `bxctl connect hermes` installs.

An installed provider is a copy and outlives upgrades, so events and fields may only be added.
"""

from __future__ import annotations

from boxmaker.bxctl.hosts import context, tools
from boxmaker.bxctl.hosts.launch import insist
from boxmaker.bxctl.hosts.link import session_id
from boxmaker.bxctl.hosts.outbox import LONGEST_SIDE, Outbox
from boxmaker.bxctl.hosts.policy import OFF, Policy
from boxmaker.bxctl.hosts.projects import project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

LOCAL_PLATFORMS = ("cli", "tui", "desktop", "acp")
HOST_NOTICES = ("[IMPORTANT:", "[SYSTEM:")  # Hermes sends these as the user's messages
NO_RECALL = "recall works only in the owner's own chats; see `owners` in hosts.toml"


def handle(event: Json, outbox: Outbox) -> Json:
    policy = Policy(outbox.link.home)
    kind, session = event["event"], session_id(event["session_id"])
    chat = event.get("chat", {})
    is_local = chat.get("platform", "cli") in LOCAL_PLATFORMS
    is_direct = chat.get("chat_type", "dm") == "dm"
    by_owner = is_local or (is_direct and policy.is_owner(f"{chat['platform']}:{chat.get('user_id')}"))
    if policy.is_off(event["cwd"]):
        return {"ok": False, "text": OFF, "tools": []}
    if kind == "start":
        return _start(outbox)
    if event.get("untrusted") or any(policy.reads_outside(*call) for call in event.get("calls", [])):
        outbox.mark(session)
    # A gateway's folder says nothing of what its chats are about.
    project = project_of(event["cwd"]) if is_local else None
    caller = {"session": session, "project": project, "untrusted": not by_owner}
    if not by_owner and (kind == "prompt" or event.get("tool") == "recall"):
        return {"ok": False, "text": NO_RECALL}
    if kind == "call":
        return tools.call(outbox, event["tool"], event["arguments"], caller)
    if kind == "prompt" and (query := context.own_words(event["prompt"])[:LONGEST_SIDE]):
        found = outbox.send({"op": "recall", "query": query, "automatic": True, **caller})
        if found.get("hits"):
            return {"ok": True, "text": context.injection(context.RECALLED, found["text"])}
    elif kind == "fork":
        outbox.inherit(session, session_id(event["parent"]))
    elif kind == "turn" and (words := context.own_words(event["prompt"])):
        turn = {"op": "turn", "user": words, "reply": context.own_words(event["reply"]) or None, **caller}
        turn |= {"time": event["time"], "key": event["key"]}
        if by_owner and not words.startswith(HOST_NOTICES) and not context.has_stray_tag(words):
            turn["from_owner"] = True
        elif not by_owner and is_direct and chat.get("user_id"):
            turn["speaker"] = f"{chat['platform']}-{chat['user_id']}"  # a display name could be the owner's
        outbox.report(turn)
    return {"ok": True, "text": ""}


def _start(outbox: Outbox) -> Json:
    block = insist(outbox, {"op": "block"})
    outbox.sweep()
    text = context.injection(context.GUIDE, block["text"]) if block["ok"] else block["text"]
    return {"ok": block["ok"], "text": text, "tools": tools.definitions(bool(block.get("fleet")))}
