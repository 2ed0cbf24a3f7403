"""Handles Codex's hook events."""

from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.entries import UsedTool
from boxmaker.bxctl.capture.logs import head_of
from boxmaker.bxctl.hosts.codex import describe, transcripts
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions import hooks, invocation
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.trust.policy import OWN_TOOLS

HEADLESS = {"exec", "e", "review", "mcp-server"}


def handle(event: Json, outbox: Outbox) -> Json | None:
    name, by_subagent, host = event.get("hook_event_name"), bool(event.get("agent_id")), describe()
    own, path = event["session_id"], event.get("agent_transcript_path") or event.get("transcript_path")
    logs = [transcripts.log_of(Path(path), own, of_subagent=by_subagent)] if path else []
    scripted = bool(invocation.options_of("codex") & HEADLESS) if name == "SessionStart" else None
    folder = event.get("cwd")
    session = HostSession(outbox, own, folder, logs=logs, limit=host.longest_context, scripted=scripted)
    if name == "PreToolUse":
        use = UsedTool(event["tool_name"], event.get("tool_input"))
        if use.name in OWN_TOOLS:
            return hooks.of_permit(session.permit(use, asker="server"), use.arguments)
        session.judge([transcripts.use_of(use.name, use.arguments)])
        if use.name not in ("Bash", "apply_patch"):
            session.look()  # this call may pass what a hosted search found to a subagent, or to a parent
    elif name in ("SessionStart", "SubagentStart"):
        if not path:
            session.mark("Codex keeps no transcript of it, so a hosted search would go unseen")
        elif event.get("source") == "fork" and not (by_subagent or session.off):
            _look_at_parent(outbox, Path(path), folder)
    elif by_subagent:
        session.look()  # its own hosted searches, before its parent hears from it
    return hooks.handle(event, session, transcripts.spoken, host.instructions)


def _look_at_parent(outbox: Outbox, fork: Path, folder: str | None) -> None:
    """Reads a fork's parent, which may have branched in mid-turn, after a search that no hook has seen."""
    parent = head_of(fork).get("payload", {}).get("forked_from_id")
    if parent and (file := transcripts.file_of(parent, fork)):
        HostSession(outbox, parent, folder, logs=[transcripts.log_of(file, parent)]).look()
