"""Words a hook's answers in the form that Claude Code set and other hosts have taken up."""

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.sessions.session import Outcome, Permit


def of_outcome(event: str, outcome: Outcome) -> Json | None:
    answer: Json = {"systemMessage": outcome.notice} if outcome.notice else {}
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
