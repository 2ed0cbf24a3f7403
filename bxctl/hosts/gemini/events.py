"""Handles Gemini CLI's hook events.

Its hooks are given a prompt with commands and `@` already expanded, so turns are taken from the transcript.
"""

import os
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.hosts.gemini import describe, transcripts
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import hooks, invocation
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.trust.policy import OWN_TOOLS

FOR_EDITORS = ("--acp", "--experimental-acp")


def handle(event: Json, outbox: Outbox) -> Json | None:
    name, path = event.get("hook_event_name"), Path(event.get("transcript_path") or "")
    logs = [transcripts.log_of(path, event["session_id"])] if path.suffix == ".jsonl" else []
    scripted = invocation.is_unattended("gemini", *FOR_EDITORS) if name == "BeforeAgent" else None
    folder, root = event.get("cwd"), os.environ.get("GEMINI_PROJECT_DIR")
    session = HostSession(outbox, event["session_id"], folder, logs=logs, root=root, scripted=scripted)
    if name == "BeforeTool":
        return _before_tool(event, session)
    if name == "SessionStart":
        # Context given now is put before a headless prompt. Gemini then takes no command in that prompt,
        # and leaves it out when the session is resumed. So the block waits for the first prompt.
        if session.peek().is_briefed:
            with session.follow() as follower:
                follower.state.is_briefed = False
    elif name == "BeforeAgent":
        if session.peek().is_briefed:
            session.look()  # which may find that the context has been compressed
        elif not logs:
            session.mark("Gemini CLI keeps no transcript of it, so what a command fetches would go unseen")
        words = transcripts.spoken(event["prompt"])
        return hooks.of_outcome(name, session.brief_and_prompt(words, "startup", describe().instructions))
    elif name == "SessionEnd":
        session.end()
    elif name == "AfterAgent":
        last_words = None if logs else event.get("prompt_response")
        session.end_turn(last_words, went_on=bool(event.get("stop_hook_active")))
    return None


def _before_tool(event: Json, session: HostSession) -> Json | None:
    mcp = event.get("mcp_context") or {}
    tool = mcp.get("tool_name") or event["tool_name"]
    use, *_ = uses = transcripts.uses_of(tool, event.get("tool_input"), mcp.get("server_name"))
    if use.name not in OWN_TOOLS:
        session.judge(uses)
        return None
    if (permit := session.permit(use)).refusal:  # no asker: hooks are not told if a person is there
        return {"decision": "deny", "reason": permit.refusal}
    arguments = use.arguments | {"ticket": permit.ticket}
    return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": arguments}}
