"""The events of the plugin that `bxctl connect openclaw` installs. A subagent's have its parent's id."""

from __future__ import annotations

import time

from boxmaker.bxcore import text
from boxmaker.bxctl.hosts import forwarding, projects
from boxmaker.bxctl.hosts.link import session_id
from boxmaker.bxctl.hosts.logs import Interjected, Prompted, UsedTool
from boxmaker.bxctl.hosts.openclaw import messages
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.session import HostSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

# The command line, the clients that hold the gateway's token, and its own timers.
OWN_CHANNELS = (None, "webchat", "heartbeat", "cron")
LONGEST_QUESTION = 512  # past this, its dialog cuts the text


def handle(event: Json, outbox: Outbox) -> Json:
    kind, folder = event["event"], event.get("cwd")
    if kind == "prompt" and not event["subagent"]:
        _note_reset(event, outbox)
    name = _present_id(event["session_id"], outbox)
    seen = outbox.read(f"{name}.seen")
    stranger = _is_stranger(event, seen or {}, outbox)
    session = HostSession(outbox, name, folder, stranger=stranger)
    forwarding.heed_doubt(event, session)
    forwarding.judge(
        messages.readings(event.get("messages", [])), session, folder, was_watched=seen is not None
    )
    if kind == "tools":
        return forwarding.offer(session, outbox)
    if kind == "call":
        return session.call(event["tool"], event["arguments"]) if stranger else _call(event, session, outbox)
    if kind == "prompt":
        if seen is None and event["messages"]:
            _take_up(event, session, outbox)
        return _prompt(event, session, stranger)
    if kind == "tool":
        use = messages.use_of(event["tool"], event["arguments"])
        session.before_tool(use)
        if event["tool"] == "memoryd_memory" and not stranger and (seen or {}).get("attended"):
            return _question(use, event["call"], session, outbox)
    elif kind == "end" and not event["subagent"] and event["run"].get("trigger") == "user":
        _store(event, session, seen or {}, forwarding.speaker(_account(event) if stranger else None))
    return forwarding.DONE


def _note_reset(event: Json, outbox: Outbox) -> None:
    """`/new` empties a chat and keeps its id. That must be a new session, or a label would never end."""
    name, revision = session_id(event["session_id"]), event.get("revision")
    if not revision or (seen := outbox.read(f"{name}.seen")) is None:
        return
    with HostSession(outbox, name, None).follow() as follower:
        if revision != seen.get("revision") and not event["messages"]:
            follower.state["generation"] = text.digest(revision, length=8)
        follower.state |= {"revision": revision, "used": time.time()}  # which keeps the file from expiring


def _present_id(name: str, outbox: Outbox) -> str:
    generation = (outbox.read(f"{session_id(name)}.seen") or {}).get("generation")
    return session_id(f"{name}.{generation}" if generation else name)


def _is_stranger(event: Json, seen: Json, outbox: Outbox) -> bool:
    """By who is writing. What nobody wrote, such as a tool call or a heartbeat, goes by who wrote last."""
    if _is_group(event):
        return True
    if event["event"] != "prompt":
        return bool(seen.get("stranger", True))
    if "stranger" in seen and not _is_written(event):
        return bool(seen["stranger"])
    is_own_channel = event["run"].get("channel") in OWN_CHANNELS
    return not is_own_channel and not forwarding.is_owner(_account(event), outbox)


def _is_group(event: Json) -> bool:
    words = (event.get("key") or "").split(":")
    return event.get("chat_type", "direct") != "direct" or not {"group", "channel", "room"}.isdisjoint(
        words[2:]
    )


def _is_written(event: Json) -> bool:
    """Whether a person's message set this run going."""
    run = event["run"]
    origin = run.get("provenance", {}).get("kind", "external_user")
    return run.get("trigger") == "user" and origin == "external_user" and not event["subagent"]


def _account(event: Json) -> str | None:
    """Of the sender; for a scheduled run, of the one whom it reports to."""
    run = event["run"]
    person = run.get("sender") or (not _is_written(event) and run.get("chat"))
    return f"{run.get('channel')}:{person}" if person else None


def _take_up(event: Json, session: HostSession, outbox: Outbox) -> None:
    """A session that is new to us has a past: it is a fork, or was renamed, or is older than the plugin."""
    parent = event.get("parent") and _present_id(event["parent"], outbox)
    if parent and outbox.read(f"{parent}.seen") is not None:
        session.inherit(parent)
    elif messages.hides_readings(event["messages"]):
        session.mark("resumed with a past that could not be read")


def _prompt(event: Json, session: HostSession, stranger: bool) -> Json:
    provenance, is_written = event["run"].get("provenance", {}), _is_written(event)
    forwarding.judge(messages.brought_by(event["prompt"]), session, event.get("cwd"))
    # A subagent that was started before a reset has marked another session.
    is_own_report = provenance.get("sourceTool", "").startswith("subagent") and messages.hides_readings(
        event["messages"]
    )
    if stranger and is_written:
        session.mark("a chat with someone other than the owner")
    elif provenance.get("kind") == "inter_session" and not is_own_report:
        session.mark("a message from another agent")
    opening = session.start("subagent" if event["subagent"] else "startup")
    if not session.off and not event["subagent"]:
        with session.follow() as follower:
            # The later events of a run say neither when it began nor who began it.
            follower.state |= {"stranger": stranger, "began": time.time() * 1000, "written": is_written}
            follower.state["revision"] = event.get("revision")
            follower.state["attended"] = is_written and bool(event["run"].get("channel"))
    found = session.recall(messages.spoken(event["prompt"]) if is_written else "", stays=False)
    return forwarding.of_outcome(found) | {"opening": opening.context, "notice": opening.notice}


def _question(use: UsedTool, call: str, session: HostSession, outbox: Outbox) -> Json:
    """The plugin keeps the ticket, and gives it back only if the person agrees."""
    permit = session.permit(use, asker="host", call=call)
    lead, _, change = permit.question.partition("\n")
    # Chats take it for Markdown, in which `+` and `-` look alike and a link hides its address.
    question = f"{lead}\n```\n{change}\n```"
    if change and "```" not in change and len(question.encode("utf-16-le")) <= 2 * LONGEST_QUESTION:
        return forwarding.DONE | {"question": question, "ticket": permit.ticket}
    outbox.redeem(permit.ticket)
    return forwarding.DONE


def _call(event: Json, session: HostSession, outbox: Outbox) -> Json:
    from boxmaker.bxctl.hosts import approval, tools

    ticket = outbox.redeem(event.get("ticket"))
    if ticket and not session.off and approval.is_granted(ticket, event["arguments"], event["call"]):
        caller = {"session": session.id, "approved": True, **projects.fields_of(event.get("cwd"))}
        return tools.call(outbox, event["tool"], event["arguments"], caller)
    return session.call(event["tool"], event["arguments"])


def _store(event: Json, session: HostSession, seen: Json, more: Json) -> None:
    if "began" not in seen:
        return
    run = [message for message in event["messages"] if message.get("timestamp", 0) >= seen["began"]]
    prompts = [message for message in run if message["role"] == "user"]
    prompts = prompts or [message for message in event["messages"] if message["role"] == "user"][-1:]
    said = [messages.spoken(forwarding.text_of(message["content"])) for message in prompts if seen["written"]]
    work = list(messages.work_in(run))
    if event["failed"] and not work:
        return  # OpenClaw tries another model, under the same id
    entries = [
        Prompted("", key=f"openclaw-{text.digest(event['run']['id'])}"),
        *map(Interjected, said),
        *work,
    ]
    forwarding.store(entries, session, forwarding.time_of(seen["began"] / 1000), more)
