"""Says what ranking knows of each candidate, as numbers from about 0 to 1. docs/recall.md has the reasons."""

import math
from collections import defaultdict
from typing import NamedTuple

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import cues, dates
from boxmaker.workers.memory.recall.candidates import Candidate, Pool
from boxmaker.workers.memory.recall.index import DAY
from boxmaker.workers.memory.recall.scanning import Side

K1, B = 1.2, 0.75  # of BM25
BRIEF = 550  # characters; a text of this length counts as half brief
BRIEF_INSTRUCTION = 160
MEANING_SPAN = 5  # standard deviations behind the nearest, at which meaning counts for nothing
AFTER_PERIOD, AFTER_PERIOD_DAYS = 0.8, 6
SCANNED = 1000  # characters of a side in which a date or a name is looked for


class Features(NamedTuple):
    words: float  # BM25 of both sides
    own_words: float  # BM25 of the user's side, or of a note
    coverage: float  # the share of the query that it holds, if it is brief
    together: float  # words of the query that stand side by side
    context: float  # the share that a brief turn lacks, and turns up to two away hold
    beside: float  # the same, of the two next to it
    answer: float  # the share that it lacks, and the reply just before it holds
    session: float  # the best match of its conversation
    opening: float  # it is the first turn, which sets the subject
    instruction: float  # it is a brief standing instruction that shares a word
    speaker: float  # in a chat between people, the share held by the one whom the query names
    period: float  # it lies in a period that the query names, or shortly after
    tells_when: float  # to a question that asks when
    holds_a_name: float  # to a question that asks for one
    meaning: float  # of the text as a whole
    best_passage: float  # the meaning of its nearest part


def of(pool: Pool) -> list[Features]:
    found, question, worth = pool.candidates, pool.question, pool.worth
    if not found:
        return []
    speakers = list(map(_speakers, found))
    both = _scaled(_bm25(pool, [(_joined(it.asked, it.reply), it.length) for it in found]))
    own = _scaled(_bm25(pool, [(it.asked.counts, len(it.page.asked)) for it in found]))
    own = [0 if named else score for score, named in zip(own, speakers, strict=True)]
    together = _scaled([sum(_lesser(pool, pair) for pair in it.asked.pairs | it.reply.pairs) for it in found])
    meanings = _meanings(pool, both)
    matches = _scaled([sum(parts) + meaning[0] for *parts, meaning in zip(both, own, meanings, strict=True)])
    most = max(worth[it.held] for it in found) or 1
    turns = {(it.document.session, it.document.record): it for it in found if it.document.kind == "turn"}
    session_best: defaultdict[str, float] = defaultdict(float)
    for it, match in zip(found, matches, strict=True):
        if it.document.kind == "turn":
            session_best[it.document.session] = max(session_best[it.document.session], match)

    rows = []
    for place, it in enumerate(found):
        session, number, is_turn = it.document.session, it.document.record, it.document.kind == "turn"
        share = BRIEF / (BRIEF + it.length) / most
        around = beside = before = 0
        for distance in (-2, -1, 1, 2) if is_turn else ():
            if other := turns.get((session, number + distance)):
                around |= other.held
                beside |= other.held if abs(distance) == 1 else 0
                before = other.reply.held if distance == -1 else before
        spoken = max((worth[side.held] for side, name in speakers[place] if name in pool.bits), default=0)
        scanned = (it.page.asked[:SCANNED], it.page.reply[:SCANNED])
        rows.append(
            Features(
                both[place],
                own[place],
                worth[it.held] * share,
                together[place],
                worth[around & ~it.held] * share,
                worth[beside & ~it.held] * share,
                worth[before & ~it.held] * share,
                # A note has no conversation to lift it, so it gets a part of that.
                session_best[session] if is_turn else math.sqrt(matches[place]),
                not is_turn or number == 1,
                BRIEF_INSTRUCTION / (BRIEF_INSTRUCTION + len(it.page.asked)) if it.is_instruction else 0,
                spoken / most,
                timeliness(it.time, question.periods) if question.periods else 0,
                question.asks_when and any(map(dates.tells_when, scanned)),
                question.asks_for_a_name and any(map(cues.holds_a_name, scanned)),
                *meanings[place],
            )
        )
    return rows


def timeliness(time: int, periods: list[tuple[int, int]]) -> float:
    fading = (
        1 if time < end else AFTER_PERIOD * math.exp((end - time) / DAY / AFTER_PERIOD_DAYS)
        for start, end in periods
        if time >= start
    )
    return max(fading, default=0)


def _speakers(candidate: Candidate) -> list[tuple[Side, str]]:
    """Names who speaks on each side, as a term, if it is a chat between people."""
    if candidate.document.owner_spoke or not (first := cues.speaker(candidate.page.asked)):
        return []
    second = cues.speaker(candidate.page.reply)
    if candidate.document.kind == "noted" or (candidate.page.reply and not second):
        return []
    return [(candidate.asked, words.term(first)), (candidate.reply, words.term(second or ""))]


def _joined(first: Side, second: Side) -> dict[int, int]:
    return first.counts | {bit: count + first.counts.get(bit, 0) for bit, count in second.counts.items()}


def _bm25(pool: Pool, texts: list[tuple[dict[int, int], int]]) -> list[float]:
    usual, worth = sum(length for _, length in texts) / len(texts) or 1, pool.worth
    scores = []
    for counts, length in texts:
        damping = K1 * (1 - B + B * length / usual)
        scores.append(sum([worth[bit] * count / (count + damping) for bit, count in counts.items()]))
    return scores


def _lesser(pool: Pool, pair: int) -> float:
    return min(pool.worth[pair & -pair], pool.worth[pair & pair - 1])


def _meanings(pool: Pool, by_words: list[float]) -> list[tuple[float, float]]:
    """Scores by meaning. For a text that still waits for its vector, its word score stands in."""
    if not pool.meaning:
        return [(0, 0)] * len(by_words)
    known = [candidate.closeness for candidate in pool.candidates if candidate.closeness]
    overall, best = (max((closeness[part] for closeness in known), default=0) for part in (0, 1))
    return [
        (max(0, 1 - (overall - near.overall) / MEANING_SPAN), max(0, 1 - (best - near.best) / MEANING_SPAN))
        if (near := it.closeness)
        else (score, score)
        for it, score in zip(pool.candidates, by_words, strict=True)
    ]


def _scaled(scores: list[float]) -> list[float]:
    best = max(scores) or 1
    return [score / best for score in scores]
