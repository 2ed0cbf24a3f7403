"""In a live session, hooks announce the turns, and its log fills them in and shows what it read."""

import time
from contextlib import suppress

from boxmaker.bxcore import text, times
from boxmaker.bxcore.protocol.tools import SCRIPTED
from boxmaker.bxctl.capture import entries, turns
from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.capture.turns import Turn
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions.assembly import UNKNOWN_WRITER, Assembler
from boxmaker.bxctl.sessions.state import SessionState, Stage
from boxmaker.bxctl.trust.policy import Policy

MOST_KNOWN, MOST_KEYS = 1000, 100


class Follower(Assembler):
    """Holds one turn open in the session's state, and reports each turn that ends."""

    def __init__(
        self, outbox: Outbox, policy: Policy, session: str, folder: str | None, state: SessionState
    ) -> None:
        super().__init__(session, policy, folder, was_watched=not state.is_new)
        self.state, self.has_log = state, False
        self._outbox, self._own_folder = outbox, folder
        self._is_first_look = self._reads_from_start = self._stores = self._is_ignored = False

    def catch_up(self, log: SessionLog, *, stores: bool = True) -> None:
        """Takes in the log's new lines. Turns that ended before the first look are left to an import."""
        state = self.state
        position = state.positions.setdefault(name := text.digest(str(log.path)), {})
        self._is_first_look = not log.goes_on_from(position)
        if self._is_first_look:
            if not log.of_subagent:
                state.logged, state.keys = {}, []
                if position.get("offset"):
                    self._await_prompt()
            position = state.positions[name] = {}
        self._reads_from_start = not position.get("offset")
        self.folder, self.cause = state.folder or self._own_folder, None
        self._stores, self._is_ignored = stores and not state.was_off, self.policy.is_off(state.folder)
        with suppress(OSError):
            for entry in log.entries(position):
                was_marked = self.cause
                self.take(entry, state.logged, of_subagent=log.of_subagent)
                if self.has_private:
                    self._outbox.off_record.add(self.session, "private")
                    self.has_private = False
                if self.cause and not was_marked:
                    self._outbox.mark(self.session, self.cause)
            self.has_log = self.has_log or not log.of_subagent

    def inherit(self, parent: str) -> None:
        if parent != self.session and parent not in self.state.parents:
            self._outbox.inherit(self.session, parent)
            self.state.parents.append(parent)

    def attend(self, is_scripted: bool) -> None:
        """Takes note of who is at the present run."""
        state, is_scripted = self.state, is_scripted and not self.trusts_scripts
        if is_scripted and not state.is_scripted:
            self._outbox.mark(self.session, SCRIPTED)
        state.is_scripted = is_scripted
        state.trusts_scripts |= self.trusts_scripts

    def announce(self, words: str) -> None:
        """Opens a turn, and ends the one before: a turn that was interrupted has had no other end."""
        state, digest = self.state, turns.fingerprint(words)
        if state.turn and self.has_log and not words:
            return  # such news may come in mid-turn, and the log will tell whether it starts another
        given, logged = state.given, state.logged.get(digest, 0)
        if state.is_new and not self.has_log:
            # With no record of earlier prompts, count on from a number that none of their keys can hold.
            given["uncounted"] = time.time_ns()
        is_unanswered = state.turn and not state.turn.get("reply") and not state.is_new
        if is_unanswered and self._is_open("unannounced", digest):
            given[digest], state.stage = logged, "logged"  # the log was ahead of the hook
            return
        is_cut_short = bool(state.turn and state.turn.get("private"))  # then one reply may answer both
        self._leave_turn()
        self.hear(words)
        state.is_private |= is_cut_short
        given[digest] = max(given.get(digest) or given.get("uncounted", 0), logged) + 1
        self._open(words, turns.key_of(digest, given[digest]), "announced")
        state.answer = None
        for plan in turns.plan_in(words):
            self._disown(plan)

    def hear(self, words: str) -> None:
        """Takes note of private text. Replies are kept again once the owner has spoken without any."""
        if words:
            self.state.is_private = text.has_private(words)
        if self.state.is_private:
            self._outbox.off_record.add(self.session, "private")

    def reopen(self) -> None:
        """Opens a turn for an agent that goes on. A stored turn is final, so the rest is one of its own."""
        if not self.state.turn and self.state.answer:
            self._open("", self.state.answer["key"], "reopened")

    def close(self, last_words: str = "") -> None:
        state = self.state
        turn, state.turn = state.turn, None
        if turn is None:
            return
        digest = turns.fingerprint(last_words := "" if turn.get("private") else last_words)
        earlier = state.answer if state.stage == "reopened" else None
        if not earlier or digest != earlier["words"]:
            turns.end_with(turn, last_words)
        state.answer = {"key": turn["key"], "words": digest}
        if earlier:
            turn["key"] += f"-{digest}"
        if state.is_scripted:
            turn["from_owner"] = False
        if request := turns.finished(turn):
            turns.place(request, self._outbox.host, self._own_folder)
            state.keys = [request["key"] if key == turn["key"] else key for key in state.keys]
            if state.rewinds and turn["key"] not in state.rewinds:
                request["rewinds"], state.rewinds = state.rewinds, []
            self._outbox.report(request)

    def drop_out(self) -> None:
        """Ends the open turn where work leaves the record: what the agent says from here on is no reply."""
        self._leave_turn()
        self.state.answer = self.state.since = None

    def learn(self, ids: list[str]) -> None:
        self.state.known = list(dict.fromkeys([*self.state.known, *ids]))[-MOST_KNOWN:]

    def _open(self, words: str, key: str, stage: Stage) -> None:
        self.state.turn = turns.opened(self.session, words, key, times.now(), self._own_folder)
        turns.place(self.state.turn, self._outbox.host, self._own_folder)  # another host may close it
        self.state.turn["from_owner"] &= not self.state.is_scripted  # a person may resume before it is closed
        self.state.stage, self.state.turn["private"] = stage, self.state.is_private

    def _disown(self, entry: entries.NotOwners) -> None:
        """Takes the open turn from the owner, and gives the session the labels of its prompt's writer."""
        is_of_the_past = self._is_first_look and self.state.stage == "announced"
        if self.state.turn and not is_of_the_past:
            self.state.turn["from_owner"] = False
        if isinstance(entry, entries.Relayed):
            writer = entry.writer or (self._outbox.read(f"{entry.draft}.draft") or {}).get("session")
            if writer == self.session or (writer and not SessionState(self._outbox, writer).is_new):
                self.inherit(writer)
            else:
                self._outbox.mark(self.session, UNKNOWN_WRITER)

    def _begin(self, turn: Turn, digest: str) -> None:
        state, is_own = self.state, turn["session"] == self.session
        state.keys = [*state.keys[1 - MOST_KEYS :], turn["key"] if is_own else None]
        if not is_own:
            return
        ahead = state.logged[digest] - state.given.get(digest, 0)  # of the hooks
        if state.turn and state.stage == "announced":
            if self._is_open("announced", digest) and not (self._reads_from_start and ahead < 0):
                state.stage = "logged"
                self._is_first_look = self._reads_from_start = False  # the past ends here
                if ahead > 0:  # a fork's log comes after its prompt
                    state.turn["key"], state.given[digest] = turn["key"], state.logged[digest]
                state.keys[-1] = state.turn["key"]
            return
        self._leave_turn()
        state.is_private = turn["private"] = turn["private"] or (state.is_private and not turn["user"])
        if self._stores and not self._is_ignored and (ahead > 0 or digest == turns.fingerprint("")):
            turn["time"] = turn["time"] or times.now()
            state.turn, state.stage = turn, "unannounced"

    def _add(self, entry: entries.LogEntry) -> None:
        state = self.state
        if isinstance(entry, entries.ForkOf):
            self.inherit(entry.session)
            if entry.copied:  # what was taken for the open turn was a parent's with the same prompt
                self._await_prompt()
        elif isinstance(entry, entries.InFolder):
            state.folder, self._is_ignored = entry.folder, self.policy.is_off(entry.folder)
            if self._is_ignored:
                self.drop_out()
        elif isinstance(entry, entries.Rewound):
            # Those turns are stored already, so the next one tells the service.
            kept = max(len(state.keys) - entry.turns, 0)
            state.rewinds = [*state.rewinds, *filter(None, state.keys[kept:])][-MOST_KEYS:]
            del state.keys[kept:]
        elif isinstance(entry, entries.Drafted):
            self._outbox.keep(f"{entry.draft}.draft", {"session": self.session})
        elif isinstance(entry, entries.NotOwners):
            self._disown(entry)
        elif isinstance(entry, entries.Compacted):
            state.is_briefed = False
        # Before the log has an announced prompt, its lines belong to the turn before.
        elif state.turn and state.stage != "announced":
            stored = state.answer["words"] if state.answer and state.stage == "reopened" else None
            if stored and isinstance(entry, entries.Replied) and turns.fingerprint(entry.words) == stored:
                return
            turns.extend(state.turn, entry, self.folder)
            state.is_private |= state.turn.get("private", False)

    def _await_prompt(self) -> None:
        """Undoes what the log has given the open turn."""
        if self.state.turn and self.state.stage == "logged":
            self.state.turn.update({"reply": None, "files": []})
            self.state.stage = "announced"

    def _leave_turn(self) -> None:
        if self._is_first_look and self.state.stage == "unannounced":
            self.state.turn = None
        self.close()

    def _is_open(self, stage: Stage, digest: str) -> bool:
        turn = self.state.turn
        return bool(turn and turn["key"].startswith(turns.key_of(digest, ""))) and self.state.stage == stage
