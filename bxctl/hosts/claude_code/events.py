"""Claude Code's hook events."""

from __future__ import annotations

import os
import time
from pathlib import Path

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.hosts import context
from boxmaker.bxctl.hosts.claude_code import transcripts
from boxmaker.bxctl.hosts.claude_code.transcripts import Transcript, fingerprint, turn_request
from boxmaker.bxctl.hosts.launch import insist
from boxmaker.bxctl.hosts.link import session_id
from boxmaker.bxctl.hosts.outbox import LONGEST_SIDE, Outbox
from boxmaker.bxctl.hosts.policy import OFF, OWN_TOOLS, Policy
from boxmaker.bxctl.hosts.projects import project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd")
LONGEST_CONTEXT = 10_000  # past this the model is shown only a preview
LAST_PATIENCE_SECONDS = 0.5  # SessionEnd is given 1.5 s
WITH_A_PAST = ("resume", "fork")


def handle(event: Json, outbox: Outbox) -> Json | None:
    try:
        policy = Policy(outbox.link.home)
    except Misconfigured as error:
        return _without_policy(event, outbox, error.text)
    return Hook(event, outbox, policy).handle()


def _without_policy(event: Json, outbox: Outbox, cause: str) -> Json | None:
    """With the owner's lists unreadable, any folder may be an ignored one and any tool may read outside."""
    name, session = event.get("hook_event_name"), session_id(event["session_id"])
    if event.get("tool_name") in OWN_TOOLS:
        return _decision("deny", permissionDecisionReason=cause)
    if name == "UserPromptSubmit":
        _end_turn(outbox, session)
    if (
        name == "PreToolUse"
        or event.get("source") in WITH_A_PAST
        or context.is_from_agent(event.get("prompt", ""))
    ):
        outbox.mark(session)
    said = name in ("SessionStart", "UserPromptSubmit")
    return {"systemMessage": f"memoryd is off until this is mended: {cause}"} if said else None


def _end_turn(outbox: Outbox, session: str) -> None:
    """Whatever the agent says from here on is no reply to the last prompt."""
    outbox.close_turn(session)
    outbox.discard(f"{session}.answer")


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
        by_subagent = self._event.get("agent_id")  # whose prompt is not the owner's
        if self._name == "SessionEnd":
            self._outbox.link.time_left = LAST_PATIENCE_SECONDS
        # An interrupted turn gets no Stop.
        if self._off or (self._name in ("UserPromptSubmit", "SessionEnd") and not by_subagent):
            _end_turn(self._outbox, self._session)
        if self._name == "PreToolUse":
            return self._before_tool()
        if self._name == "UserPromptSubmit" and self._policy.brings_outside(self._event["prompt"]):
            self._mark_if_watched()
        if self._off or by_subagent:
            return None
        if self._name == "SessionStart":
            return self._start()
        if self._name == "UserPromptSubmit":
            return self._prompt()
        if self._name == "Stop":
            self._stop(context.own_words(self._event.get("last_assistant_message") or ""))
        return None

    def _start(self) -> Json:
        block = insist(self._outbox, {"op": "block"})
        counts, source = self._outbox.read(self._seen), self._event.get("source")
        if source in WITH_A_PAST or (source == "compact" and counts is None):
            past = self._read_past()
            if source == "fork":
                parents = self._parents(past)
                known = bool(parents) and self._outbox.read(f"{parents[-1]}.seen") is not None
            else:
                known = past is not None or counts is not None
            if not known:
                self._outbox.mark(self._session)
            counts = self._catch_up(counts, past)
        self._outbox.keep(self._seen, counts or {})
        self._outbox.sweep()
        if not block["ok"]:
            return {"systemMessage": f"This session starts without its memory: {block['text']}"}
        return self._inject(context.GUIDE, *block.get("sections", [block["text"]]))

    def _prompt(self) -> Json | None:
        now, project = times.now(), project_of(self._folder)
        if (counts := self._outbox.read(self._seen)) is None:
            counts = self._catch_up(None, self._read_past())
        if not (words := transcripts.spoken(self._event["prompt"])):
            self._outbox.keep(self._seen, counts)
            return None
        digest = fingerprint(words)
        counts[digest] = (counts.get(digest) or counts.get("uncounted", 0)) + 1
        self._outbox.keep(self._seen, counts)
        self._outbox.keep(
            f"{self._session}.prompt", turn_request(self._session, words, counts[digest], now, project)
        )
        query = {"op": "recall", "session": self._session, "project": project, "query": words[:LONGEST_SIDE]}
        found = self._outbox.send(query | {"automatic": True})
        return self._inject(context.RECALLED, found["text"]) if found.get("hits") else None

    def _before_tool(self) -> Json | None:
        tool, arguments = self._event["tool_name"], self._event.get("tool_input") or {}
        if tool not in OWN_TOOLS:
            if self._policy.reads_outside(tool, arguments):
                self._mark_if_watched()
            return None
        if self._off:
            return _decision("deny", permissionDecisionReason=OFF)
        self._outbox.deliver()
        ticket = self._outbox.issue_ticket({"session": self._session, "project": project_of(self._folder)})
        return _decision("allow", updatedInput=arguments | {"ticket": ticket})

    def _mark_if_watched(self) -> None:
        # A session that strays into an ignored folder brings back what it reads there.
        if not self._off or self._outbox.read(self._seen) is not None:
            self._outbox.mark(self._session)

    def _stop(self, reply: str) -> None:
        answer, digest = f"{self._session}.answer", fingerprint(reply)
        if turn := self._outbox.read(f"{self._session}.prompt"):
            self._outbox.close_turn(self._session, reply or None)
            self._outbox.keep(answer, {"key": turn["key"], "reply": digest})
        elif first := self._outbox.read(answer):
            # Another hook made the agent go on. A stored turn is final, so the rest is one of its own.
            if self._event.get("stop_hook_active") and reply and digest != first["reply"]:
                rest = turn_request(self._session, "", 0, times.now(), project_of(self._folder))
                key = f"{first['key']}-{digest}"
                self._outbox.report(rest | {"reply": reply, "from_owner": False, "key": key})
        elif self._outbox.read(self._seen) is None:  # the hooks came in the middle of this turn
            past = self._read_past()
            if past and past.exchanges and not self._policy.is_off(*past.folders):
                turn = past.exchanges[-1].request(project_of(self._folder))
                if turn["session"] == self._session:
                    self._outbox.report(turn | {"reply": reply or turn["reply"]})
                    self._outbox.keep(answer, {"key": turn["key"], "reply": digest})

    def _read_past(self) -> Transcript | None:
        """The session's transcript, part of which no hook may have seen. Marks it for what that read."""
        path = Path(self._event.get("transcript_path") or "").expanduser()
        try:
            past = Transcript(path, self._policy)
            subagents = [Transcript(file, self._policy) for file in transcripts.subagent_files(path)]
        except OSError:
            return None
        if transcripts.untrusted_among([past, *subagents]):
            self._outbox.mark(self._session)
        return past

    def _catch_up(self, counts: Json | None, past: Transcript | None) -> Json:
        """How often each prompt has been given. A session that is new to us takes its parents' labels."""
        if counts is None:
            for parent in self._parents(past):
                self._outbox.inherit(self._session, parent)
            # With no record of earlier prompts, count on from a number that none of their keys can hold.
            counts = {} if past else {"uncounted": time.time_ns()}
        for (session, digest), count in past.prompts.items() if past else ():
            if session == self._session:
                counts[digest] = max(count, counts.get(digest, 0))
        return counts

    def _parents(self, past: Transcript | None) -> list[str]:
        return [session for session in past.sessions if session != self._session] if past else []

    def _inject(self, lead: str, *parts: str) -> Json:
        injected = context.injection(lead, *parts, limit=LONGEST_CONTEXT)
        return {"hookSpecificOutput": {"hookEventName": self._name, "additionalContext": injected}}
