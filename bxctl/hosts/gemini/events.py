"""Handles Gemini CLI's hook events.

Its hooks are given a prompt with commands and `@` already expanded, so turns are taken from the transcript.
"""

import os
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.hosts.gemini import describe, tools, transcripts
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import answers, invocation
from boxmaker.bxctl.sessions.session import HostSession, Outcome
from boxmaker.bxctl.trust.policy import OWN_TOOLS


def handle(event: Json, outbox: Outbox) -> Json | None:
    name, path = event.get("hook_event_name"), Path(event.get("transcript_path") or "")
    log = transcripts.log_of(path, event["session_id"])
    logs, root = [log] if path.suffix == ".jsonl" else [], os.environ.get("GEMINI_PROJECT_DIR")
    scripted = _is_scripted() if name == "BeforeAgent" else None
    session = HostSession(
        outbox, event["session_id"], event.get("cwd"), logs=logs, root=root, scripted=scripted
    )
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
        opening = (
            Outcome() if session.peek().is_briefed else session.start("startup", describe().instructions)
        )
        if opening.context and not logs:
            session.mark("Gemini CLI keeps no transcript of it, so what a command fetches would go unseen")
        words = transcripts.spoken(event["prompt"])
        found = session.recall(words) if logs else session.prompt(words)
        both = "\n\n".join(filter(None, [opening.context, found.context]))
        return answers.of_outcome(name, Outcome(context=both, notice=opening.notice or found.notice))
    elif name == "SessionEnd":
        session.end()
    elif name == "AfterAgent":
        last_words = "" if logs else event.get("prompt_response") or ""
        session.end_turn(last_words, went_on=bool(event.get("stop_hook_active")))
    return None


def _is_scripted() -> bool:
    options = invocation.options_of("gemini")
    if options is None or options & {"--acp", "--experimental-acp"}:  # an editor
        return False
    return bool(options & {"-p", "--prompt"}) or not invocation.has_screen()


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
