"""Decides which earlier sessions are worth a prompt's attention, by a model that is fitted on real work."""

import math
from collections import defaultdict
from operator import mul, truediv
from typing import NamedTuple, TypeVar

from boxmaker.workers.memory.recall import relevance
from boxmaker.workers.memory.recall.candidates import Candidate, Pool, idf
from boxmaker.workers.memory.recall.features import bm25
from boxmaker.workers.memory.recall.scanning import Worth

T = TypeVar("T")

USUAL_LENGTH, HEADLINE = 2000, 300  # characters of a turn, and of the start of a session's first prompt
FEWEST_PAGES = 30  # a smaller store says little of how rare a word is
FULL_SUBJECT = 8  # words
LEAST_CHANCE, MOST_SESSIONS = 0.22, 3


class Signs(NamedTuple):
    """These are the signs that a session will be of use. A `share` is of the best session's figure."""

    match: float  # the log of how well its best turn matches
    match_share: float
    total_share: float  # of how well its turns match in sum
    mean_share: float  # and on average
    headline_share: float  # of how well its first words match
    half_read: float  # of that turn only the owner's words could match, since the reply is untrusted
    age: float  # the log of how many sessions came after it
    opens: float  # the prompt is the first of its session, so the agent knows nothing yet
    subject: float  # the log of how many words say what the prompt is about
    constant: float


# `python -m benchmarks.recall_gate` prints these.
WEIGHTS = Signs(
    match=1.23,
    match_share=0.68,
    total_share=1.14,
    mean_share=0.95,
    headline_share=1.37,
    half_read=0.41,
    age=-0.65,
    opens=1.16,
    subject=0.87,
    constant=-4.66,
)


def likely(sessions: dict[T, Signs], weights: Signs = WEIGHTS, at_least: int = 0) -> dict[T, float]:
    """Picks the sessions that are likely enough to be of use, best first, each with that chance."""
    chances = {key: 1 / (1 + math.exp(-sum(map(mul, weights, row)))) for key, row in sessions.items()}
    best = sorted(chances, key=chances.__getitem__, reverse=True)[:MOST_SESSIONS]
    return {key: chances[key] for key in best if chances[key] > LEAST_CHANCE or key in best[:at_least]}


def signs(pool: Pool) -> dict[Candidate, Signs]:
    """Gives the signs of each session that shares the prompt's subject, under its best turn."""
    question, size = pool.question, max(pool.size, FEWEST_PAGES)
    weights = {word: idf(pool.frequencies[word], size) * question.stress[word] for word in question.words}
    whole = math.hypot(*weights.values()) or 1
    worth = Worth(weights[word] / whole for word in pool.words)
    sessions: defaultdict[str, dict[Candidate, float]] = defaultdict(dict)
    for turn in pool.candidates:
        document = turn.document
        if document.kind == "turn" and not document.outdated and document.session != pool.query.session:
            sessions[document.session][turn] = bm25(turn.counts, turn.length / USUAL_LENGTH, worth)
    figures = {}
    for session, turns in sessions.items():
        best = max(turns, key=lambda turn: (turns[turn], turn.order))
        if relevance.shares_subject(best, pool):
            opening = next((turn.sides.asked[:HEADLINE] for turn in turns if turn.document.record == 1), "")
            figures[best] = (
                turns[best],
                sum(turns.values()),
                sum(turns.values()) / pool.session_lengths[session],
                bm25(pool.scanner.side(opening).counts, 1, worth),
            )
    most = [max(column) or 1 for column in zip(*figures.values(), strict=True)]
    opens = not pool.session_lengths[pool.query.session]
    subject = math.log(min(len(question.subject) or 1, FULL_SUBJECT))
    found = {}
    for turn, row in figures.items():
        match, shares, text = math.log(row[0] + 0.02), map(truediv, row, most), turn.document
        age = math.log1p([*pool.latest, text.session].index(text.session))
        found[turn] = Signs._make((match, *shares, text.untrusted, age, opens, subject, 1))
    return found
