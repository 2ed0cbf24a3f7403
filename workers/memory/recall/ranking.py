"""Orders candidates, and decides which are hits at all. Pure functions; docs/recall.md has the reasons."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall.candidates import Candidate, Candidates, Question, own_projects, place
from boxmaker.workers.memory.recall.index import ASKS, DAY, DROPPED, HOLDS_A_NAME, TELLS_WHEN, UNTRUSTED, Row
from boxmaker.workers.memory.recall.interface import Query
from boxmaker.workers.memory.recall.passages import key_of

BM25_SHARE = 0.45  # the rest of a word score is the share of the query that the passage covers
MEANING = 0.9
# What a query's term is worth to a turn that lacks it, when the turn this far away holds it. Greatest first.
LENT = {-1: 0.42, 1: 0.42, -2: 0.3, 2: 0.3}
LENT_BY_A_QUESTION = 0.7
SESSION_SHARE = 0.35
SAME_SESSION_COST, MOST_SAME_SESSION = 0.035, 4  # for each better hit in a turn's session
TELLS_WHEN_BONUS, NAME_BONUS, SPEAKER_BONUS = 0.4, 0.18, 0.07
IN_PERIOD = 0.7
AFTER_PERIOD, AFTER_PERIOD_DAYS = 0.55, 6
OWN_PROJECT_BONUS = 0.1
RECENCY_BONUS, RECENCY_DAYS = 0.02, 90

# For a hit that shares no telling word, in standard deviations of the similarity of unrelated texts.
CHANCE_IN_ONE, CHANCE_PER_DOUBLING = 3.0, 0.11  # of the number of passages
SURPRISE_BESIDE_A_HIT, BEHIND_THE_NEAREST = 1.5, 1.5
EVERYDAY_SURPRISE = 2.0  # if it shares everyday words, and they are half of the query

# For an automatic hit. Evidence is counted in terms, where one that only this passage holds is worth 1.
STRONG_SHARE = 0.6  # of a short prompt's terms
LEAST_EVIDENCE = 0.3
ENOUGH_EVIDENCE, MORE_PER_TERM, MOST_EVIDENCE = 1.2, 0.09, 3.0  # a longer prompt matches more by chance
STRONG_SURPRISE = 0.7  # standard deviations beyond chance
SMALLEST_SAMPLE = 200  # passages; a smaller store says little of how rare a word is


def rank(candidates: Candidates, question: Question, query: Query) -> list[tuple[float, Row]]:
    """The best passage of each text that is a hit, best first, with one of each set of copies."""
    matches = _matches(candidates)
    best = max((match for match, _ in matches), default=0) or 1
    session_best: defaultdict[int, float] = defaultdict(float)
    for match, candidate in matches:
        if candidate.row.number:
            session_best[candidate.row.session] = max(session_best[candidate.row.session], match)
    newest = max((candidate.row.time for _, candidate in matches), default=0)
    project = own_projects(query)
    named = set(map(key_of, candidates.terms))
    is_hit = _strong(candidates, question) if query.automatic else _related(candidates, question)

    scored = []
    for match, candidate in matches:
        if not is_hit(candidate):
            continue
        row = candidate.row
        # A note has no session to lift it, so it is given one halfway to the best.
        setting = session_best[row.session] if row.number else math.sqrt(match * best)
        score = ((1 - SESSION_SHARE) * match + SESSION_SHARE * setting) / best
        if question.asks_when and row.marks & TELLS_WHEN:
            score *= 1 + TELLS_WHEN_BONUS
        if question.asks_for_a_name and row.marks & HOLDS_A_NAME:
            score *= 1 + NAME_BONUS
        if row.speaker in named:
            score *= 1 + SPEAKER_BONUS
        score += _timeliness(row.time, question.periods)
        score *= 1 + RECENCY_BONUS * 0.5 ** ((newest - row.time) / DAY / RECENCY_DAYS)
        if row.project in project:
            score *= 1 + OWN_PROJECT_BONUS
        scored.append((score, row))
    return _best_first(_across_sessions(_one_of_each(_best_first(scored), project)))


def _best_first(scored: Iterable[tuple[float, Row]]) -> list[tuple[float, Row]]:
    rounded = ((round(score, 4), row) for score, row in scored)
    return sorted(rounded, key=lambda pair: (-pair[0], -pair[1].time, -pair[1].order, pair[1].start))


def _across_sessions(ranked: list[tuple[float, Row]]) -> Iterator[tuple[float, Row]]:
    """An answer in several parts is mostly told in several sessions, so no one session may fill the list."""
    better: Counter[int] = Counter()
    for score, row in ranked:
        if row.number:
            score *= 1 - SAME_SESSION_COST * min(better[row.session], MOST_SAME_SESSION)
            better[row.session] += 1
        yield score, row


def _matches(candidates: Candidates) -> list[tuple[float, Candidate]]:
    """How well each passage matches, by its words, its neighbours' words and its meaning."""
    found = candidates.found
    weights = [_idf(candidates.frequencies[term], candidates.size) for term in candidates.terms]
    weight = cache(lambda held: sum(value for bit, value in enumerate(weights) if held >> bit & 1))
    most = max((weight(candidate.held) for candidate in found), default=0) or 1
    ranked = [candidate.bm25 for candidate in found if candidate.bm25]
    least_bm25, most_bm25 = min(ranked, default=1), max(ranked, default=1)
    nearness = _nearness(candidates)
    held_at: defaultdict[int, int] = defaultdict(int)
    for candidate in found:
        held_at[place(candidate.row)] |= candidate.held
    asking = {place(candidate.row) for candidate in found if candidate.row.marks & ASKS}

    matches = []
    for candidate in found:
        covered = weight(candidate.held) / most
        bm25 = candidate.bm25 / most_bm25 if candidate.bm25 else min(least_bm25 / most_bm25, covered)
        match = own = BM25_SHARE * bm25 + (1 - BM25_SHARE) * covered
        if candidate.row.number:
            here, held = place(candidate.row), candidate.held
            for distance, worth in LENT.items():
                if lent := held_at.get(here + distance, 0) & ~held:
                    answers = distance == -1 and here - 1 in asking
                    match += (LENT_BY_A_QUESTION if answers else worth) * weight(lent) / most
                    held |= lent
        if nearness:
            # A text that still waits for its vector must not lose to those that have one.
            match += MEANING * (nearness(candidate.similarity) if candidate.is_embedded else own)
        matches.append((match, candidate))
    return matches


def _idf(frequency: int, size: int) -> float:
    return math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))


def _nearness(candidates: Candidates) -> Callable[[float | None], float] | None:
    """Similarity on a scale from 0 to 1. In a small store the scale stays wide, so noise stays small."""
    known = [candidate.similarity for candidate in candidates.found if candidate.similarity is not None]
    if not known or not candidates.spread:
        return None
    top = max(known)
    span = max(top - min(known), 2 * candidates.spread)
    return lambda similarity: 0 if similarity is None else 1 - (top - similarity) / span


def _timeliness(time: int, periods: list[tuple[int, int]]) -> float:
    best = 0.0
    for start, end in periods:
        if time >= start:
            fading = (
                AFTER_PERIOD * math.exp((end - time) / DAY / AFTER_PERIOD_DAYS) if time >= end else IN_PERIOD
            )
            best = max(best, fading)
    return best


def _chance(size: int) -> float:
    """The surprise that the nearest of `size` unrelated texts can reach."""
    return CHANCE_IN_ONE + CHANCE_PER_DOUBLING * math.log2(max(size, 1))


def _related(candidates: Candidates, question: Question) -> Callable[[Candidate], bool]:
    """A hit shares a telling word, or is near beyond chance. In such a hit's session, fairly near will do."""
    chance = _chance(candidates.size)
    wanted = set(question.terms) - words.ASKING_TERMS if question.topic else set(question.terms)
    telling = _bits(candidates, wanted - words.EVERYDAY_TERMS or wanted)
    everyday = _bits(candidates, wanted)

    def stands_alone(candidate: Candidate) -> bool:
        if candidate.held & telling or (question.topic and candidate.surprise > chance):
            return True
        is_half = 2 * (candidate.held & everyday).bit_count() >= len(wanted) > 0
        return is_half and (not candidate.is_embedded or candidate.surprise > EVERYDAY_SURPRISE)

    sessions = {found.row.session for found in candidates.found if found.row.number and stands_alone(found)}
    nearest = max((found.similarity or 0 for found in candidates.found), default=0)
    near = nearest - BEHIND_THE_NEAREST * (candidates.spread or 0)

    def is_hit(candidate: Candidate) -> bool:
        row = candidate.row
        if question.is_only_a_date and _timeliness(row.time, question.periods) == IN_PERIOD:
            return True
        is_near = candidate.surprise > SURPRISE_BESIDE_A_HIT and (candidate.similarity or 0) > near
        return stands_alone(candidate) or bool(is_near and row.number and row.session in sessions)

    return is_hit


def _bits(candidates: Candidates, terms: set[str]) -> int:
    return sum(1 << bit for bit, term in enumerate(candidates.terms) if term in terms)


def _strong(candidates: Candidates, question: Question) -> Callable[[Candidate], bool]:
    """A strong match holds most of a short prompt's topic, or several rare words of a long one's."""
    size = max(candidates.size, SMALLEST_SAMPLE)
    rarity = {term: _idf(candidates.frequencies[term] or 1, size) / _idf(1, size) for term in question.topic}
    whole = sum(rarity.values())
    needed = max(
        LEAST_EVIDENCE, min(STRONG_SHARE * whole, ENOUGH_EVIDENCE + MORE_PER_TERM * whole, MOST_EVIDENCE)
    )
    chance = _chance(candidates.size) + STRONG_SURPRISE

    def is_hit(candidate: Candidate) -> bool:
        held = (rarity.get(term, 0) for bit, term in enumerate(candidates.terms) if candidate.held >> bit & 1)
        return bool(rarity) and (sum(held) >= needed or candidate.surprise > chance)

    return is_hit


def _one_of_each(scored: list[tuple[float, Row]], project: frozenset[int]) -> list[tuple[float, Row]]:
    """Copies take the place of the best of them. The one shown is trusted, kept and a note, if one is."""
    copies: dict[int, list[tuple[float, Row]]] = {}
    for pair in scored:
        copies.setdefault(pair[1].copy, []).append(pair)

    def drawbacks(pair: tuple[float, Row]) -> tuple[int, ...]:
        row = pair[1]
        return (
            row.marks & UNTRUSTED,
            row.marks & DROPPED,
            bool(project and row.project not in project),
            row.number > 0,
        )

    return [(pairs[0][0], min(pairs, key=drawbacks)[1]) for pairs in copies.values()]
