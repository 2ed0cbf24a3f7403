"""The events of the provider that `bxctl connect hermes` installs."""

from __future__ import annotations

from boxmaker.bxctl.hosts import forwarding
from boxmaker.bxctl.hosts.hermes import messages
from boxmaker.bxctl.hosts.logs import LogEntry, Prompted, Replied
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.session import HostSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from boxmaker.bxctl.hosts.link import Json


def handle(event: Json, outbox: Outbox) -> Json:
    kind, chat = event["event"], event.get("chat", {})
    is_local = chat.get("platform", "cli") in messages.LOCAL_PLATFORMS
    is_direct = chat.get("chat_type", "dm") == "dm" and chat.get("user_id")
    account = f"{chat['platform']}:{chat['user_id']}" if is_direct and not is_local else None
    folder = event["cwd"] if is_local else None  # a gateway's folder says nothing of what its chats are about
    stranger = not is_local and not forwarding.is_owner(account, outbox)
    session = HostSession(outbox, event["session_id"], folder, root=event["cwd"], stranger=stranger)
    forwarding.heed_doubt(event, session)
    forwarding.judge(_readings(event), session, folder)
    if session.off:
        return {"ok": False, "text": session.off, "tools": []}
    if kind == "tools" or (kind == "start" and not event["session_id"]):
        return forwarding.offer(session, outbox)
    if kind == "start":  # by which the first provider asks for its tools too
        return forwarding.offer(session, outbox) | forwarding.of_outcome(session.start())
    if kind == "prompt":
        return forwarding.of_outcome(session.recall(messages.spoken(event["prompt"])))
    if kind == "call":
        return session.call(event["tool"], event["arguments"])
    if kind == "fork":
        session.inherit(event["parent"])
    elif kind == "turn":
        _store(event, session, forwarding.speaker(account if stranger else None))
    return forwarding.DONE


def _readings(event: Json) -> Iterator[LogEntry]:
    yield from messages.brought_by(event.get("prompt", ""))
    for tool, arguments in event.get("calls", []):
        yield messages.use_of(tool, arguments)
    if event["event"] == "read":
        for turn in messages.by_turn(event.get("messages", [])):
            yield from messages.entries(turn)


def _store(event: Json, session: HostSession, more: Json) -> None:
    """All that the messages have of the turn. The first provider sends only its last reply."""
    words = messages.spoken(event["prompt"])
    past = messages.by_turn(event.get("messages", []))
    if found := [turn for turn in past if messages.said_in(turn)[0] == words]:
        steps = list(map(messages.steps_in, found))
        entries = list(messages.entries(found[-1], occurrence=steps.count(steps[-1])))
    else:
        entries = [Prompted(words, key=event["key"]), Replied(event["reply"])]
    forwarding.store(entries, session, event["time"], more)
