"""Handles the events of our plugin in OpenCode. A subagent's have its parent's id."""

import re
from itertools import takewhile
from pathlib import Path
from typing import TypedDict, cast

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import turns
from boxmaker.bxctl.capture.entries import ForkOf, UsedTool
from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.hosts.opencode import describe, messages
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import forwarding, invocation
from boxmaker.bxctl.sessions.assembly import PastConversation
from boxmaker.bxctl.sessions.following import Follower
from boxmaker.bxctl.sessions.session import HostSession


class Progress(TypedDict, total=False):
    since: float  # in milliseconds: the turns from then on are not yet stored


def _own(follower: Follower) -> Progress:
    return cast(Progress, follower.state.own)


def handle(event: Json, outbox: Outbox) -> Json:
    kind = event["event"]
    scripted = invocation.has_option("opencode", "run") if kind == "start" else None
    session = HostSession(outbox, event["session_id"], event["cwd"], scripted=scripted)
    forwarding.mark_if_missed(event, session)
    if kind == "tools":
        return forwarding.offer(session, outbox)
    if kind == "start":
        source = "subagent" if event["subagent"] else "startup"
        return forwarding.of_outcome(session.start(source, describe().instructions))
    if kind == "tool":
        session.before_tool(messages.use_of(event["tool"], event["arguments"]))
        return forwarding.DONE
    _take_in(event, session, outbox)
    if kind == "call":
        return session.call(event["tool"], event["arguments"])
    if kind == "prompt":
        return _prompt(event, session)
    if kind == "end" and not event["subagent"]:
        _store(event, session, outbox)
    return forwarding.DONE


def _take_in(event: Json, session: HostSession, outbox: Outbox) -> None:
    """Answer for all that the messages show: no hook tells of a fork, or of a command run with `!`."""
    rows, folder = [*event["messages"], *([event["prompt"]] if "prompt" in event else [])], event["cwd"]
    entries = list(_log(rows, session, folder).entries())
    if not session.off and (parents := {entry.session for entry in entries if isinstance(entry, ForkOf)}):
        with session.follow() as follower:
            for parent in parents:
                follower.inherit(parent)
    past = [] if event["subagent"] else event["messages"]
    if unwatched := list(takewhile(lambda message: not messages.stamp_of(message), past)):
        outbox.off_record.add(session.id, "private")  # it may be a fork of a run that was off the record
    session.judge(entries)
    earlier = list(_log(unwatched, session, folder).entries())
    session.judge(earlier, was_watched=False)
    if any(isinstance(entry, UsedTool) and entry.name == "task" for entry in earlier):
        session.mark("a subagent that the plugin never saw")


def _log(rows: list[Json], session: HostSession, folder: str) -> SessionLog:
    placed = [{"folder": folder, **row} for row in rows]
    return SessionLog(Path(), session.id, lambda row, _: messages.entries(row, session.id), rows=placed)


def _prompt(event: Json, session: HostSession) -> Json:
    stamp: Json = {"session": session.id}
    if command := event.get("command"):
        stamp["words"] = f"/{command['command']} {command['arguments']}".strip()
        if cause := _read_by(command, session, event["cwd"]):
            session.mark(cause)
            stamp["cause"] = cause
    if session.off and not session.peek().is_new:
        with session.follow() as follower:
            _own(follower).pop("since", None)  # the record goes on at its next prompt that is on it
    if event["subagent"] or session.off:
        return forwarding.DONE
    with session.follow() as follower:
        _own(follower).setdefault("since", event["prompt"]["info"]["time"]["created"])
        if follower.state.is_scripted:
            stamp["scripted"] = True
    words = stamp.get("words") or messages.words_of(event["prompt"])
    return forwarding.of_outcome(session.recall(words)) | {"stamp": stamp}


def _read_by(command: Json, session: HostSession, folder: str) -> str | None:
    """Says what a slash command read: its text may come from a server, or hold the output of !`scripts`."""
    template, given = command.get("template"), command["arguments"]
    if command.get("source") == "mcp" or not isinstance(template, str):
        return f"an MCP server's prompt: {command['command']}"
    filled = re.sub(r"\$(?:ARGUMENTS|\d+)", lambda _: given, template)
    script = "\n".join(re.findall(r"!`([^`]+)`", f"{filled}\n{given}"))
    return session.policy.cause_of(UsedTool("bash", {"command": script}), folder)


def _store(event: Json, session: HostSession, outbox: Outbox) -> None:
    """Stores the turns that are not yet stored. Those from before the plugin are left to an import."""
    if session.off:
        return
    past = PastConversation(_log(event["messages"], session, event["cwd"]), session.policy)
    with session.follow() as follower:
        for line, turn in past.turns():
            given = event["messages"][line - 1]["info"]["time"]["created"]
            if turn["session"] == session.id and given >= _own(follower).get("since", float("inf")):
                turns.place(turn, outbox.host, event["cwd"])
                outbox.report(turn)
                _own(follower)["since"] = given + 1
