"""Entries become turns in one way, whether a hook, a plugin or an import brings them."""

from collections.abc import Collection, Iterator
from itertools import zip_longest

from boxmaker.bxcore import text
from boxmaker.bxcore.protocol.tools import SCRIPTED
from boxmaker.bxctl.capture import entries, turns
from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.capture.turns import Turn
from boxmaker.bxctl.trust.policy import Policy, is_set

UNKNOWN_WRITER = "a plan or a scheduled prompt from a session that is not known"


class Assembler:
    """Cuts a session's entries into turns and gives each its key. A subclass says where they go."""

    def __init__(self, session: str, policy: Policy, folder: str | None, *, was_watched: bool) -> None:
        self.trusts_scripts = is_set("BOXMAKER_TRUSTED")
        self.session, self.policy, self.folder = session, policy, folder
        self.cause: str | None = None  # the first thing that it read from outside
        self.has_private = False  # text, or work in an ignored folder
        self._was_watched = was_watched

    def take(self, entry: entries.LogEntry, counts: dict[str, int], *, of_subagent: bool) -> None:
        """Takes in one entry. `counts` says how often the log has had each prompt, and is kept up to date."""
        self.cause = self.cause or self.policy.cause_in_log(entry, self.folder, was_watched=self._was_watched)
        self.has_private = self.has_private or is_private(entry, self.policy)
        if isinstance(entry, entries.InFolder):
            self.folder = entry.folder
        elif isinstance(entry, entries.Scripted):
            if self.trusts_scripts:
                return
            self.cause = SCRIPTED
        if of_subagent and not isinstance(entry, entries.ForkOf):
            return
        if isinstance(entry, entries.Prompted):
            session, digest = entry.session or self.session, turns.fingerprint(entry.words)
            name = digest if session == self.session else f"{session} {digest}"
            counts[name] = counts.get(name, 0) + 1
            key = entry.key or turns.key_of(digest, counts[name])
            self._begin(turns.opened(session, entry.words, key, entry.time, self.folder), digest)
            for plan in turns.plan_in(entry.words):
                self._add(plan)
        else:
            self._add(entry)

    def _begin(self, turn: Turn, digest: str) -> None:
        raise NotImplementedError

    def _add(self, entry: entries.LogEntry) -> None:
        raise NotImplementedError


class PastConversation(Assembler):
    """Reads all of one log, and holds only its turns in memory. Raises OSError."""

    def __init__(
        self, log: SessionLog, policy: Policy, folder: str | None = None, *, trusts_scripts: bool = False
    ) -> None:
        super().__init__(log.session, policy, folder, was_watched=False)
        self.trusts_scripts |= trusts_scripts
        self.drafts: set[str] = set()
        self.relayed: list[entries.Relayed] = []
        self.read_line, self.read_time = 0, ""  # the start of the turn in which it first read outside
        self.log = log
        self.folders: dict[str, None] = {}  # as ordered sets
        self.parents: dict[str, None] = {}
        self.rewound = 0
        self._stranger: entries.InChat | None = None
        self._branch: str | None = None
        self._begun: list[tuple[int, Turn]] = []
        counts: dict[str, int] = {}
        last_clean = 0
        for entry in log.entries():
            last_clean = last_clean if self.cause else log.line
            if isinstance(entry, entries.Prompted) and last_clean == log.line:
                self.read_line, self.read_time = log.line, entry.time or ""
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

    def _add(self, entry: entries.LogEntry) -> None:
        if isinstance(entry, entries.Relayed):
            self.relayed.append(entry)
        if isinstance(entry, entries.Drafted):
            self.drafts.add(entry.draft)
        elif isinstance(entry, entries.InFolder):
            self.folders[entry.folder], self._branch = None, entry.branch
        elif isinstance(entry, entries.ForkOf):
            self.parents[entry.session] = None
            for _, turn in reversed(self._begun) if entry.copied else ():
                if turn["session"] != self.session:
                    break
                turn["session"] = entry.session
        elif isinstance(entry, entries.InChat) and (
            entry.is_shared or not self.policy.is_owner(entry.account)
        ):
            self._stranger, self.cause = entry, self.cause or "a chat with someone other than the owner"
        elif isinstance(entry, entries.Rewound):
            kept = max(len(self._begun) - entry.turns, 0)
            self.rewound += len(self._begun) - kept
            del self._begun[kept:]
        elif self._begun:
            self._begun[-1][1]["branch"] = self._branch  # a turn may start one
            turns.extend(self._begun[-1][1], entry, self.folder)


def is_private(entry: entries.LogEntry, policy: Policy) -> bool:
    if isinstance(entry, entries.Prompted | entries.Interjected):
        return text.has_private(entry.words)
    return isinstance(entry, entries.InFolder) and policy.ignores(entry.folder)


class Taints:
    """Says which turns of past conversations are untrusted. A fork or a subagent in one decides another's."""

    def __init__(self, conversations: Collection[PastConversation]) -> None:
        self.at_hand = {each.session for each in conversations if not each.log.of_subagent}
        self._readers: dict[str, list[PastConversation]] = {}  # a session's logs that show a read
        self._inherited: dict[str, str] = {}
        self.private: set[str] = set()  # the sessions whose causes are given without their details
        writers = {draft: each.session for each in conversations for draft in each.drafts}
        links: list[tuple[str, str]] = []
        for each in conversations:
            relayed = (entry for entry in each.relayed if entry.writer or entry.draft not in each.drafts)
            sources = {entry.writer or writers.get(entry.draft, "") for entry in relayed}
            links += ((each.session, parent) for parent in (*each.parents, *sources))
            if each.cause:
                self._readers.setdefault(each.session, []).append(each)
            if sources - self.at_hand:
                self._inherited[each.session] = UNKNOWN_WRITER
            elif each.parents.keys() - self.at_hand - {turn["session"] for _, turn in each.turns()}:
                self._inherited[each.session] = "a fork of a session whose transcript was not at hand"
        while heirs := {
            heir: f"carries on from the untrusted session {parent}"
            for heir, parent in links
            if (parent in self._readers or parent in self._inherited) and heir not in self._inherited
        }:
            self._inherited |= heirs

    def turns_of(self, past: PastConversation) -> Iterator[tuple[int, Turn, str | None]]:
        """Gives each turn with its line, and with the cause if the session had read outside by its end."""
        cause, told = self._inherited.get(past.session), past.turns()
        subagents = (each for each in self._readers.get(past.session, ()) if each is not past)
        began, delegated = min(((each.read_time, each.cause) for each in subagents), default=("", None))
        for (line, turn), after in zip_longest(told, told[1:]):
            if past.cause and line >= past.read_line:
                cause = past.cause
            elif not after or (after[1]["time"] or began) >= began:
                cause = cause or delegated
            yield line, turn, cause.partition(":")[0] if cause and past.session in self.private else cause
