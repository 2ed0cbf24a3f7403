"""Orders the hits among the candidates. Pure functions; docs/recall.md has the reasons."""

from collections import Counter
from collections.abc import Iterable, Iterator
from operator import mul

from boxmaker.workers.memory.recall import features, gate, relevance, updates
from boxmaker.workers.memory.recall.candidates import Candidate, Pool, Scored
from boxmaker.workers.memory.recall.index import DAY
from boxmaker.workers.memory.recall.interface import Ref

GOOD_SCORE = 10  # about what a text scores that matches in every way
# The public sets have no projects and few true ties, so these are set by hand.
OWN_PROJECT = 0.7
RECENCY, RECENCY_DAYS = 0.04, 14  # for each word of the query, since a long one is about work in hand
COMPARED = 10  # of the best hits are compared with each other, however few are asked for
ECHO = 0.3  # of its score is left to a turn that only asked the same
# A turn loses this for each better hit of its session, up to two; and again for each word of a long query.
SAME_SESSION, MOST_SAME_SESSION, LONG_QUERY = 0.16, 2, 6


def rank(pool: Pool) -> list[Scored]:
    """Returns the hits to give, best first."""
    query = pool.query
    scored = _one_of_each(_best_first(_scores(pool)), pool)
    if query.automatic:
        hits = _unasked(scored, pool)
    else:
        related = relevance.related(pool)
        hits = [pair for pair in scored if pair[1] in related and not query.has_seen(pair[1].document)]
        hits = _best_first(across_sessions(hits, pool))
    if pool.question.wants_period:
        hits.sort(key=lambda pair: not relevance.is_listed(pair[1], pool))
    elif pool.near:
        hits.sort(key=lambda pair: bool(pair[1].held & pool.near and not pair[1].held & pool.telling))
    best = hits[: max(query.limit, COMPARED)]
    return updates.newer_first(best, [text for _, text in scored], pool)[: query.limit]


def _unasked(scored: list[Scored], pool: Pool) -> list[Scored]:
    """Lists the notes and rules that match well, and then the sessions that pass the gate."""
    query, is_strong = pool.query, relevance.strong(pool)
    hits = [(score, text) for score, text in scored if is_strong(text) and not query.has_seen(text.document)]
    best_rule = next((text for _, text in hits if text.is_instruction), None)
    hits.sort(key=lambda pair: pair[1] is not best_rule)  # so that it always gets a place
    told = {name.rpartition("#")[0] for name in query.known}
    told |= {text.document.session for _, text in hits if text.document.kind == "turn"}
    originals = {text.document.ref for _, text in scored}
    hits += (
        (GOOD_SCORE * chance, turn)
        for turn, chance in gate.likely(gate.signs(pool), at_least=pool.question.looks_back).items()
        if turn.document.session not in told and turn.document.ref in originals
    )
    return hits


def across_sessions(ranked: list[Scored], pool: Pool) -> Iterator[Scored]:
    """Spreads hits over sessions: a longer query touches more matters, mostly told in several."""
    cost = SAME_SESSION * max(len(pool.words) - LONG_QUERY, 0.5)
    better: Counter[str] = Counter()
    for score, candidate in ranked:
        if candidate.document.kind == "turn":
            score -= cost * min(better[candidate.document.session], MOST_SAME_SESSION)
            better[candidate.document.session] += 1
        yield score, candidate


def _scores(pool: Pool) -> Iterator[Scored]:
    fitted = {name: pair[bool(pool.meaning)] for name, pair in features.WEIGHTS.items()}
    if pool.query.is_note:  # it asks nothing, so only likeness counts
        fitted.update(instruction=0, period=0, tells_when=0)
    newest, own = max((candidate.time for candidate in pool.candidates), default=0), pool.query.projects
    for text, row in zip(pool.candidates, features.of(pool), strict=True):
        score = sum(map(mul, fitted.values(), row)) + OWN_PROJECT * (text.document.project in own)
        score += RECENCY * len(pool.words) * 0.5 ** ((newest - text.time) / DAY / RECENCY_DAYS)
        yield score * ECHO if relevance.is_echo(text, pool) else score, text


def _best_first(scored: Iterable[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda pair: (round(pair[0], 4), pair[1].order), reverse=True)


def _one_of_each(scored: list[Scored], pool: Pool) -> list[Scored]:
    """Copies take the place of the best of them. The one shown is trusted, kept and a note, if one is."""
    own = pool.query.projects
    texts: dict[Ref, Scored] = {}
    for pair in scored:
        texts.setdefault(pair[1].document.ref, pair)  # its best page
    copies: dict[str, list[Scored]] = {}
    for score, text in texts.values():
        copies.setdefault("".join(text.sides.whole.casefold().split()), []).append((score, text))

    def drawbacks(candidate: Candidate) -> tuple[bool, ...]:
        copy = candidate.document
        is_new = not pool.query.has_seen(copy)  # a copy of what the asker has seen is no news either
        return is_new, candidate.untrusted, copy.dropped, copy.project not in own, copy.kind == "turn"

    return [(pairs[0][0], min((text for _, text in pairs), key=drawbacks)) for pairs in copies.values()]
