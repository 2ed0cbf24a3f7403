"""Handles Claude Code's hook events."""

import os
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.entries import UsedTool
from boxmaker.bxctl.hosts.claude_code import describe, transcripts
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import answers
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.trust.policy import OWN_TOOLS

LAST_PATIENCE_SECONDS = 0.5  # SessionEnd is given 1.5 s


def handle(event: Json, outbox: Outbox) -> Json | None:
    name, session = event.get("hook_event_name"), _session_of(event, outbox)
    by_subagent = event.get("agent_id")  # whose prompt is not the owner's
    if name == "PreToolUse":
        return _before_tool(event, session)
    if name in ("SessionStart", "SubagentStart"):
        source = "subagent" if by_subagent or name == "SubagentStart" else event.get("source", "startup")
        return answers.of_outcome(name, session.start(source, describe().instructions))
    if name == "UserPromptSubmit":
        session.judge(transcripts.brought_by(event["prompt"], event.get("cwd")))
        if not by_subagent:
            return answers.of_outcome(name, session.prompt(transcripts.spoken(event["prompt"])))
    elif name == "SessionEnd" and not by_subagent:
        outbox.link.time_left = LAST_PATIENCE_SECONDS
        session.end()
    elif name == "Stop" and not by_subagent:
        session.end_turn(
            event.get("last_assistant_message") or "", went_on=bool(event.get("stop_hook_active"))
        )
    return None


def _session_of(event: Json, outbox: Outbox) -> HostSession:
    path = Path(event.get("transcript_path") or os.devnull).expanduser()
    # While the hooks run, they hear of a subagent's calls. Before that, only its transcript did.
    has_past = event.get("source") == "resume" or not outbox.has(f"{session_id(event['session_id'])}.seen")
    files = [path, *transcripts.subagent_files(path)] if has_past else [path]
    logs = [transcripts.log_of(file, event["session_id"]) for file in files if event.get("transcript_path")]
    root = os.environ.get("CLAUDE_PROJECT_DIR")
    limit, scripted = describe().longest_context, _is_scripted(event, path)
    return HostSession(
        outbox, event["session_id"], event.get("cwd"), logs=logs, limit=limit, root=root, scripted=scripted
    )


def _is_scripted(event: Json, transcript: Path) -> bool:
    # Editors are built on the SDK as scripts are, and only a prompt's line in the transcript tells which.
    is_left_to_log = os.environ.get("CLAUDE_CODE_ENTRYPOINT") in ("sdk-ts", "sdk-py") and (
        event.get("hook_event_name") in ("SessionStart", "UserPromptSubmit") or transcript.is_file()
    )
    return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0" and not is_left_to_log


def _before_tool(event: Json, session: HostSession) -> Json | None:
    use = UsedTool(event["tool_name"], event.get("tool_input"))
    if use.name not in OWN_TOOLS:
        for each in transcripts.with_what_it_runs(use, event.get("cwd")):
            session.before_tool(each)
        return None
    asker = "host" if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1" else None
    permit = session.permit(
        use, asker=asker, call=event.get("tool_use_id"), agent=event.get("agent_id") or ""
    )
    return answers.of_permit(permit, use.arguments)
