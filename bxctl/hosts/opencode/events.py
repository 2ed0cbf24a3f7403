"""The events of the plugin that `bxctl connect opencode` installs. A subagent's have its parent's id."""

from __future__ import annotations

import re
from itertools import takewhile
from pathlib import Path

from boxmaker.bxctl.hosts import forwarding
from boxmaker.bxctl.hosts.history import PastConversation
from boxmaker.bxctl.hosts.logs import SessionLog, UsedTool
from boxmaker.bxctl.hosts.opencode import messages
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.session import HostSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json


def handle(event: Json, outbox: Outbox) -> Json:
    kind, session = event["event"], HostSession(outbox, event["session_id"], event["cwd"])
    forwarding.heed_doubt(event, session)
    if kind == "tools":
        return forwarding.offer(session, outbox)
    if kind == "start":
        return forwarding.of_outcome(session.start("subagent" if event["subagent"] else "startup"))
    if kind == "tool":
        session.before_tool(messages.use_of(event["tool"], event["arguments"]))
        return forwarding.DONE
    past = _take_in(event, session)
    if kind == "call":
        return session.call(event["tool"], event["arguments"])
    if kind == "prompt":
        return _prompt(event, session)
    if kind == "end" and not event["subagent"]:
        _store(past, [message["info"]["time"]["created"] for message in event["messages"]], session, outbox)
    return forwarding.DONE


def _take_in(event: Json, session: HostSession) -> PastConversation:
    """Answer for all that the messages show: no hook tells of a fork, or of a command run with `!`."""
    rows = [{"folder": event["cwd"], **message} for message in event["messages"]]
    rows += [event["prompt"]] if "prompt" in event else []
    log = SessionLog(Path(), session.id, lambda row, _: messages.entries(row, session.id), rows=rows)
    past = PastConversation(log, session.policy)
    unwatched = takewhile(lambda message: not messages.stamp_of(message), event["messages"])
    if past.cause:
        session.mark(past.cause)
    elif not event["subagent"] and any(part.get("tool") == "task" for m in unwatched for part in m["parts"]):
        session.mark("a subagent that the plugin never saw")
    if past.parents and not session.off:
        with session.follow() as follower:
            for parent in past.parents:
                follower.inherit(parent)
    return past


def _prompt(event: Json, session: HostSession) -> Json:
    stamp = {"session": session.id}
    if command := event.get("command"):
        stamp["words"] = f"/{command['command']} {command['arguments']}".strip()
        if cause := _read_by(command, session, event["cwd"]):
            session.mark(cause)
            stamp["cause"] = cause
    if event["subagent"] or session.off:
        return forwarding.DONE
    with session.follow() as follower:
        follower.state.setdefault("since", event["prompt"]["info"]["time"]["created"])
    words = stamp.get("words") or messages.words_of(event["prompt"])
    return forwarding.of_outcome(session.recall(words)) | {"stamp": stamp}


def _read_by(command: Json, session: HostSession, folder: str) -> str | None:
    """A slash command's text may come from a server, or hold the output of !`scripts`."""
    template, given = command.get("template"), command["arguments"]
    if command.get("source") == "mcp" or not isinstance(template, str):
        return f"an MCP server's prompt: {command['command']}"
    filled = re.sub(r"\$(?:ARGUMENTS|\d+)", lambda _: given, template)
    script = "\n".join(re.findall(r"!`([^`]+)`", f"{filled}\n{given}"))
    return session.policy.cause_of(UsedTool("bash", {"command": script}), folder)


def _store(past: PastConversation, times: list[int], session: HostSession, outbox: Outbox) -> None:
    """The turns that are not yet stored. Those from before the plugin are left to an import."""
    if session.off:
        return
    with session.follow() as follower:
        for line, turn in past.turns():
            if turn["session"] == session.id and times[line - 1] >= follower.state.get("since", float("inf")):
                outbox.report(turn)
                follower.state["since"] = times[line - 1] + 1
