"""Following a live session: hooks announce its turns, and its log fills them in and shows what it read."""

from __future__ import annotations

import time
from contextlib import suppress

from boxmaker.bxcore import text, times
from boxmaker.bxctl.hosts import turns
from boxmaker.bxctl.hosts.logs import ForkOf, InFolder, LogEntry, Prompted, Replied, Rewound, SessionLog
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.policy import Policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

MOST_KNOWN, MOST_KEYS = 1000, 100


class Follower:
    """One session's `.seen` and `.prompt`, locked within `with` and saved at its end. `.seen` has:

    given, logged   how often each prompt was announced by a hook, and found in the log, by digest
    positions       how far each log has been read
    folder          where the log last was
    stage           of the open turn: `announced` until the log has it, `unannounced` if only the log has
    answer          the last turn's key and a digest of its last words, in case the agent goes on
    keys, rewinds   of its last turns, and of those that the owner has taken back since the last was stored
    parents         the sessions whose labels it has taken
    is_fork         and its parent is yet to be found
    known           the notes and turns that are in the model's context already
    approvals       the ticket that carries one, by the agent that asked
    """

    def __init__(self, outbox: Outbox, policy: Policy, session: str, folder: str | None) -> None:
        self._outbox = outbox
        self._policy = policy
        self._session = session
        self._folder = folder
        self.has_log = False
        self._is_first_look = False

    def __enter__(self) -> Follower:
        self._lock = self._outbox.lock(self._session)
        saved = self._outbox.read(f"{self._session}.seen")
        self.is_new = saved is None
        # The first release kept nothing there but those counts.
        self.state: Json = saved if saved and "given" in saved else {"given": saved or {}}
        self.turn = self._outbox.read(f"{self._session}.prompt")
        self._saved = repr(saved), repr(self.turn)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._lock:
            if error:
                return
            if self.turn is None:
                self._outbox.discard(f"{self._session}.prompt")
            elif repr(self.turn) != self._saved[1]:
                self._outbox.keep(f"{self._session}.prompt", self.turn)
            if repr(self.state) != self._saved[0]:
                self._outbox.jot(f"{self._session}.seen", self.state)

    def catch_up(self, log: SessionLog, *, stores: bool = True) -> None:
        """Take in the log's new lines. Turns that ended before the first look are left to an import."""
        positions, name = self.state.setdefault("positions", {}), text.digest(str(log.path))
        self._is_first_look = not log.goes_on_from(position := positions.setdefault(name, {}))
        if self._is_first_look:
            if not log.of_subagent:
                self.state |= {"logged": {}, "keys": []}
                if position.get("offset"):
                    self._await_prompt()
            position.clear()
        folder, cause = self.state.get("folder"), None
        is_ignored = self._policy.is_off(folder)
        with suppress(OSError):
            for entry in log.entries(position):
                if not cause and (cause := self._cause_of(entry, folder or self._folder)):
                    self._outbox.mark(self._session, cause)
                if isinstance(entry, ForkOf):
                    self.inherit(entry.session)
                    if entry.copied:  # what was taken for the open turn was a parent's with the same prompt
                        self._await_prompt()
                elif log.of_subagent:
                    continue
                elif isinstance(entry, InFolder):
                    folder = self.state["folder"] = entry.folder
                    if is_ignored := self._policy.is_off(folder):
                        self._leave_turn()
                        self.state.pop("answer", None)
                elif isinstance(entry, Prompted):
                    self._prompted(entry, folder or self._folder, stores and not is_ignored)
                elif isinstance(entry, Rewound):
                    self._rewind(entry.turns)
                else:
                    self._fill_in(entry, folder or self._folder)
            self.has_log = self.has_log or not log.of_subagent

    def inherit(self, parent: str) -> None:
        if parent != self._session and parent not in (parents := self.state.setdefault("parents", [])):
            self._outbox.inherit(self._session, parent)
            parents.append(parent)

    def announce(self, words: str) -> None:
        """Open a turn, and end the one before: a turn that was interrupted has had no other end."""
        if self.turn and self.has_log and not words:
            return  # such news may come in mid-turn, and the log will tell whether it starts another
        given, digest = self.state["given"], turns.fingerprint(words)
        if self.is_new and not self.has_log:
            # With no record of earlier prompts, count on from a number that none of their keys can hold.
            given["uncounted"] = time.time_ns()
        logged = self.state.get("logged", {}).get(digest, 0)
        is_unanswered = self.turn and not self.turn.get("reply") and not self.is_new
        if is_unanswered and self._is_open("unannounced", digest):
            given[digest], self.state["stage"] = logged, "logged"  # the log was ahead of the hook
            return
        self._leave_turn()
        given[digest] = max(given.get(digest) or given.get("uncounted", 0), logged) + 1
        key = turns.key_of(digest, given[digest])
        self.turn = turns.opened(self._session, words, key, times.now(), self._folder)
        self.state["stage"] = "announced"
        self.state.pop("answer", None)

    def reopen(self) -> None:
        """The agent was made to go on. A stored turn is final, so the rest is one of its own."""
        if not self.turn and (answer := self.state.get("answer")):
            self.turn = turns.opened(self._session, "", answer["key"], times.now(), self._folder)
            self.state["stage"] = "reopened"

    def close(self, last_words: str = "") -> None:
        turn, self.turn = self.turn, None
        if turn is None:
            return
        digest = turns.fingerprint(last_words)
        if self._stage == "reopened":
            if digest != self.state["answer"]["words"]:
                turns.end_with(turn, last_words)
            self.state["answer"]["words"] = digest
            turn["key"] += f"-{digest}"
        else:
            turns.end_with(turn, last_words)
            self.state["answer"] = {"key": turn["key"], "words": digest}
        if request := turns.finished(turn):
            self.state["keys"] = [
                request["key"] if key == turn["key"] else key for key in self.state.get("keys", [])
            ]
            if self.state.get("rewinds") and turn["key"] not in self.state["rewinds"]:
                request["rewinds"] = self.state.pop("rewinds")
            self._outbox.report(request)

    def learn(self, ids: list[str]) -> None:
        self.state["known"] = list(dict.fromkeys([*self.state.get("known", []), *ids]))[-MOST_KNOWN:]

    def _cause_of(self, entry: LogEntry, folder: str | None) -> str | None:
        return self._policy.cause_in_log(entry, folder, was_watched=not self.is_new)

    def _prompted(self, entry: Prompted, folder: str | None, may_open: bool) -> None:
        keys = self.state["keys"] = [*self.state.get("keys", [])[1 - MOST_KEYS :], None]
        if entry.session not in (None, self._session):
            return
        logged, digest = self.state.setdefault("logged", {}), turns.fingerprint(entry.words)
        logged[digest] = logged.get(digest, 0) + 1
        key = keys[-1] = turns.key_of(digest, logged[digest])
        if self.turn and self._stage == "announced":
            is_earlier = self._is_first_look and logged[digest] < self.state["given"].get(digest, 0)
            if self._is_open("announced", digest) and not is_earlier:
                self.state["stage"], self._is_first_look = "logged", False  # the past ends here
                if logged[digest] > self.state["given"].get(digest, 0):  # a fork's log comes after its prompt
                    self.turn["key"], self.state["given"][digest] = key, logged[digest]
                keys[-1] = self.turn["key"]
            return
        self._leave_turn()
        if may_open and (not entry.words or logged[digest] > self.state["given"].get(digest, 0)):
            self.turn = turns.opened(self._session, entry.words, key, entry.time or times.now(), folder)
            self.state["stage"] = "unannounced"

    def _fill_in(self, entry: LogEntry, folder: str | None) -> None:
        if self._stage == "announced":
            return  # it belongs to the turn before, and reached the log late
        if self._stage == "reopened" and isinstance(entry, Replied):
            is_stored = turns.fingerprint(entry.words) == self.state["answer"]["words"]
            entry = Replied("") if is_stored else entry
        if self.turn:
            turns.extend(self.turn, entry, folder)

    def _rewind(self, count: int) -> None:
        """Those turns are stored already, so the next one tells the service."""
        keys = self.state.get("keys", [])
        kept = max(len(keys) - count, 0)
        self.state["keys"] = keys[:kept]
        self.state["rewinds"] = [*self.state.get("rewinds", []), *filter(None, keys[kept:])][-MOST_KEYS:]

    def _await_prompt(self) -> None:
        """Undo what the log has given the open turn."""
        if self.turn and self._stage == "logged":
            self.turn |= {"reply": None, "files": []}
            self.state["stage"] = "announced"

    def _leave_turn(self) -> None:
        if self._is_first_look and self._stage == "unannounced":
            self.turn = None
        self.close()

    def _is_open(self, stage: str, digest: str) -> bool:
        is_same = self.turn is not None and self.turn["key"].startswith(turns.key_of(digest, ""))
        return is_same and self._stage == stage

    @property
    def _stage(self) -> str:
        return str(self.state.get("stage", "announced"))
