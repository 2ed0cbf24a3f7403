"""Puts first the newer of two texts that say different things about one matter."""

import heapq
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import cues
from boxmaker.workers.memory.recall.candidates import Candidate, Pool, Scored
from boxmaker.workers.memory.recall.interface import Ref
from boxmaker.workers.memory.recall.question import subject_terms
from boxmaker.workers.memory.rules import excerpts

MOST_FETCHED = 3  # updates of one hit that are no hits themselves
FOLLOWED = 5  # of the best matches, for a later text that gives up what they name
PLAIN = 120  # characters; a sentence this short has one subject
LEAST_HELD = 0.3  # of the query, below which a sentence is not about it
# Of the older one's query words: with one sign of an update, with two, and if it keeps to the subject.
REPEATED, SOME_REPEATED, FEW_REPEATED = 0.6, 0.4, 0.25


class Statement(NamedTuple):
    """Holds what the user said about the query: the sentence that holds most of it."""

    text: str
    held: int
    values: list[set[str]]
    subject: set[str]
    tells_change: bool


def find_endings(pool: Pool) -> list[Ref]:
    """Finds the texts that give up what the best matches name, as `Switched from npm` does. It blocks."""
    if not _wants_the_latest(pool):
        return []
    best = heapq.nlargest(FOLLOWED, pool.candidates, key=lambda text: pool.worth[text.asked.held])
    return pool.giving_up({term for text in best for term in _answer(_best_sentence(text, pool)[0], pool)})


def newer_first(hits: list[Scored], candidates: list[Candidate], pool: Pool) -> list[Scored]:
    """Orders `hits`, each after its updates. Those of the best, or of any unasked, need be no hits."""
    query, worth = pool.query, pool.steady_worth
    if not _wants_the_latest(pool):
        return hits
    listed = [hit for _, hit in hits]
    least = LEAST_HELD * worth[pool.bits_of(pool.words)]
    stated = cache(lambda candidate: _statement(candidate, pool))

    def updating(old: Candidate, among: list[Candidate]) -> Iterator[Candidate]:
        if worth[old.asked.held] > least and (own := worth[stated(old).held]) > least:
            for new in among:
                repeats = worth[new.asked.held & stated(old).held] >= FEW_REPEATED * own
                if repeats and _may_update(new, old, pool) and _contradicts(stated(new), stated(old), pool):
                    yield new
            for new, given_up in pool.endings.items():
                if _may_update(new, old, pool) and given_up & _answer(stated(old).text, pool):
                    yield new

    ordered: dict[Candidate, float] = {}
    for place, (score, hit) in enumerate(hits):
        found = updating(hit, candidates if query.automatic or place == 0 else listed)
        newer = sorted(set(found), key=lambda new: new.order, reverse=True)
        fetched = [new for new in newer if new not in listed][:MOST_FETCHED]
        for text in [*(new for new in newer if new in listed or new in fetched), hit]:
            if not query.has_seen(text.document):
                ordered.setdefault(text, score)
            elif query.automatic:
                break  # the older alone would pass for current
    return [(score, text) for text, score in ordered.items()]


def _wants_the_latest(pool: Pool) -> bool:
    """Tells whether the query asks for one fact, and not for how things stood in a period that is over."""
    looks_back = pool.question.is_about_the_past and not pool.query.automatic
    return pool.seeks_a_fact and not (looks_back or pool.query.is_note)


def _answer(sentence: str, pool: Pool) -> set[str]:
    """Gives what a plain statement adds to the query: `I closed the database` denies no fact about that."""
    if len(sentence) >= PLAIN:
        return set()
    return subject_terms(sentence) - pool.bits.keys() - cues.given_up(sentence)


def _may_update(new: Candidate, old: Candidate, pool: Pool) -> bool:
    if new.order <= old.order or new.untrusted > old.untrusted or new.document.outdated:
        return False
    if old.is_instruction and not (new.is_instruction or cues.tells_change(new.page.asked)):
        return False
    projects = {new.document.project, old.document.project} - {None}
    return len(projects) < 2 or projects <= pool.query.projects


def _contradicts(new: Statement, old: Statement, pool: Pool) -> bool:
    shared, tells_change = new.held & old.held, new.tells_change
    if new.text == old.text or not (tells_change or shared & pool.telling):
        return False  # that both name a day does not make them one matter
    differs = any(before and after - before for before, after in zip(old.values, new.values, strict=True))
    before, after = old.subject, new.subject
    is_reworded = shared == old.held and len(before - after) == len(after - before) == 1
    differs = differs or (is_reworded and not new.text.endswith("?"))
    # `Rent went up to 990` keeps to the subject, and `Paid the rent from my savings on the 3rd` does not.
    values = (words.term(value) for kind in new.values for value in kind)
    keeps_to_it = differs and sum(map(str.isalpha, after.difference(before, values))) < 2
    repeated = pool.steady_worth[shared] / pool.steady_worth[old.held]
    if keeps_to_it or (differs and tells_change and len(new.text) >= PLAIN):  # a long sentence always strays
        return repeated >= FEW_REPEATED
    return (differs or tells_change) and repeated >= (SOME_REPEATED if differs and tells_change else REPEATED)


def _statement(candidate: Candidate, pool: Pool) -> Statement:
    text, held = _best_sentence(candidate, pool)
    values = [{value for value in kind if words.term(value) not in pool.bits} for kind in cues.values(text)]
    return Statement(text, held, values, subject_terms(text), cues.tells_change(text))


def _best_sentence(candidate: Candidate, pool: Pool) -> tuple[str, int]:
    sentences = [(text, pool.scanner.side(text).held) for text in excerpts.split(candidate.page.asked)]
    return max(sentences, key=lambda pair: pool.worth[pair[1]], default=("", 0))
