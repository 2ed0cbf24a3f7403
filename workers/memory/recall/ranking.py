"""Orders the hits among the candidates. Pure functions; docs/recall.md has the reasons."""

from collections import Counter
from collections.abc import Iterable, Iterator
from operator import mul

from boxmaker.bxcore.text import comparable
from boxmaker.workers.memory.recall import features, relevance, updates, weights
from boxmaker.workers.memory.recall.candidates import Candidate, Pool
from boxmaker.workers.memory.recall.index import DAY
from boxmaker.workers.memory.recall.interface import Ref
from boxmaker.workers.memory.recall.updates import Scored

GOOD_SCORE = 10  # about what a text scores that matches in every way
# The public sets have no projects and few true ties, so these are set by hand.
OWN_PROJECT = 0.7
RECENCY, RECENCY_DAYS = 0.1, 90
COMPARED = 10  # of the best hits are compared with each other, however few are asked for
ECHO = 0.3  # of its score is left to a turn that only asked the same
# A turn loses this for each better hit of its session, up to two; and again for each word of a long query.
SAME_SESSION, MOST_SAME_SESSION, LONG_QUERY = 0.16, 2, 6
UNASKED = 3  # times as much in an automatic look-up, which has few places


def rank(pool: Pool) -> list[Scored]:
    """Returns the hits to give, best first."""
    query = pool.query
    scored = _one_of_each(_best_first(_scores(pool)), pool)
    is_hit = relevance.strong(pool) if query.automatic else relevance.related(pool)
    hits = [pair for pair in scored if is_hit(pair[1]) and not query.has_seen(pair[1].document)]
    hits = _best_first(across_sessions(hits, pool))
    if query.is_note:
        return hits[: query.limit]
    if query.automatic:
        hits = _with_an_instruction(hits, query.limit)
    return updates.newer_first(
        hits[: max(query.limit, COMPARED)], [*(candidate for _, candidate in scored), *pool.sequels], pool
    )


def across_sessions(ranked: list[Scored], pool: Pool) -> Iterator[Scored]:
    """Spreads hits over sessions: a longer query touches more matters, mostly told in several."""
    cost = SAME_SESSION * max(len(pool.words) - LONG_QUERY, 0.5) * (UNASKED if pool.query.automatic else 1)
    better: Counter[str] = Counter()
    for score, candidate in ranked:
        if candidate.document.kind == "turn":
            score -= cost * min(better[candidate.document.session], MOST_SAME_SESSION)
            better[candidate.document.session] += 1
        yield score, candidate


def _scores(pool: Pool) -> Iterator[Scored]:
    fitted = weights.WITH_MEANING if pool.meaning else weights.BY_WORDS
    if pool.query.is_note:  # it asks nothing, so only likeness counts
        fitted = fitted._replace(instruction=0, period=0, tells_when=0, holds_a_name=0)
    newest, own = max((candidate.time for candidate in pool.candidates), default=0), pool.query.own_projects
    for it, row in zip(pool.candidates, features.of(pool), strict=True):
        score = sum(map(mul, fitted, row)) + OWN_PROJECT * (it.document.project in own)
        score += RECENCY * 0.5 ** ((newest - it.time) / DAY / RECENCY_DAYS)
        yield score * ECHO if relevance.is_echo(it, pool) else score, it


def _best_first(scored: Iterable[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda pair: (round(pair[0], 4), pair[1].order), reverse=True)


def _one_of_each(scored: list[Scored], pool: Pool) -> list[Scored]:
    """Copies take the place of the best of them. The one shown is trusted, kept and a note, if one is."""
    own = pool.query.own_projects
    texts: dict[Ref, Scored] = {}
    for pair in scored:
        texts.setdefault(pair[1].document.ref, pair)  # its best page
    # Most are told apart without a look at the whole of them.
    starts = {it: comparable(it.sides.asked[:80])[:40] for _, it in texts.values()}
    sharing = Counter((start, it.held) for it, start in starts.items())
    copies: dict[object, list[Scored]] = {}
    for score, it in texts.values():
        key = comparable(it.sides.whole) if sharing[starts[it], it.held] > 1 else it
        copies.setdefault(key, []).append((score, it))

    def drawbacks(candidate: Candidate) -> tuple[bool, ...]:
        it = candidate.document
        # A copy of what the asker has seen is no news either.
        return (
            not pool.query.has_seen(it),
            candidate.untrusted,
            it.dropped,
            it.project not in own,
            it.kind == "turn",
        )

    return [
        pairs[0] if len(pairs) == 1 else (pairs[0][0], min((it for _, it in pairs), key=drawbacks))
        for pairs in copies.values()
    ]


def _with_an_instruction(hits: list[Scored], limit: int) -> list[Scored]:
    """Gives the best standing instruction the last place, if it has not won a better one."""
    place = next((place for place, (_, it) in enumerate(hits) if it.is_instruction), 0)
    if place >= limit > 1:
        hits.insert(limit - 1, hits.pop(place))
    return hits
