"""Handles and answers hook events in the form that Claude Code set, and other hosts have taken up."""

from collections.abc import Callable, Sequence

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.sessions.session import HostSession, Outcome, Permit


def handle(
    event: Json, session: HostSession, spoken: Callable[[str], str], instructions: Sequence[str]
) -> Json | None:
    """Handles the start, a prompt and the ends. A subagent neither opens a turn nor ends one."""
    name, by_subagent = event.get("hook_event_name"), event.get("agent_id")
    if name in ("SessionStart", "SubagentStart"):
        source = "subagent" if by_subagent or name == "SubagentStart" else event.get("source", "startup")
        return of_outcome(name, session.start(source, instructions))
    if name == "UserPromptSubmit" and not by_subagent:
        return of_outcome(name, session.prompt(spoken(event["prompt"])))
    if name == "SessionEnd" and not by_subagent:
        session.end()
    elif name in ("Stop", "Interrupt") and not by_subagent:
        session.end_turn(event.get("last_assistant_message"), went_on=bool(event.get("stop_hook_active")))
    return None


def of_outcome(event: str, outcome: Outcome) -> Json | None:
    answer: Json = {"systemMessage": line} if (line := outcome.notice or outcome.recalled) else {}
    if outcome.context:
        answer["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": outcome.context}
    return answer or None


def of_permit(permit: Permit, arguments: Json) -> Json:
    decision = "deny" if permit.refusal else "ask" if permit.question else "allow"
    answer: Json = {"hookEventName": "PreToolUse", "permissionDecision": decision}
    if reason := permit.refusal or permit.question:
        answer["permissionDecisionReason"] = reason
    if permit.ticket:
        answer["updatedInput"] = arguments | {"ticket": permit.ticket}
    return {"hookSpecificOutput": answer}
