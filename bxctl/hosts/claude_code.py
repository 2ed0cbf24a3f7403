"""Claude Code's hook events."""

from __future__ import annotations

import os
from pathlib import Path

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.hosts import context
from boxmaker.bxctl.hosts.launch import insist
from boxmaker.bxctl.hosts.link import session_id
from boxmaker.bxctl.hosts.outbox import LONGEST_SIDE, Outbox
from boxmaker.bxctl.hosts.policy import OFF, OWN_TOOL_PREFIX, Policy
from boxmaker.bxctl.hosts.projects import project_of
from boxmaker.bxctl.hosts.transcripts import Transcript, fingerprint, spoken, turn_request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd")
LONGEST_CONTEXT = 10_000  # past this the model is shown only a preview
LAST_PATIENCE_SECONDS = 0.5  # SessionEnd is given 1.5 s


def handle(event: Json, outbox: Outbox) -> Json | None:
    try:
        policy = Policy(outbox.link.home)
    except Misconfigured as error:
        return _without_policy(event, outbox, error.text)
    return Hook(event, outbox, policy).handle()


def _without_policy(event: Json, outbox: Outbox, cause: str) -> Json | None:
    """With the owner's lists unreadable, any folder may be an ignored one and any tool may read outside."""
    if event.get("hook_event_name") != "PreToolUse":
        said = event.get("hook_event_name") in ("SessionStart", "UserPromptSubmit")
        return {"systemMessage": f"memoryd is off until this is mended: {cause}"} if said else None
    if event["tool_name"].startswith(OWN_TOOL_PREFIX):
        return _decision("deny", permissionDecisionReason=cause)
    outbox.mark(session_id(event["session_id"]))
    return None


def _decision(decision: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, **fields}}


class Hook:
    def __init__(self, event: Json, outbox: Outbox, policy: Policy) -> None:
        self._event = event
        self._outbox = outbox
        self._policy = policy
        self._name = event.get("hook_event_name")
        self._session = session_id(event["session_id"])
        self._seen = f"{self._session}.seen"
        self._folder = event.get("cwd")
        self._off = policy.is_off(self._folder, os.environ.get("CLAUDE_PROJECT_DIR"))

    def handle(self) -> Json | None:
        if self._name == "PreToolUse":
            return self._before_tool()
        if self._off or self._event.get("agent_id"):  # a subagent's prompt is not the owner's
            return None
        if self._name == "SessionStart":
            return self._start()
        if self._name == "UserPromptSubmit":
            return self._prompt()
        if self._name == "Stop":
            self._stop()
        elif self._name == "SessionEnd":
            self._outbox.link.patience = LAST_PATIENCE_SECONDS
            self._outbox.close_turn(self._session)
        return None

    def _start(self) -> Json:
        block = insist(self._outbox, {"op": "block"})
        self._take_over_context()
        self._outbox.sweep()
        if not block["ok"]:
            return {"systemMessage": f"This session starts without its memory: {block['text']}"}
        return self._inject(context.GUIDE, block["text"])

    def _take_over_context(self) -> None:
        """A resumed or forked session starts with a past, part of which no hook may have seen."""
        source = self._event.get("source")
        counts = self._outbox.read(self._seen) or {}
        past = self._transcript() if source in ("resume", "fork") else None
        if source == "fork":
            parents = [session for session in past.sessions if session != self._session] if past else []
            for parent in parents:
                self._outbox.inherit(self._session, parent)
            if not parents or self._outbox.read(f"{parents[-1]}.seen") is None:
                self._outbox.mark(self._session)
        if past:
            if past.read_outside:
                self._outbox.mark(self._session)
            for (session, digest), count in past.prompts.items():
                if session == self._session:
                    counts[digest] = max(count, counts.get(digest, 0))
        self._outbox.keep(self._seen, counts)

    def _prompt(self) -> Json | None:
        if not (words := spoken(self._event["prompt"])):
            return None
        time, project = times.now(), project_of(self._folder)
        self._outbox.close_turn(self._session)  # an interrupted turn gets no Stop
        counts = self._outbox.read(self._seen) or {}
        digest = fingerprint(words)
        counts[digest] = counts.get(digest, 0) + 1
        self._outbox.keep(self._seen, counts)
        turn = turn_request(self._session, words, counts[digest], time, project)
        self._outbox.keep(f"{self._session}.prompt", turn)
        query = {"op": "recall", "session": self._session, "project": project, "query": words[:LONGEST_SIDE]}
        found = self._outbox.send(query | {"automatic": True})
        return self._inject(context.RECALLED, found["text"]) if found.get("hits") else None

    def _before_tool(self) -> Json | None:
        tool, arguments = self._event["tool_name"], self._event.get("tool_input") or {}
        if not tool.startswith(OWN_TOOL_PREFIX):
            # A session that strays into an ignored folder brings back what it reads there.
            watched = not self._off or self._outbox.read(self._seen) is not None
            if watched and self._policy.reads_outside(tool, arguments):
                self._outbox.mark(self._session)
            return None
        if self._off:
            return _decision("deny", permissionDecisionReason=OFF)
        self._outbox.deliver()
        ticket = self._outbox.issue_ticket({"session": self._session, "project": project_of(self._folder)})
        return _decision("allow", updatedInput=arguments | {"ticket": ticket})

    def _stop(self) -> None:
        reply = context.own_words(self._event.get("last_assistant_message") or "") or None
        if self._outbox.read(self._seen):
            self._outbox.close_turn(self._session, reply)
        elif (past := self._transcript()) and past.exchanges:  # the hooks came in the middle of this turn
            if past.read_outside:
                self._outbox.mark(self._session)
            turn = past.exchanges[-1].request(project_of(self._folder))
            if turn["session"] == self._session:
                self._outbox.report(turn | {"reply": reply or turn["reply"]})

    def _transcript(self) -> Transcript | None:
        try:
            return Transcript(Path(self._event.get("transcript_path") or "").expanduser(), self._policy)
        except OSError:
            return None

    def _inject(self, lead: str, body: str) -> Json:
        injected = context.injection(lead, body, LONGEST_CONTEXT)
        return {"hookSpecificOutput": {"hookEventName": self._name, "additionalContext": injected}}
