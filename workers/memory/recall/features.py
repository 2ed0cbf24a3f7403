"""Says what ranking knows of each candidate, as numbers from about 0 to 1. docs/recall.md has the reasons."""

import math
from collections import defaultdict
from typing import NamedTuple

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import cues, dates
from boxmaker.workers.memory.recall.candidates import Candidate, Pool
from boxmaker.workers.memory.recall.index import DAY
from boxmaker.workers.memory.recall.scanning import Side, Worth

K1, B = 1.2, 0.75  # of BM25
BRIEF = 550  # characters; a text of this length counts as half brief
BRIEF_INSTRUCTION = 160
MEANING_SPAN = 5  # standard deviations behind the nearest, at which meaning counts for nothing
AFTER_PERIOD, AFTER_PERIOD_DAYS = 0.8, 6
SCANNED = 1000  # characters of a side in which a date is looked for


class Features(NamedTuple):
    words: float  # BM25 of both sides
    own_words: float  # BM25 of the user's side, or of a note
    coverage: float  # the share of the query that it holds, if it is brief
    together: float  # words of the query that stand side by side
    beside: float  # the share that a brief turn lacks, and the two turns next to it hold
    answer: float  # the share that it lacks, and the reply just before it holds
    session: float  # the best match of its conversation
    opening: float  # it is the first turn, which sets the subject
    instruction: float  # it is a brief standing instruction that shares a word
    speaker: float  # in a chat between people, the share held by the one whom the query names
    period: float  # it lies in a period that the query names, or shortly after
    tells_when: float  # to a question that asks when
    meaning: float  # of the text as a whole
    best_passage: float  # the meaning of its nearest part


def of(pool: Pool) -> list[Features]:
    found, question, worth = pool.candidates, pool.question, pool.worth
    if not found:
        return []
    speakers = list(map(_speakers, found))
    both = _scaled(_bm25(pool, [(counts_of(text), text.length) for text in found]))
    own = _scaled(_bm25(pool, [(text.asked.counts, len(text.page.asked)) for text in found]))
    own = [0 if named else score for score, named in zip(own, speakers, strict=True)]
    together = _scaled(
        [sum(_lesser(pool, pair) for pair in text.asked.pairs | text.reply.pairs) for text in found]
    )
    meanings = _meanings(pool, both)
    matches = _scaled([sum(parts) + meaning[0] for *parts, meaning in zip(both, own, meanings, strict=True)])
    most = max(worth[text.held] for text in found) or 1
    turns = {
        (text.document.session, text.document.record): text for text in found if text.document.kind == "turn"
    }
    session_best: defaultdict[str, float] = defaultdict(float)
    for text, match in zip(found, matches, strict=True):
        if text.document.kind == "turn":
            session_best[text.document.session] = max(session_best[text.document.session], match)

    rows = []
    for place, text in enumerate(found):
        session, number, is_turn = text.document.session, text.document.record, text.document.kind == "turn"
        share = BRIEF / (BRIEF + text.length) / most
        before, after = (turns.get((session, number + step)) if is_turn else None for step in (-1, 1))
        beside = (before.held if before else 0) | (after.held if after else 0)
        spoken = max((worth[side.held] for side, name in speakers[place] if name in pool.bits), default=0)
        rows.append(
            Features(
                both[place],
                own[place],
                worth[text.held] * share,
                together[place],
                worth[beside & ~text.held] * share,
                worth[before.reply.held & ~text.held] * share if before else 0,
                # A note has no conversation to lift it, so it gets a part of that.
                session_best[session] if is_turn else math.sqrt(matches[place]),
                not is_turn or number == 1,
                BRIEF_INSTRUCTION / (BRIEF_INSTRUCTION + len(text.page.asked)) if text.is_instruction else 0,
                spoken / most,
                timeliness(text.time, question.periods) if question.periods else 0,
                question.asks_when and any(dates.tells_when(side[:SCANNED]) for side in text.page),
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


def counts_of(candidate: Candidate) -> dict[int, int]:
    asked, reply = candidate.asked.counts, candidate.reply.counts
    return asked | {bit: count + asked.get(bit, 0) for bit, count in reply.items()}


def bm25(counts: dict[int, int], relative_length: float, worth: Worth) -> float:
    damping = K1 * (1 - B + B * relative_length)
    return sum([worth[bit] * count / (count + damping) for bit, count in counts.items()])


def _bm25(pool: Pool, texts: list[tuple[dict[int, int], int]]) -> list[float]:
    usual = sum(length for _, length in texts) / len(texts) or 1
    return [bm25(counts, length / usual, pool.worth) for counts, length in texts]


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
        if (near := text.closeness)
        else (score, score)
        for text, score in zip(pool.candidates, by_words, strict=True)
    ]


def _scaled(scores: list[float]) -> list[float]:
    best = max(scores) or 1
    return [score / best for score in scores]
