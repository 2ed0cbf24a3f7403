"""Handles the events of our extension in Pi, which has no subagents of its own."""

from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.hosts.pi import transcripts
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import forwarding
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.trust import approval


def handle(event: Json, outbox: Outbox) -> Json:
    kind, name, path = event["event"], event["session_id"], event.get("transcript")
    logs = [SessionLog(Path(path), name, transcripts.entries_of)] if path else []  # none with `--no-session`
    scripted = not event["attended"] if kind == "start" else None
    session = HostSession(outbox, name, event["cwd"], logs=logs, scripted=scripted)
    forwarding.mark_if_missed(event, session)
    if kind == "prompt":
        return forwarding.of_outcome(session.prompt(transcripts.spoken(event["prompt"], event["stamp"])))
    if kind == "tool":
        session.judge([transcripts.use_of(event["tool"], event["arguments"])])
    elif kind == "end":
        session.end_turn(None if logs else event["reply"])
    elif kind in ("question", "call"):
        session.look()  # a message in mid-turn shows only in the transcript
    if kind == "question" and not session.off:
        question = approval.question(outbox, session.id, event["tool"], event["arguments"])
        return forwarding.DONE | {"question": question}
    return forwarding.handle(event, session, outbox)
