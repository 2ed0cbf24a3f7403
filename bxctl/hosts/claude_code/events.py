"""Handles Claude Code's hook events."""

import os
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.entries import UsedTool
from boxmaker.bxctl.hosts.claude_code import describe, transcripts
from boxmaker.bxctl.link.connection import session_id
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import hooks
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.trust.policy import OWN_TOOLS

LAST_PATIENCE_SECONDS = 0.5  # SessionEnd is given 1.5 s


def handle(event: Json, outbox: Outbox) -> Json | None:
    name, own, folder = event.get("hook_event_name"), event["session_id"], event.get("cwd")
    path = Path(event.get("transcript_path") or os.devnull).expanduser()
    # While the hooks run, they hear of a subagent's calls. Before that, only its transcript did.
    has_past = event.get("source") == "resume" or not outbox.has(f"{session_id(own)}.seen")
    files = [path, *transcripts.subagent_files(path)] if has_past else [path]
    logs = [transcripts.log_of(file, own) for file in files if event.get("transcript_path")]
    root, limit = os.environ.get("CLAUDE_PROJECT_DIR"), describe().longest_context
    scripted = _is_scripted(event, path)
    session = HostSession(outbox, own, folder, logs=logs, limit=limit, root=root, scripted=scripted)
    if name == "PreToolUse":
        use = UsedTool(event["tool_name"], event.get("tool_input"))
        if use.name in OWN_TOOLS:
            asker = "host" if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1" else None
            call, agent = event.get("tool_use_id"), event.get("agent_id") or ""
            return hooks.of_permit(session.permit(use, asker=asker, call=call, agent=agent), use.arguments)
        session.judge(transcripts.with_what_it_runs(use, folder))
    elif name == "UserPromptSubmit":
        session.judge(transcripts.brought_by(event["prompt"], folder))
    elif name == "SessionEnd":
        outbox.link.time_left = LAST_PATIENCE_SECONDS
    return hooks.handle(event, session, transcripts.spoken, describe().instructions)


def _is_scripted(event: Json, transcript: Path) -> bool:
    # Editors are built on the SDK as scripts are, and only a prompt's line in the transcript tells which.
    is_left_to_log = os.environ.get("CLAUDE_CODE_ENTRYPOINT") in ("sdk-ts", "sdk-py") and (
        event.get("hook_event_name") in ("SessionStart", "UserPromptSubmit") or transcript.is_file()
    )
    return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0" and not is_left_to_log
