"""Handles Copilot CLI's hook events.

Its hooks are given a command already expanded, and no message in mid-turn, so turns come from the transcript.
"""

import os

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.hosts.copilot import transcripts
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import hooks, invocation
from boxmaker.bxctl.sessions.session import HostSession, Outcome
from boxmaker.bxctl.trust.policy import OWN_TOOLS

FOR_EDITORS = ("--acp", "--headless", "--server")


def handle(event: Json, outbox: Outbox) -> Json | None:
    if not os.environ.get("COPILOT_CLI"):
        return None  # VS Code runs the hooks in that folder too, with tools and transcripts of its own
    name, agent, parent = event.get("hook_event_name"), event.get("agent_id"), event.get("parent_agent_id")
    above = parent or event["session_id"]  # a subagent's events name only the agent above it
    root = str((outbox.read(f"{session_id(above)}.agent") or {}).get("root", above))
    log = transcripts.live_log(root)
    scripted = invocation.is_unattended("copilot", *FOR_EDITORS) if name == "SessionStart" else None
    folder, project = event.get("cwd"), os.environ.get("COPILOT_PROJECT_DIR")
    session = HostSession(outbox, root, folder, logs=[log], root=project, scripted=scripted)
    if name == "PreToolUse":
        use = transcripts.use_of(event["tool_name"], event.get("tool_input"))
        if use.name not in OWN_TOOLS:
            session.judge([use])
            return None
        transcripts.wait_until_written(log.path, event["timestamp"])
        if not log.path.exists():
            session.mark("Copilot CLI keeps no transcript of it, so what a command fetches would go unseen")
        return hooks.of_permit(session.permit(use, asker="server"), use.arguments)
    if agent:
        if name == "UserPromptSubmit" and not outbox.has(note := f"{session_id(agent)}.agent"):
            outbox.keep(note, {"root": root})
            return _answer(session.start("subagent"))
    elif name == "SessionStart":
        transcripts.wait_until_written(log.path, event["timestamp"])
        return _answer(session.start("resume" if event.get("source") == "resume" else "startup"))
    elif name == "UserPromptSubmit":
        _look_for_rewinds(session)
        return _answer(session.brief_and_prompt(transcripts.asked(event["prompt"]), "compact"))
    elif transcripts.wait_until_written(log.path, event["timestamp"]) or name == "SessionEnd":
        session.end_turn()  # or else the turn stays open, and the next one ends it with its whole reply
    return None


def _look_for_rewinds(session: HostSession) -> None:
    """Reads the transcript. `/rewind` cuts it short, and leaves no other sign."""
    before = session.peek().keys
    session.look()
    after = session.peek().keys
    if after != before and (not after or after[-1] in before):
        with session.follow() as follower:
            state, kept = follower.state, before.index(after[-1]) + 1 if after else 0
            state.rewinds += filter(None, before[kept:])
            state.turn = None  # the last one that is left was stored long ago


def _answer(outcome: Outcome) -> Json | None:
    """Words an answer. Copilot shows no notice to the person, so the model is given it."""
    told = "\n\n".join(filter(None, (outcome.context, outcome.notice)))
    return {"additionalContext": told} if told else None
