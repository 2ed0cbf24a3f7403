"""Says what ranking knows of each candidate, as numbers from about 0 to 1. docs/recall.md has the reasons."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import dates
from boxmaker.workers.memory.recall.candidates import Candidate, Pool
from boxmaker.workers.memory.recall.index import DAY
from boxmaker.workers.memory.recall.scanning import Side, Worth

K1, B = 1.2, 0.75  # of BM25
BRIEF = 550  # characters; a text of this length counts as half brief
BRIEF_INSTRUCTION = 160
MEANING_SPAN = 5  # standard deviations behind the nearest, at which meaning counts for nothing
AFTER_PERIOD, AFTER_PERIOD_DAYS = 0.8, 6
SCANNED = 1000  # characters of a side in which a date is looked for
_SPEAKER = re.compile(r"(\w+): ")

# What each feature counts for, by words and with a model. `python -m benchmarks.recall_fit` prints these.
WEIGHTS = {
    "words": (1.93, 1.06),  # BM25 of both sides
    "own_words": (2.2, 1.53),  # BM25 of the user's side, or of a note
    "coverage": (1.75, 0.45),  # the share of the query that it holds, if it is brief
    "together": (0.64, 0.31),  # words of the query that stand side by side
    "beside": (2.9, 2.5),  # the share that a brief turn lacks, and the two turns next to it hold
    "answer": (2.11, 1.47),  # the share that it lacks, and the reply just before it holds
    "session": (1.94, 2.5),  # the best match of its conversation; a note gets the root of its own
    "opening": (0.36, 0.55),  # it is the first turn, which sets the subject
    "instruction": (2.92, 3.04),  # it is a brief standing instruction that shares a word
    "speaker": (1.58, 1.51),  # in a chat between people, the share held by the one whom the query names
    "period": (5.14, 4.73),  # it lies in a period that the query names, or shortly after
    "tells_when": (2.03, 2.22),  # to a question that asks when
    "meaning": (0, 4.14),  # of the text as a whole
    "best_passage": (0, 3.94),  # the meaning of its nearest part
}


def of(pool: Pool) -> Iterator[tuple[float, ...]]:
    """Gives each candidate's features, in the order of `WEIGHTS`."""
    found, question, worth = pool.candidates, pool.question, pool.worth
    speakers = list(map(_speakers, found))
    both = _best_matches(pool, [(text.counts, text.length) for text in found])
    own = _best_matches(pool, [(text.asked.counts, len(text.page.asked)) for text in found])
    own = [0 if named else score for score, named in zip(own, speakers, strict=True)]
    together = _scaled([_together(text, worth) for text in found])
    meanings = _meanings(pool, both)
    matches = _scaled([sum(parts) + meaning[0] for *parts, meaning in zip(both, own, meanings, strict=True)])
    most = max((worth[text.held] for text in found), default=0) or 1
    turns: dict[tuple[str, int], Candidate] = {}
    session_best: defaultdict[str, float] = defaultdict(float)
    for text, match in zip(found, matches, strict=True):
        if text.document.kind == "turn":
            turns[text.document.session, text.document.record] = text
            session_best[text.document.session] = max(session_best[text.document.session], match)

    for place, text in enumerate(found):
        session, number, is_turn = text.document.session, text.document.record, text.document.kind == "turn"
        share = BRIEF / (BRIEF + text.length) / most
        before, after = (turns.get((session, number + step)) if is_turn else None for step in (-1, 1))
        beside = (before.held if before else 0) | (after.held if after else 0)
        yield (
            both[place],
            own[place],
            worth[text.held] * share,
            together[place],
            worth[beside & ~text.held] * share,
            worth[before.reply.held & ~text.held] * share if before else 0,
            session_best[session] if is_turn else math.sqrt(matches[place]),
            not is_turn or number == 1,
            BRIEF_INSTRUCTION / (BRIEF_INSTRUCTION + len(text.page.asked)) if text.is_instruction else 0,
            max([0, *(worth[side.held] for side, name in speakers[place] if name in pool.bits)]) / most,
            timeliness(text.time, question.periods) if question.periods else 0,
            question.asks_when and any(dates.tells_when(side[:SCANNED]) for side in text.page),
            *meanings[place],
        )


def timeliness(time: int, periods: list[tuple[int, int]]) -> float:
    fading = (
        1 if time < end else AFTER_PERIOD * math.exp((end - time) / DAY / AFTER_PERIOD_DAYS)
        for start, end in periods
        if time >= start
    )
    return max(fading, default=0)


def _speakers(text: Candidate) -> list[tuple[Side, str]]:
    """Names who speaks on each side, as a term, if it is a chat between people: `Sam: hello`."""
    first, second = map(_SPEAKER.match, text.page)
    is_chat = text.document.kind == "turn" and not text.document.owner_spoke
    if not (is_chat and first and (second or not text.page.reply)):
        return []
    return [(text.asked, words.term(first[1])), (text.reply, words.term(second[1] if second else ""))]


def bm25(counts: dict[int, int], relative_length: float, worth: Worth) -> float:
    damping = K1 * (1 - B + B * relative_length)
    return sum([worth[bit] * count / (count + damping) for bit, count in counts.items()])


def _best_matches(pool: Pool, texts: list[tuple[dict[int, int], int]]) -> list[float]:
    """Scores texts by BM25, given the counts of their words and their lengths."""
    total = sum(length for _, length in texts) or 1
    return _scaled([bm25(counts, length * len(texts) / total, pool.worth) for counts, length in texts])


def _together(text: Candidate, worth: Worth) -> float:
    """Counts each pair of words as the lesser of the two."""
    pairs = text.asked.pairs | text.reply.pairs
    return sum(min(worth[pair & -pair], worth[pair & pair - 1]) for pair in pairs)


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
    best = max(scores, default=0) or 1
    return [score / best for score in scores]
