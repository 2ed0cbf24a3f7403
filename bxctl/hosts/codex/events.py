"""Handles Codex's hook events."""

from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.entries import UsedTool
from boxmaker.bxctl.hosts.codex import describe, transcripts
from boxmaker.bxctl.hosts.codex.tools import use_of
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import answers, invocation
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.trust.policy import OWN_TOOLS

HEADLESS = ("exec", "e", "review", "mcp-server")


def handle(event: Json, outbox: Outbox) -> Json | None:
    name, by_subagent = event.get("hook_event_name"), bool(event.get("agent_id"))
    path = event.get("agent_transcript_path") or event.get("transcript_path")
    scripted = invocation.has_option("codex", *HEADLESS) if name == "SessionStart" else None
    session = _session(outbox, event["session_id"], event.get("cwd"), path, by_subagent, scripted)
    if name == "PreToolUse":
        return _before_tool(event, session)
    if name in ("SessionStart", "SubagentStart"):
        source = "subagent" if by_subagent else event.get("source", "startup")
        if not path:
            session.mark("Codex keeps no transcript of it, so a hosted search would go unseen")
        elif source == "fork":
            _look_at_parent(outbox, Path(path), event.get("cwd"))
        return answers.of_outcome(name, session.start(source, describe().instructions))
    if by_subagent:
        session.look()  # its own hosted searches, before its parent hears from it
    elif name == "UserPromptSubmit":
        return answers.of_outcome(name, session.prompt(transcripts.spoken(event["prompt"])))
    elif name == "SessionEnd":
        session.end()
    elif name in ("Stop", "Interrupt"):
        session.end_turn(
            event.get("last_assistant_message") or "", went_on=bool(event.get("stop_hook_active"))
        )
    return None


def _session(
    outbox: Outbox,
    name: str,
    folder: str | None,
    path: str | Path | None,
    of_subagent: bool = False,
    scripted: bool | None = None,
) -> HostSession:
    logs = [transcripts.log_of(Path(path), name, of_subagent=of_subagent)] if path else []
    return HostSession(outbox, name, folder, logs=logs, limit=describe().longest_context, scripted=scripted)


def _before_tool(event: Json, session: HostSession) -> Json | None:
    tool, arguments = event["tool_name"], event.get("tool_input")
    if tool not in OWN_TOOLS:
        session.before_tool(use_of(tool, arguments))
        if tool not in ("Bash", "apply_patch"):
            session.look()  # this call may pass what a hosted search found to a subagent, or to a parent
        return None
    use = UsedTool(tool, arguments)
    return answers.of_permit(session.permit(use, asker="server"), use.arguments)


def _look_at_parent(outbox: Outbox, fork: Path, folder: str | None) -> None:
    """Reads a fork's parent, which may have branched in mid-turn, after a search that no hook has seen."""
    parent = transcripts.head_of(fork).get("forked_from_id")
    if parent and (file := transcripts.file_of(parent, fork)):
        _session(outbox, parent, folder, file).look()
