"""Past conversations, read whole for an import. Only their turns are held in memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from boxmaker.bxctl.hosts import turns
from boxmaker.bxctl.hosts.logs import ForkOf, InChat, InFolder, Prompted, Rewound, SessionLog
from boxmaker.bxctl.hosts.policy import Policy
from boxmaker.bxctl.hosts.registry import hosts_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json


def logs_at(path: Path) -> Iterator[tuple[str, SessionLog]]:
    """Every log in a file or a folder, with the host that wrote it."""
    for host, transcripts in hosts_with("transcripts").items():
        for log in transcripts.logs(path):
            yield host, log


class PastConversation:
    """All of one log. Raises OSError."""

    def __init__(self, log: SessionLog, policy: Policy) -> None:
        self.log = log
        self.session = log.session
        self.folders: dict[str, None] = {}  # as ordered sets
        self.parents: dict[str, None] = {}
        self.cause: str | None = None  # the first thing that it read from outside
        self.rewound = 0
        self._begun: list[tuple[int, Json]] = []
        self._read(policy)

    def turns(self) -> list[tuple[int, Json]]:
        """Each request with its line. One that a fork copied from its parent has the parent's `session`."""
        return [(line, request) for line, turn in self._begun if (request := turns.finished(turn))]

    def _read(self, policy: Policy) -> None:
        counts: Counter[tuple[str, str]] = Counter()
        folder = None
        stranger: Json = {}
        for entry in self.log.entries():
            self.cause = self.cause or policy.cause_in_log(entry, folder, was_watched=False)
            if isinstance(entry, InFolder):
                self.folders[folder := entry.folder] = None
            elif isinstance(entry, ForkOf):
                self.parents[entry.session] = None
                if entry.copied:
                    self._hand_over(entry.session)
            elif isinstance(entry, InChat) and not policy.is_owner(entry.account or ""):
                self.cause = self.cause or "a chat with someone other than the owner"
                stranger = {
                    "from_owner": False,
                    "speaker": entry.account and entry.account.replace(":", "-", 1),
                }
            elif self.log.of_subagent:
                continue
            elif isinstance(entry, Prompted):
                session, digest = entry.session or self.session, turns.fingerprint(entry.words)
                counts[session, digest] += 1
                key = entry.key or turns.key_of(digest, counts[session, digest])
                self._begun.append(
                    (self.log.line, turns.opened(session, entry.words, key, entry.time, folder) | stranger)
                )
            elif isinstance(entry, Rewound):
                kept = max(len(self._begun) - entry.turns, 0)
                self.rewound += len(self._begun) - kept
                del self._begun[kept:]
            elif self._begun:
                turns.extend(self._begun[-1][1], entry, folder)

    def _hand_over(self, parent: str) -> None:
        for _, turn in reversed(self._begun):
            if turn["session"] != self.session:
                return
            turn["session"] = parent


def untrusted_sessions(conversations: Collection[PastConversation]) -> dict[str, str]:
    """The sessions that read outside, themselves or by a subagent, or that carry one that did; and why."""
    causes = {each.session: each.cause for each in conversations if each.cause}
    while heirs := {
        each.session: f"a fork of the untrusted session {parent}"
        for each in conversations
        for parent in each.parents
        if parent in causes and each.session not in causes
    }:
        causes |= heirs
    return causes
