"""Handles the events of our plugin in OpenCode. A subagent's have its parent's id."""

import re
from itertools import takewhile

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import turns
from boxmaker.bxctl.capture.entries import ForkOf, UsedTool
from boxmaker.bxctl.hosts.opencode import describe, transcripts
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import forwarding, invocation
from boxmaker.bxctl.sessions.assembly import PastConversation
from boxmaker.bxctl.sessions.session import HostSession


def handle(event: Json, outbox: Outbox) -> Json:
    kind = event["event"]
    scripted = "run" in invocation.options_of("opencode") if kind == "start" else None
    session = HostSession(outbox, event["session_id"], event["cwd"], scripted=scripted)
    forwarding.mark_if_missed(event, session)
    if kind == "tool":
        session.judge([transcripts.use_of(event["tool"], event["arguments"])])
    elif kind in ("call", "prompt", "end"):
        _take_in(event, session, outbox)
    if kind == "prompt":
        return _prompt(event, session)
    if kind == "end" and not event["subagent"] and not session.off:
        _store(event, session, outbox)
    return forwarding.handle(event, session, outbox, describe().instructions)


def _take_in(event: Json, session: HostSession, outbox: Outbox) -> None:
    """Answer for all that the messages show: no hook tells of a fork, or of a command run with `!`."""
    rows, folder = [*event["messages"], *([event["prompt"]] if "prompt" in event else [])], event["cwd"]
    entries = list(transcripts.log_of(rows, session.id, folder).entries())
    if not session.off and (parents := {entry.session for entry in entries if isinstance(entry, ForkOf)}):
        with session.follow() as follower:
            for parent in parents:
                follower.inherit(parent)
    past = [] if event["subagent"] else event["messages"]
    if unwatched := list(takewhile(lambda message: not transcripts.stamp_of(message), past)):
        outbox.off_record.add(session.id, "private")  # it may be a fork of a run that was off the record
    session.judge(entries)
    earlier = list(transcripts.log_of(unwatched, session.id, folder).entries())
    session.judge(earlier, was_watched=False)
    if any(isinstance(entry, UsedTool) and entry.name == "task" for entry in earlier):
        session.mark("a subagent that the plugin never saw")


def _prompt(event: Json, session: HostSession) -> Json:
    stamp: Json = {"session": session.id}
    if command := event.get("command"):
        stamp["words"] = f"/{command['command']} {command['arguments']}".strip()
        if cause := _read_by(command, session, event["cwd"]):
            session.mark(cause)
            stamp["cause"] = cause
    if event["subagent"] or session.off:
        return forwarding.DONE
    with session.follow() as follower:
        follower.state.since = follower.state.since or event["prompt"]["info"]["time"]["created"]
        stamp["scripted"] = follower.state.is_scripted
    words = stamp.get("words") or transcripts.words_of(event["prompt"])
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
    past = PastConversation(transcripts.log_of(event["messages"], session.id, event["cwd"]), session.policy)
    with session.follow() as follower:
        for line, turn in past.turns():
            given = event["messages"][line - 1]["info"]["time"]["created"]
            if turn["session"] == session.id and given >= (follower.state.since or float("inf")):
                turns.place(turn, outbox.host, event["cwd"])
                outbox.report(turn)
                follower.state.since = given + 1
