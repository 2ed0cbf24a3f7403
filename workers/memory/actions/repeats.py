"""Notices, with no model, what the owner asks for again and again."""

import re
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
_NUMBER_OR_LETTER = re.compile(r"\d+|[a-z]")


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
    words = frozenset(word for word in topic_words(prompt) if not _NUMBER_OR_LETTER.fullmatch(word))
    return words if len(words) >= FEWEST_WORDS else frozenset()


def notice(store: Store, session: Session, prompt: str) -> int | None:
    """Counts the earlier sessions that asked for this, if no agent has been told of it yet."""
    earlier = [asked for asked in alike(store, prompt, session.project) if asked.session != session.id]
    seqs = [asked.seq for asked in earlier]
    is_due = store.state.learning.noticed.isdisjoint(seqs) and not session.is_scripts
    if _sessions(earlier) < EARLIER_SESSIONS or not is_due or _is_settled(store, earlier):
        return None
    store.save_labels(session, repeats=seqs)
    return _sessions(earlier)


def alike(store: Store, prompt: str, project: str | None) -> list[Asked]:
    words = request_words(prompt)
    return _standing(store, _like(words, _requests(store, project))) if words else []


def often_asked(store: Store, project: str | None) -> Iterator[list[Asked]]:
    """Yields groups of like requests, each led by the one that is most like the others."""
    requests = _standing(store, _requests(store, project))
    groups = [list(dict.fromkeys([lead, *_like(lead.words, requests)])) for lead in requests]
    taken: set[Asked] = set()
    for group in sorted(groups, key=_sessions, reverse=True):
        fresh = [asked for asked in group if asked not in taken]
        if group[0] in fresh and _sessions(fresh) > EARLIER_SESSIONS:
            taken.update(group)
            if not _is_settled(store, group):
                yield fresh


def _like(words: frozenset[str], requests: list[Asked]) -> list[Asked]:
    return [asked for asked in requests if overlap(words, asked.words) >= ALIKE]


def _sessions(requests: list[Asked]) -> int:
    return len({asked.session for asked in requests})


def _is_settled(store: Store, requests: list[Asked]) -> bool:
    """Tells whether one of these has become a rule, or was discarded as one."""
    learning = store.state.learning
    rules = (note for note in learning.memories.values() if note.kind != "chore")
    quoted = {source.turn for note in chain(rules, learning.discarded.values()) for source in note.sources}
    return any(asked.seq in quoted for asked in requests)


def _requests(store: Store, project: str | None) -> list[Asked]:
    state, words = store.state, store.state.learning.request_words
    known = (state.projects[name] for name in state.names_of(project) or [None] if name in state.projects)
    sessions = (state.sessions[id] for each in known for id, _ in each.latest_first())
    every_turn = ((seq, session.id) for session in sessions for seq in reversed(session.turns))
    turns = dict(islice(every_turn, LATEST_TURNS))
    for turn in store.logs.turns(sorted(turns.keys() - words.keys())):
        words[turn.seq] = request_words(turn.user if turn.from_owner else "")
    return [Asked(seq, id, words[seq]) for seq, id in turns.items() if words.get(seq)]


def _standing(store: Store, requests: list[Asked]) -> list[Asked]:
    turns = store.logs.turns(asked.seq for asked in requests)
    counting = {turn.seq for turn in turns if is_quotable(store, turn)}
    return [asked for asked in requests if asked.seq in counting]


def is_quotable(store: Store, turn: Turn) -> bool:
    labels = store.state.labels_of(turn)
    return not (labels.withdrawn or labels.quarantined or turn.class_ == "secret")
