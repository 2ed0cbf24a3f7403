"""Notices, with no model, what the owner asks for again and again."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from boxmaker.bxcore.likeness import overlap, topic_words
from boxmaker.bxcore.protocol.records import Turn
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store

LONGEST_REQUEST = 200  # characters; a longer prompt is a task of its own
FEWEST_WORDS, ALIKE = 2, 0.4  # topic words; the share of them that two requests have in common
EARLIER_SESSIONS = 2
LATEST_TURNS = 2000  # of a project


class Asked(NamedTuple):
    seq: int
    session: str
    words: frozenset[str]


def hint(sessions: int) -> str:
    return (
        f"The owner asked for much the same in {sessions} earlier sessions. "
        "If it is a standing wish, save it as a note, so that they need not ask again."
    )


def request_words(prompt: str) -> frozenset[str]:
    """Gives the topic words of a short request, and none for any other prompt."""
    if len(prompt) >= LONGEST_REQUEST or prompt.startswith("/"):
        return frozenset()
    words = frozenset(
        word for word in topic_words(prompt) if not (word.isdigit() or (word.isascii() and len(word) == 1))
    )
    return words if len(words) >= FEWEST_WORDS else frozenset()


class Repeats:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._words: dict[int, frozenset[str]] = {}  # of each turn that has been looked at

    def forget(self) -> None:
        self._words.clear()

    def notice(self, session: Session, prompt: str) -> int | None:
        """Counts the earlier sessions that asked for this, if no agent has been told of it yet."""
        if not (words := request_words(prompt)):
            return None
        alike = [asked for asked in self.alike(words, session.project) if asked.session != session.id]
        seqs, sessions = [asked.seq for asked in alike], len({asked.session for asked in alike})
        if (
            sessions < EARLIER_SESSIONS
            or not self._store.state.learning.noticed.isdisjoint(seqs)
            or self.is_settled(alike)
        ):
            return None
        self._store.save_labels(session, repeats=seqs)
        return sessions

    def alike(self, words: frozenset[str], project: str | None) -> list[Asked]:
        return self._standing(
            [asked for asked in self._requests(project) if overlap(words, asked.words) >= ALIKE]
        )

    def often_asked(self, project: str | None) -> Iterator[list[Asked]]:
        """Yields groups of like requests, each led by the one that is most like the others."""
        requests = self._standing(list(self._requests(project)))
        groups = [
            [
                lead,
                *(
                    other
                    for other in requests
                    if other is not lead and overlap(lead.words, other.words) >= ALIKE
                ),
            ]
            for lead in requests
        ]
        taken: set[int] = set()
        for group in sorted(groups, key=lambda group: len({asked.session for asked in group}), reverse=True):
            fresh = [asked for asked in group if asked.seq not in taken]
            if group[0] in fresh and len({asked.session for asked in fresh}) > EARLIER_SESSIONS:
                taken.update(asked.seq for asked in group)
                if not self.is_settled(group):
                    yield fresh

    def is_settled(self, requests: list[Asked]) -> bool:
        """Tells whether one of these has become a rule, or was discarded as one."""
        learning = self._store.state.learning
        rules = (note for note in learning.memories.values() if note.kind != "chore")
        quoted = {
            source.turn for note in chain(rules, learning.discarded.values()) for source in note.sources
        }
        return any(asked.seq in quoted for asked in requests)

    def _requests(self, project: str | None) -> Iterator[Asked]:
        state = self._store.state
        known = (state.projects[name] for name in state.names_of(project) or [None] if name in state.projects)
        sessions = (state.sessions[id] for each in known for id, _ in each.latest_first())
        turns = dict(
            islice(
                ((seq, session.id) for session in sessions for seq in reversed(session.turns)), LATEST_TURNS
            )
        )
        for turn in self._store.logs.turns(sorted(turns.keys() - self._words.keys())):
            self._words[turn.seq] = request_words(turn.user if turn.from_owner else "")
        return (Asked(seq, id, words) for seq, id in turns.items() if (words := self._words.get(seq)))

    def _standing(self, requests: list[Asked]) -> list[Asked]:
        turns = self._store.logs.turns(asked.seq for asked in requests)
        counting = {turn.seq for turn in turns if is_quotable(self._store, turn)}
        return [asked for asked in requests if asked.seq in counting]


def is_quotable(store: Store, turn: Turn) -> bool:
    labels = store.state.labels_of(turn)
    return not (labels.withdrawn or labels.quarantined or turn.class_ == "secret")
