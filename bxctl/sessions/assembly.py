"""Entries become turns in one way, whether a hook, a plugin or an import brings them."""

from collections.abc import Collection

from boxmaker.bxcore import text
from boxmaker.bxctl.capture import turns
from boxmaker.bxctl.capture.entries import ForkOf, InChat, InFolder, Interjected, LogEntry, Prompted, Rewound
from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.capture.turns import Turn
from boxmaker.bxctl.trust.policy import Policy


class Assembler:
    """Cuts a session's entries into turns and gives each its key. A subclass says where they go."""

    def __init__(self, session: str, policy: Policy, folder: str | None, *, was_watched: bool) -> None:
        self.session, self.policy, self.folder = session, policy, folder
        self.cause: str | None = None  # the first thing that it read from outside
        self.has_private = False  # text, or work in an ignored folder
        self._was_watched = was_watched

    def take(self, entry: LogEntry, counts: dict[str, int], *, of_subagent: bool) -> None:
        """Takes in one entry. `counts` says how often the log has had each prompt, and is kept up to date."""
        self.cause = self.cause or self.policy.cause_in_log(entry, self.folder, was_watched=self._was_watched)
        self.has_private = self.has_private or is_private(entry, self.policy)
        if isinstance(entry, InFolder):
            self.folder = entry.folder
        if of_subagent and not isinstance(entry, ForkOf):
            return
        if isinstance(entry, Prompted):
            session, digest = entry.session or self.session, turns.fingerprint(entry.words)
            name = digest if session == self.session else f"{session} {digest}"
            counts[name] = counts.get(name, 0) + 1
            key = entry.key or turns.key_of(digest, counts[name])
            self._begin(turns.opened(session, entry.words, key, entry.time, self.folder), digest)
        else:
            self._add(entry)

    def _begin(self, turn: Turn, digest: str) -> None:
        raise NotImplementedError

    def _add(self, entry: LogEntry) -> None:
        raise NotImplementedError


class PastConversation(Assembler):
    """Reads all of one log, and holds only its turns in memory. Raises OSError."""

    def __init__(self, log: SessionLog, policy: Policy, folder: str | None = None) -> None:
        super().__init__(log.session, policy, folder, was_watched=False)
        self.log = log
        self.folders: dict[str, None] = {}  # as ordered sets
        self.parents: dict[str, None] = {}
        self.rewound = 0
        self._stranger: InChat | None = None
        self._branch: str | None = None
        self._begun: list[tuple[int, Turn]] = []
        counts: dict[str, int] = {}
        for entry in log.entries():
            self.take(entry, counts, of_subagent=log.of_subagent)

    def turns(self) -> list[tuple[int, Turn]]:
        """Gives each request with its line. One that a fork copied has its parent's `session`."""
        done = [(line, request) for line, turn in self._begun if (request := turns.finished(turn))]
        if chat := self._stranger:
            # By the account, since a display name could be the owner's.
            speaker = chat.account and chat.account.replace(":", "-", 1)
            for _, turn in done:
                turn.update({"from_owner": False, "untrusted": True, "speaker": speaker})
        return done

    def _begin(self, turn: Turn, digest: str) -> None:
        turn["branch"] = self._branch
        if self._begun and not turn["user"] and self._begun[-1][1]["private"]:
            turn["private"] = True  # as the answer to a background task of that turn
        self._begun.append((self.log.line, turn))

    def _add(self, entry: LogEntry) -> None:
        if isinstance(entry, InFolder):
            self.folders[entry.folder], self._branch = None, entry.branch
        elif isinstance(entry, ForkOf):
            self.parents[entry.session] = None
            for _, turn in reversed(self._begun) if entry.copied else ():
                if turn["session"] != self.session:
                    break
                turn["session"] = entry.session
        elif isinstance(entry, InChat) and (entry.is_shared or not self.policy.is_owner(entry.account)):
            self._stranger, self.cause = entry, self.cause or "a chat with someone other than the owner"
        elif isinstance(entry, Rewound):
            kept = max(len(self._begun) - entry.turns, 0)
            self.rewound += len(self._begun) - kept
            del self._begun[kept:]
        elif self._begun:
            self._begun[-1][1]["branch"] = self._branch  # a turn may start one
            turns.extend(self._begun[-1][1], entry, self.folder)


def is_private(entry: LogEntry, policy: Policy) -> bool:
    if isinstance(entry, Prompted | Interjected):
        return text.has_private(entry.words)
    return isinstance(entry, InFolder) and policy.ignores(entry.folder)


def untrusted_sessions(conversations: Collection[PastConversation]) -> dict[str, str]:
    """Says which sessions read outside, themselves or by a subagent, or carry one that did; and why."""
    causes = {each.session: each.cause for each in conversations if each.cause}
    while heirs := {
        each.session: f"a fork of the untrusted session {parent}"
        for each in conversations
        for parent in each.parents
        if parent in causes and each.session not in causes
    }:
        causes |= heirs
    return causes
