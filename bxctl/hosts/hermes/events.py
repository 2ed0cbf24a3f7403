"""Handles the events of the provider that `bxctl connect hermes` installs."""

from collections.abc import Iterable, Iterator

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.entries import InChat, LogEntry, Prompted, Replied
from boxmaker.bxctl.hosts.hermes import transcripts
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import forwarding
from boxmaker.bxctl.sessions.session import HostSession


def handle(event: Json, outbox: Outbox) -> Json:
    kind, chat = event["event"], event.get("chat", {})
    is_local = chat.get("platform", "cli") in transcripts.LOCAL_PLATFORMS
    is_direct = chat.get("chat_type", "dm") == "dm" and chat.get("user_id")
    account = f"{chat['platform']}:{chat['user_id']}" if is_direct and not is_local else None
    folder = event["cwd"] if is_local else None  # a gateway's folder says nothing of what its chats are about
    scripted = event.get("scripted")
    session = HostSession(outbox, event["session_id"], folder, root=event["cwd"], scripted=scripted)
    session.has_stranger = not is_local and not session.policy.is_owner(account)
    forwarding.mark_if_missed(event, session)
    session.judge(_readings(event))
    if session.off:
        return {"ok": False, "text": session.off, "tools": []}
    if kind == "prompt":
        return forwarding.of_outcome(session.recall(transcripts.spoken(event["prompt"])))
    if kind == "fork":
        session.inherit(event["parent"])
    elif kind == "turn":
        session.report([*[InChat(account)] * session.has_stranger, *_turn_of(event)])
    return forwarding.handle(event, session, outbox)


def _readings(event: Json) -> Iterator[LogEntry]:
    yield from transcripts.brought_by(event.get("prompt", ""))
    for tool, arguments in event.get("calls", []):
        yield transcripts.use_of(tool, arguments)
    if event["event"] == "read":
        for turn in transcripts.by_turn(event.get("messages") or []):
            yield from transcripts.entries_of(turn)


def _turn_of(event: Json) -> Iterable[LogEntry]:
    """Gives all that the messages have of the turn. One that was interrupted may be missing from them."""
    words = transcripts.spoken(event["prompt"])
    past = transcripts.by_turn(event.get("messages") or [])
    if found := [turn for turn in past if transcripts.said_in(turn)[0] == words]:
        steps = list(map(transcripts.steps_in, found))
        return transcripts.entries_of(found[-1], event["time"], occurrence=steps.count(steps[-1]))
    return [Prompted(words, event["time"], key=event["key"]), Replied(event["reply"])]
