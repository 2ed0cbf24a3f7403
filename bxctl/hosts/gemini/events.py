"""Gemini CLI's hook events.

Its hooks are given a prompt with commands and `@` already expanded, so turns are taken from the transcript.
"""

from __future__ import annotations

import os
from pathlib import Path

from boxmaker.bxctl.hosts import answers
from boxmaker.bxctl.hosts.gemini import tools, transcripts
from boxmaker.bxctl.hosts.link import session_id
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.policy import OWN_TOOLS
from boxmaker.bxctl.hosts.session import HostSession, Outcome

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

EVENTS = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterAgent", "SessionEnd")


def handle(event: Json, outbox: Outbox) -> Json | None:
    name, path = event.get("hook_event_name"), Path(event.get("transcript_path") or "")
    opened = f"{session_id(event['session_id'])}.opened"  # kept while the block is in the model's context
    log = transcripts.log_of(path, event["session_id"], on_cut=lambda: outbox.discard(opened))
    logs, root = [log] if path.suffix == ".jsonl" else [], os.environ.get("GEMINI_PROJECT_DIR")
    session = HostSession(outbox, event["session_id"], event.get("cwd"), logs=logs, root=root)
    if name == "BeforeTool":
        return _before_tool(event, session)
    if name == "SessionStart":
        # Context given now is put before a headless prompt. Gemini then takes no command in that prompt,
        # and leaves it out when the session is resumed. So the block waits for the first prompt.
        outbox.discard(opened)
    elif name == "BeforeAgent":
        opening = _opening(session, outbox, opened)
        if opening.context and not logs:
            session.mark("Gemini CLI keeps no transcript of it, so what a command fetches would go unseen")
        words = transcripts.spoken(event["prompt"])
        found = session.recall(words) if logs else session.prompt(words)
        both = "\n\n".join(filter(None, [opening.context, found.context]))
        return answers.of_outcome(name, Outcome(context=both, notice=opening.notice or found.notice))
    elif name in ("AfterAgent", "SessionEnd"):
        last_words = "" if logs else event.get("prompt_response") or ""
        session.end_turn(last_words, went_on=bool(event.get("stop_hook_active")))
    return None


def _opening(session: HostSession, outbox: Outbox, opened: str) -> Outcome:
    if outbox.read(opened) is not None:
        session.look()  # which may find that the context has been compressed
    if outbox.read(opened) is not None:
        return Outcome()
    opening = session.start()
    if opening.context:
        outbox.keep(opened, {})
    return opening


def _before_tool(event: Json, session: HostSession) -> Json | None:
    mcp = event.get("mcp_context") or {}
    tool = mcp.get("tool_name") or event["tool_name"]
    for use in tools.uses_of(tool, event.get("tool_input"), mcp.get("server_name")):
        if use.name not in OWN_TOOLS:
            session.before_tool(use)
        elif (permit := session.permit(use)).refusal:  # no asker: hooks are not told if a person is there
            return {"decision": "deny", "reason": permit.refusal}
        else:
            arguments = use.arguments | {"ticket": permit.ticket}
            return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": arguments}}
    return None
