"""Does what a session does, whichever host it runs in. A host's `events` only map its own onto these."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from boxmaker.bxcore import sentences, text
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, projects, turns
from boxmaker.bxctl.capture.entries import LogEntry, UsedTool
from boxmaker.bxctl.capture.logs import SessionLog, log_of_entries
from boxmaker.bxctl.link.connection import Outdated, session_id
from boxmaker.bxctl.link.launch import ask_or_start
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions.assembly import PastConversation, is_private
from boxmaker.bxctl.sessions.following import Follower
from boxmaker.bxctl.sessions.state import SessionState, locked
from boxmaker.bxctl.trust.policy import OFF, OWN_PREFIX, NoPolicy, Policy

LOG_WAITS, LOG_WAIT_SECONDS = 10, 0.05  # a host writes its log a moment late
MOST_SENTENCES = 200
WRITING_TOOLS = ("memory", "share")
RECALLED_LENGTH = 60  # characters of each hit that the person is shown
MEND = "memoryd is off until this is mended: {}"
NOT_FOR_STRANGERS = "outside the owner's own chats, memory only takes notes; see `owners` in hosts.toml"
NOT_WHILE_PRIVATE = "the owner's last message holds private text, so nothing is saved until their next one"


class Outcome(NamedTuple):
    """A host should pass these on. Each may be empty."""

    context: str = ""  # for the model
    notice: str = ""  # for the person
    recalled: str = ""  # for the person too, but no warning: what the context holds


class Permit(NamedTuple):
    """One call of our own tools gets a `refusal`, or a `ticket` to add to its arguments."""

    ticket: str = ""
    question: str = ""  # then the ticket carries an approval, and the call may run only if a person agrees
    refusal: str = ""


class HostSession:
    def __init__(
        self,
        outbox: Outbox,
        name: str,
        folder: str | None,
        *,
        logs: Sequence[SessionLog] = (),
        limit: int | None = None,
        root: str | None = None,
        scripted: bool | None = None,
    ) -> None:
        """Takes up a session. `limit` is the most that the host injects whole, and `root` where it started.

        `scripted` says whether this run has nobody at it; None leaves that as an earlier event said.
        """
        self.id = session_id(name)
        self._outbox = outbox
        self._folder = folder
        self._logs = logs
        self._limit = limit
        self.has_stranger = False  # who is talking: then all is untrusted, and nothing is recalled
        self._scripted = scripted
        self._fault = ""
        try:
            self.policy = Policy(outbox.link.home)
        except Misconfigured as error:
            self.policy, self._fault = NoPolicy(), error.text
        self.off = (self._fault or OFF) if self.policy.is_off(folder, root) else ""  # why, if memory is off
        if self.off == OFF:
            with outbox.despite_faults():
                outbox.off_record.add(self.id, "off" if self.policy.is_off() else "private")
        if self.off and not self.peek().is_new:
            with self.follow() as follower:
                follower.drop_out()
                follower.state.was_off |= self.policy.is_off()  # a log shows only its folders
        self._while_off = Outcome(notice=self._fault and MEND.format(self._fault))

    def start(self, source: str = "startup", instructions: Sequence[str] = ()) -> Outcome:
        """Gives the opening at a `startup`, `clear`, `resume`, `fork`, `compact` or `subagent`."""
        if self.off:
            if self._fault and source in ("resume", "fork"):
                self.mark("resumed while hosts.toml had a fault")
            return self._while_off
        block = ask_or_start(self._outbox, {"op": "block"})
        with self.follow() as follower:
            if source != "subagent":
                self._take_up(follower, source)
            request = {"op": "brief", "loaded": projects.loaded_files(instructions, self._folder)}
            brief = self._ask(request) if block["ok"] and not self.has_stranger else {}
            if source != "subagent":  # which has a context of its own
                follower.learn(brief.get("shown", []))
                follower.state.is_briefed = block["ok"]
        with self._outbox.despite_faults():
            self._sweep()
        if not block["ok"]:
            return Outcome(notice=f"This session starts without its memory: {block['text']}")
        return Outcome(context.opening(block, brief, self._limit, soul_only=self.has_stranger))

    def prompt(self, words: str) -> Outcome:
        """Opens a turn, and recalls for it. `words` are the owner's alone: see `context.spoken`."""
        if self.off:
            return self._while_off
        with self.follow() as follower:
            self._catch_up(follower)
            follower.announce(words)
            self._void_approval(follower)
            return self._recall(words, follower)

    def brief_and_prompt(self, words: str, source: str, instructions: Sequence[str] = ()) -> Outcome:
        """Gives the opening too if the model lacks it. Where there is a log, that alone opens the turn."""
        opening = Outcome() if self.peek().is_briefed else self.start(source, instructions)
        found = self.recall(words) if self._logs else self.prompt(words)
        both = f"{opening.context}\n\n{found.context}".strip()
        return Outcome(both, opening.notice or found.notice, found.recalled)

    def recall(self, words: str, *, stays: bool = True) -> Outcome:
        """Only recalls, for a host that reports whole turns. `stays`: what is injected stays in context."""
        if self.off:
            return self._while_off
        with self.follow() as follower:
            follower.hear(words)
            state = follower.state
            may_vouch = turns.is_owners(words) and not (self._logs or self.has_stranger or state.is_private)
            state.sentences = sentences.of(words)[:MOST_SENTENCES] if may_vouch else []
            return self._recall(words, follower, stays)

    def judge(self, entries: Iterable[LogEntry], *, was_watched: bool = True) -> None:
        """Marks the session if any of these brings outside text. A tool is judged before it runs."""
        entries = list(entries)
        if any(is_private(entry, self.policy) for entry in entries):
            self._outbox.off_record.add(self.id, "private")
        causes = (self.policy.cause_in_log(entry, self._folder, was_watched=was_watched) for entry in entries)
        if cause := next(filter(None, causes), None):
            self.mark(cause)

    def permit(
        self, use: UsedTool, *, asker: str | None = None, call: str | None = None, agent: str = ""
    ) -> Permit:
        """Vouches for a call of one of our tools in the MCP server. `call` is the host's id for the call.

        `asker` is who can put a question to a person who is there: the `host`, or the `server`.
        `agent` names the subagent that calls, if one does.
        """
        from boxmaker.bxctl.trust import approval

        if self.off:
            return Permit(refusal=self.off)
        with self.follow() as follower:
            self._settle_labels(follower)
            self._void_approval(follower, agent)
            self._outbox.deliver()
            tool, given, terms = use.name.removeprefix(OWN_PREFIX), use.arguments, self._caller()
            if follower.state.is_private and tool in WRITING_TOOLS:
                return Permit(refusal=NOT_WHILE_PRIVATE)
            question = approval.question(self._outbox, self.id, tool, given) if asker == "host" else ""
            is_granted = question or _is_owners_note(given, follower.state)
            terms |= approval.grant(given, call) if is_granted else {"may_ask": asker == "server"}
            ticket = self._outbox.issue_ticket(terms)
            if question:
                follower.state.approvals[agent] = ticket
        return Permit(ticket=ticket, question=question)

    def call(self, tool: str, arguments: Json, *, approved: bool = False) -> Json:
        """Carries out one of our tools, by its bare name, for a host that has no MCP server."""
        from boxmaker.bxctl.tools import calls

        if self.off:
            return {"ok": False, "text": self.off}
        if tool in WRITING_TOOLS and self.peek().is_private:
            return {"ok": False, "text": NOT_WHILE_PRIVATE}
        if self.has_stranger:  # every other answer may quote what is stored
            if tool != "memory" or arguments.get("action") not in ("note", "add"):
                return {"ok": False, "text": NOT_FOR_STRANGERS}
            return calls.call(self._outbox, tool, arguments, self._caller() | {"similar": False})
        approved = approved or _is_owners_note(arguments, self.peek())
        return calls.call(self._outbox, tool, arguments, self._caller() | {"approved": approved})

    def end_turn(self, last_words: str | None = None, *, went_on: bool = False) -> None:
        """Stores the open turn. `went_on`: it had ended once already."""
        if self.off:
            return
        with self.follow() as follower:
            if went_on:
                follower.reopen()
            self._settle_labels(follower)
            follower.close(last_words or "")
            self._void_approval(follower)

    def end(self) -> None:
        """Stores the open turn, and tells the service that it need not wait for more."""
        self.end_turn()
        if not self.off and not self.peek().is_new:
            self._ask({"op": "mark", "ended": True})

    def report(self, entries: Iterable[LogEntry]) -> None:
        """Stores whole turns, for a host that gives no log. Each `Prompted` has a key of the host's."""
        past = PastConversation(log_of_entries(self.id, entries), self.policy, self._folder)
        for _, turn in () if self.off else past.turns():
            turns.place(turn, self._outbox.host, self._folder)
            turn["from_owner"] &= not self.peek().is_scripted
            self._outbox.report(turn)

    def look(self) -> None:
        """Reads what is new in the logs, as when a subagent ends."""
        if not self.off:
            with self.follow() as follower:
                self._catch_up(follower)

    def inherit(self, parent: str) -> None:
        """Takes the labels of a session whose context this one now carries."""
        if self._is_watched():
            self._outbox.inherit(self.id, session_id(parent))

    def mark(self, cause: str) -> None:
        """Makes the session untrusted. In `KIND: details`, only the details may quote the conversation."""
        if self._is_watched():
            self._outbox.mark(self.id, cause)

    def _is_watched(self) -> bool:
        # A session that strays into an ignored folder brings back what it reads there.
        return not self.off or bool(self._fault) or self._outbox.has(f"{self.id}.seen")

    def _take_up(self, follower: Follower, source: str) -> None:
        """Answers for a past that no hook may have seen."""
        self._catch_up(follower, stores=source == "compact")
        if source in ("startup", "clear") and follower.state.is_new:
            for position in follower.state.positions.values():
                position["was_empty"] = not position.get("offset")
        if source in ("startup", "clear", "compact"):
            follower.state.known = []
        if source == "fork":
            follower.state.is_fork = True
            self._judge_fork(follower, may_wait=bool(self._logs) and not follower.has_log)
        elif source in ("resume", "compact") and follower.state.is_new and not follower.has_log:
            self.mark("resumed with a past that could not be read")

    def _judge_fork(self, follower: Follower, *, may_wait: bool) -> None:
        """A fork is as clean as its parent, if the hooks saw that. Its log may come with its first turn."""
        state = follower.state
        if (may_wait and not state.parents) or not state.is_fork:
            return
        state.is_fork = False
        if not state.parents or (parent := SessionState(self._outbox, state.parents[-1])).is_new:
            self.mark("a fork of a session that the hooks never saw")
        else:
            follower.learn(parent.known)

    def _catch_up(self, follower: Follower, *, stores: bool = True) -> None:
        for log in self._logs:
            follower.catch_up(log, stores=stores)
        follower.state.was_off = False

    def _settle_labels(self, follower: Follower) -> None:
        """Brings the session's labels up to date, before anything is written."""
        self._catch_up(follower)
        for _ in range(LOG_WAITS):
            if follower.state.parents or not follower.state.is_fork:
                break
            time.sleep(LOG_WAIT_SECONDS)
            self._catch_up(follower)
        self._judge_fork(follower, may_wait=False)

    def _recall(self, words: str, follower: Follower, stays: bool = True) -> Outcome:
        query = text.without_private(words).strip()[: turns.LONGEST_SIDE]
        if self.has_stranger or not query or (query[0] == "/" and len(query.split()) == 1):
            return Outcome()
        found = self._ask({"op": "recall", "query": query, "automatic": True, "known": follower.state.known})
        if not ((hits := found.get("hits", [])) or found.get("repeated")):
            return Outcome()
        if stays:
            follower.learn([hit.get("id") or f"{hit['session']}#{hit['record']}" for hit in hits])
        told = "; ".join(f"“{text.visible(text.shortened(hit['text'], RECALLED_LENGTH))}”" for hit in hits)
        injected = context.injection(context.RECALLED, found["text"], limit=self._limit)
        return Outcome(injected, recalled=told and f"memoryd recalled {told}")

    def _void_approval(self, follower: Follower, agent: str = "") -> None:
        """Ends an approval once its agent has moved on, since a host does not say that the person refused."""
        self._outbox.redeem(follower.state.approvals.pop(agent, None))

    def _ask(self, request: Json) -> Json:
        """Asks for what a session can do without: no answer is an empty one."""
        try:
            reply = self._outbox.send(request | self._caller())
        except Outdated:
            reply = ask_or_start(self._outbox, request | self._caller())
        except OSError:
            return {}
        return reply if reply["ok"] else {}

    def _caller(self) -> Json:
        return {"session": self.id, "untrusted": self.has_stranger, **projects.fields_of(self._folder)}

    def _sweep(self) -> None:
        """Stores the turns that other sessions have left open for long, and clears away what has expired."""
        for name in self._outbox.expired():
            session, _, kind = name.rpartition(".")
            if kind in ("lock", "prompt", "seen") and SessionState(self._outbox, session).turn:
                with locked(self._outbox, session) as state:
                    Follower(self._outbox, self.policy, session, None, state).close()
                    state.stage = "abandoned"  # its reply may yet come
            else:
                self._outbox.discard(name)

    def peek(self) -> SessionState:
        return SessionState(self._outbox, self.id)

    @contextmanager
    def follow(self) -> Iterator[Follower]:
        with locked(self._outbox, self.id) as state:
            follower = Follower(self._outbox, self.policy, self.id, self._folder, state)
            if self._scripted is not None:
                follower.attend(self._scripted)
            if state.stage == "abandoned":
                follower.reopen()
            yield follower


def _is_owners_note(arguments: Json, state: SessionState) -> bool:
    """Tells whether a call saves the owner's sentences of the open turn. The service knows the others."""
    if arguments.get("action") != "note" or state.is_scripted:
        return False
    said = sentences.of(state.turn["user"]) if state.turn and state.turn["from_owner"] else state.sentences
    return sentences.repeats(str(arguments.get("text")), said)
