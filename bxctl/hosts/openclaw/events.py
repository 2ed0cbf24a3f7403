"""Handles the events of our plugin in OpenClaw. A subagent's have its parent's id."""

import time
from typing import TypedDict, cast

from boxmaker.bxcore import text
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.entries import InChat, Prompted, UsedTool
from boxmaker.bxctl.hosts.openclaw import messages
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import forwarding, invocation
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.sessions.state import SessionState, locked
from boxmaker.bxctl.trust import approval
from boxmaker.bxctl.trust.policy import Policy

# The command line, the clients that hold the gateway's token, and its own timers.
OWN_CHANNELS = (None, "webchat", "heartbeat", "cron")
LONGEST_QUESTION = 512  # past this, its dialog cuts the text


class Chat(TypedDict, total=False):
    """The later events of a run say neither when it began nor who began it, so its prompt's event is kept."""

    began: float  # in milliseconds
    stranger: bool
    written: bool  # by a person
    attended: bool  # who can be asked
    revision: str | None
    used: float  # which keeps the state from expiring
    generation: str  # of a chat that was emptied


def handle(event: Json, outbox: Outbox) -> Json:
    kind, folder, scripted = event["event"], event.get("cwd"), None
    if kind == "prompt" and not event["subagent"]:
        _note_reset(event, outbox)
        is_command = not event["run"].get("channel") and bool(invocation.options_of("openclaw-agent"))
        scripted = is_command or event["run"].get("trigger") == "cron"  # any session may have written a job
    name = _present_id(event["session_id"], outbox)
    state = SessionState(outbox, name)
    session = HostSession(outbox, name, folder, scripted=scripted)
    session.has_stranger = _is_stranger(event, chat := cast(Chat, state.own), session.policy)
    forwarding.mark_if_missed(event, session)
    session.judge(messages.readings(event.get("messages", [])), was_watched=not state.is_new)
    if kind == "call":
        ticket = outbox.redeem(event.get("ticket"))
        event["approved"] = bool(ticket and approval.is_granted(ticket, event["arguments"], event["call"]))
    if kind == "prompt":
        if state.is_new and event["messages"]:
            _take_up(event, session, outbox)
        return _prompt(event, session)
    if kind == "tool":
        use = messages.use_of(event["tool"], event["arguments"])
        session.judge([use])
        if event["tool"] == "memoryd_memory" and not session.has_stranger and chat.get("attended"):
            return _question(use, event["call"], session, outbox)
    elif kind == "end" and not event["subagent"] and event["run"].get("trigger") == "user":
        _store(event, session, chat)
    return forwarding.handle(event, session, outbox)


def _note_reset(event: Json, outbox: Outbox) -> None:
    """Starts a new session when `/new` empties a chat and keeps its id, or a label would never end."""
    name, revision = session_id(event["session_id"]), event.get("revision")
    if revision and not SessionState(outbox, name).is_new:
        with locked(outbox, name) as state:
            chat = cast(Chat, state.own)
            if revision != chat.get("revision") and not event["messages"]:
                chat["generation"] = text.digest(revision, length=8)
            chat.update({"revision": revision, "used": time.time()})


def _present_id(name: str, outbox: Outbox) -> str:
    generation = cast(Chat, SessionState(outbox, session_id(name)).own).get("generation")
    return session_id(f"{name}.{generation}" if generation else name)


def _is_stranger(event: Json, chat: Chat, policy: Policy) -> bool:
    """Tells whether a stranger is writing. What nobody wrote, such as a heartbeat, goes by who wrote last."""
    kinds = (event.get("key") or "").split(":")[2:]
    if event.get("chat_type", "direct") != "direct" or {"group", "channel", "room"}.intersection(kinds):
        return True
    if event["event"] != "prompt":
        return chat.get("stranger", True)
    if "stranger" in chat and not _is_written(event):
        return chat["stranger"]
    is_own_channel = event["run"].get("channel") in OWN_CHANNELS
    return not is_own_channel and not policy.is_owner(_account(event))


def _is_written(event: Json) -> bool:
    """Tells whether a person's message set this run going."""
    run = event["run"]
    origin = run.get("provenance", {}).get("kind", "external_user")
    return run.get("trigger") == "user" and origin == "external_user" and not event["subagent"]


def _account(event: Json) -> str | None:
    """Names the sender's account; for a scheduled run, that of the one whom it reports to."""
    run = event["run"]
    person = run.get("sender") or (not _is_written(event) and run.get("chat"))
    return f"{run.get('channel')}:{person}" if person else None


def _take_up(event: Json, session: HostSession, outbox: Outbox) -> None:
    """Judges the past of a session that is new to us: a fork, a renamed one, or one older than the plugin."""
    parent = event.get("parent") and _present_id(event["parent"], outbox)
    if parent and not SessionState(outbox, parent).is_new:
        session.inherit(parent)
    elif messages.hides_readings(event["messages"]):
        session.mark("resumed with a past that could not be read")


def _prompt(event: Json, session: HostSession) -> Json:
    provenance, is_written = event["run"].get("provenance", {}), _is_written(event)
    session.judge(messages.brought_by(event["prompt"]))
    # A subagent that was started before a reset has marked another session.
    is_report = provenance.get("sourceTool", "").startswith("subagent")
    is_own_report = is_report and messages.hides_readings(event["messages"])
    if session.has_stranger and is_written:
        session.mark("a chat with someone other than the owner")
    elif provenance.get("kind") == "inter_session" and not is_own_report:
        session.mark("a message from another agent")
    opening = session.start("subagent" if event["subagent"] else "startup")
    if not session.off and not event["subagent"]:
        with session.follow() as follower:
            chat = cast(Chat, follower.state.own)
            chat.update({"began": time.time() * 1000, "revision": event.get("revision")})
            chat.update({"stranger": session.has_stranger, "written": is_written})
            chat["attended"] = is_written and bool(event["run"].get("channel"))
    found = session.recall(messages.spoken(event["prompt"]) if is_written else "", stays=False)
    return forwarding.of_outcome(found) | {"opening": opening.context, "notice": opening.notice}


def _question(use: UsedTool, call: str, session: HostSession, outbox: Outbox) -> Json:
    """Words a question of approval. The plugin gives the ticket back only if the person agrees."""
    permit = session.permit(use, asker="host", call=call)
    lead, _, change = permit.question.partition("\n")
    # Chats take it for Markdown, in which `+` and `-` look alike and a link hides its address.
    question = f"{lead}\n```\n{change}\n```"
    if change and "```" not in change and len(question.encode("utf-16-le")) <= 2 * LONGEST_QUESTION:
        return forwarding.DONE | {"question": question, "ticket": permit.ticket}
    outbox.redeem(permit.ticket)
    return forwarding.DONE


def _store(event: Json, session: HostSession, chat: Chat) -> None:
    if "began" not in chat:
        return
    run = [message for message in event["messages"] if message.get("timestamp", 0) >= chat["began"]]
    prompts = [message for message in run if message["role"] == "user"]
    prompts = prompts or [message for message in event["messages"] if message["role"] == "user"][-1:]
    said = [messages.spoken(forwarding.text_of(message)) for message in prompts if chat["written"]]
    work = list(messages.work_in(run))
    if event["failed"] and not work:
        return  # OpenClaw tries another model, under the same id
    key, began = f"openclaw-{text.digest(event['run']['id'])}", chat["began"] / 1000
    prompt = Prompted("\n\n".join(filter(None, said)), began, key=key)
    stranger = [InChat(_account(event), is_shared=True)] if session.has_stranger else []
    session.report([*stranger, prompt, *work])
