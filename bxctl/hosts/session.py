"""What a session does, whichever host it runs in. A host's `events` only map its own onto these."""

from __future__ import annotations

import time

from boxmaker.bxcore import text, times
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.hosts import context, projects, turns
from boxmaker.bxctl.hosts.following import Follower
from boxmaker.bxctl.hosts.launch import insist
from boxmaker.bxctl.hosts.link import session_id
from boxmaker.bxctl.hosts.logs import ChangedFile, Replied, SessionLog, UsedTool
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.policy import OFF, OWN_PREFIX, NoPolicy, Policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from boxmaker.bxctl.hosts.link import Json

LOG_WAITS, LOG_WAIT_SECONDS = 10, 0.05  # a host writes its log a moment late
NOT_FOR_STRANGERS = "outside the owner's own chats, memory only takes notes; see `owners` in hosts.toml"


class Outcome:
    """What a host should pass on. Each field may be empty."""

    def __init__(self, *, context: str = "", notice: str = "", fleet: bool = False) -> None:
        self.context = context  # for the model
        self.notice = notice  # for the person
        self.fleet = fleet  # at a start: `share` is available


class Permit:
    """For one call of our own tools: a `refusal`, or a `ticket` to add to its arguments.

    With a `question`, the ticket carries an approval, so the call may run only if a person agrees to it.
    """

    def __init__(self, *, ticket: str = "", question: str = "", refusal: str = "") -> None:
        self.ticket = ticket
        self.question = question
        self.refusal = refusal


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
        stranger: bool = False,
    ) -> None:
        """`limit` is the most that the host injects whole, and `root` the folder that it was started in.

        With `stranger`, someone other than the owner is talking: all is untrusted, and nothing is recalled.
        """
        self.id = session_id(name)
        self._outbox = outbox
        self._folder = folder
        self._logs = logs
        self._limit = limit
        self._stranger = stranger
        self._fault = ""
        try:
            self.policy = Policy(outbox.link.home)
        except Misconfigured as error:
            self.policy, self._fault = NoPolicy(), error.text
        self.off = (self._fault or OFF) if self.policy.is_off(folder, root) else ""  # why, if memory is off

    def start(self, source: str = "startup", parent: str | None = None) -> Outcome:
        """The block and the brief. `source` is `startup`, `resume`, `fork`, `compact` or `subagent`."""
        if self.off:
            if self._fault and source in ("resume", "fork"):
                self.mark("resumed while hosts.toml had a fault")
            return self._switched_off()
        block = insist(self._outbox, {"op": "block"})
        with self.follow() as follower:
            if parent:
                follower.inherit(session_id(parent))
            if source != "subagent":
                self._take_up(follower, source)
            brief = self._ask({"op": "brief"}) if block["ok"] and not self._stranger else {}
            if source != "subagent":  # which has a context of its own
                follower.learn(brief.get("shown", []))
        self._outbox.sweep()
        if not block["ok"]:
            return Outcome(notice=f"This session starts without its memory: {block['text']}")
        injected = context.opening(block, brief, self._limit, soul_only=self._stranger)
        return Outcome(context=injected, fleet=bool(block.get("fleet")))

    def prompt(self, words: str) -> Outcome:
        """Open a turn, and recall for it. `words` are the owner's alone: see `context.spoken`."""
        if self.off:
            return self._switched_off()
        with self.follow() as follower:
            self._catch_up(follower)
            follower.announce(words)
            self._void_approval(follower)
            return self._recall(words, follower)

    def recall(self, words: str, *, stays: bool = True) -> Outcome:
        """Only recall, for a host that reports whole turns. `stays`: what is injected stays in context."""
        if self.off:
            return self._switched_off()
        with self.follow() as follower:
            return self._recall(words, follower, stays)

    def before_tool(self, use: UsedTool) -> None:
        """Before any tool but ours runs, so that the label is up before the model sees what it gives."""
        if self.off:
            self._switched_off()
        if cause := self.policy.cause_of(use, self._folder):
            self.mark(cause)

    def permit(
        self, use: UsedTool, *, asker: str | None = None, call: str | None = None, agent: str = ""
    ) -> Permit:
        """Before one of our tools runs in the MCP server. `call` is the host's id for the call.

        `asker` is who can put a question to a person who is there: the `host`, or the `server`.
        `agent` names the subagent that calls, if one does.
        """
        from boxmaker.bxctl.hosts import approval

        if self.off:
            return Permit(refusal=self.off)
        with self.follow() as follower:
            self._settle_labels(follower)
            self._void_approval(follower, agent)
            self._outbox.deliver()
            tool, terms = use.name.removeprefix(OWN_PREFIX), self._caller()
            question = (
                approval.question(self._outbox, self.id, tool, use.arguments) if asker == "host" else ""
            )
            terms |= approval.grant(use.arguments, call) if question else {"may_ask": asker == "server"}
            ticket = self._outbox.issue_ticket(**terms)
            if question:
                follower.state.setdefault("approvals", {})[agent] = ticket
        return Permit(ticket=ticket, question=question)

    def call(self, tool: str, arguments: Json) -> Json:
        """Carry out one of our tools, by its bare name, for a host that has no MCP server. Gives a reply."""
        from boxmaker.bxctl.hosts import tools

        if self.off:
            return {"ok": False, "text": self.off}
        if self._stranger:  # every other answer may quote what is stored
            if tool != "memory" or arguments.get("action") not in ("note", "add"):
                return {"ok": False, "text": NOT_FOR_STRANGERS}
            return tools.call(self._outbox, tool, arguments, self._caller() | {"similar": False})
        if self._logs:
            with self.follow() as follower:
                self._settle_labels(follower)
        return tools.call(self._outbox, tool, arguments, self._caller())

    def end_turn(self, last_words: str = "", *, files: Sequence[str] = (), went_on: bool = False) -> None:
        """Store the open turn; also when the session ends. `went_on`: it had ended once already."""
        if self.off:
            self._switched_off()
            return
        with self.follow() as follower:
            if went_on:
                follower.reopen()
            self._settle_labels(follower)
            for path in files if follower.turn else ():
                turns.extend(follower.turn or {}, ChangedFile(path), self._folder)
            follower.close(last_words)
            self._void_approval(follower)

    def report(
        self,
        words: str,
        reply: str,
        *,
        key: str,
        time: str | None = None,
        files: Sequence[str] = (),
        **more: object,
    ) -> None:
        """Store a whole turn under a key of the host's. `more` are further fields, such as `speaker`."""
        if self.off:
            return
        turn = turns.opened(self.id, words, key, time or times.now(), self._folder)
        for entry in (Replied(reply), *map(ChangedFile, files)):
            turns.extend(turn, entry, self._folder)
        if self._stranger:
            turn |= {"untrusted": True, "from_owner": False}
        if request := turns.finished(turn):
            self._outbox.report(request | more)

    def look(self) -> None:
        """Read what is new in the logs, as when a subagent ends."""
        if not self.off:
            with self.follow() as follower:
                self._catch_up(follower)

    def inherit(self, parent: str) -> None:
        """Take the labels of a session whose context this one now carries."""
        if self._is_watched():
            self._outbox.inherit(self.id, session_id(parent))

    def mark(self, cause: str) -> None:
        """`cause` is `KIND` or `KIND: details`; only the details may quote the conversation."""
        if self._is_watched():
            self._outbox.mark(self.id, cause)

    def _is_watched(self) -> bool:
        # A session that strays into an ignored folder brings back what it reads there.
        return not self.off or bool(self._fault) or self._outbox.has(f"{self.id}.seen")

    def _take_up(self, follower: Follower, source: str) -> None:
        """Answer for a past that no hook may have seen."""
        self._catch_up(follower, stores=source == "compact")
        if source in ("startup", "compact"):
            follower.state.pop("known", None)
        if source == "fork":
            follower.state["is_fork"] = True
            self._judge_fork(follower, may_wait=bool(self._logs) and not follower.has_log)
        elif source in ("resume", "compact") and follower.is_new and not follower.has_log:
            self.mark("resumed with a past that could not be read")

    def _judge_fork(self, follower: Follower, *, may_wait: bool) -> None:
        """A fork is as clean as its parent, if the hooks saw that. Its log may come with its first turn."""
        parents = follower.state.get("parents")
        if (may_wait and not parents) or not follower.state.pop("is_fork", False):
            return
        if (parent := self._outbox.read(f"{parents[-1]}.seen") if parents else None) is None:
            self.mark("a fork of a session that the hooks never saw")
        else:
            follower.learn(parent.get("known", []))

    def _catch_up(self, follower: Follower, *, stores: bool = True) -> None:
        for log in self._logs:
            follower.catch_up(log, stores=stores)

    def _settle_labels(self, follower: Follower) -> None:
        """Before anything is written."""
        self._catch_up(follower)
        for _ in range(LOG_WAITS):
            if follower.state.get("parents") or not follower.state.get("is_fork"):
                break
            time.sleep(LOG_WAIT_SECONDS)
            self._catch_up(follower)
        self._judge_fork(follower, may_wait=False)

    def _recall(self, words: str, follower: Follower, stays: bool = True) -> Outcome:
        query = text.without_private(words).strip()[: turns.LONGEST_SIDE]
        if self._stranger or not query or (query[0] == "/" and len(query.split()) == 1):
            return Outcome()
        known = follower.state.get("known", [])
        found = self._ask({"op": "recall", "query": query, "automatic": True, "known": known})
        if not (hits := found.get("hits")):
            return Outcome()
        if stays:
            follower.learn([hit.get("id") or f"{hit['session']}#{hit['record']}" for hit in hits])
        return Outcome(context=context.injection(context.RECALLED, found["text"], limit=self._limit))

    def _void_approval(self, follower: Follower, agent: str = "") -> None:
        """A host does not say that the person refused, so an approval ends once its agent has moved on."""
        self._outbox.redeem(follower.state.get("approvals", {}).pop(agent, None))

    def _switched_off(self) -> Outcome:
        self._outbox.close_turn(self.id)  # whatever the agent says from here on is no reply to it
        return Outcome(notice=self._fault and f"memoryd is off until this is mended: {self._fault}")

    def _ask(self, request: Json) -> Json:
        """For what a session can do without: no answer is an empty one."""
        try:
            reply = self._outbox.send(request | self._caller())
        except OSError:
            return {}
        return reply if reply["ok"] else {}

    def _caller(self) -> Json:
        return {"session": self.id, "untrusted": self._stranger, **projects.fields_of(self._folder)}

    def follow(self) -> Follower:
        return Follower(self._outbox, self.policy, self.id, self._folder)
