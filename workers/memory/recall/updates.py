"""Puts first the newer of two texts that say different things about one matter. Pure."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import cues
from boxmaker.workers.memory.recall.candidates import Candidate, Pool, Scored
from boxmaker.workers.memory.recall.question import subject_terms
from boxmaker.workers.memory.rules import excerpts

MOST_NEWER = 3  # texts that go before one hit
LEAST_HELD = 0.3  # of the query, below which a sentence is not about it
# Of the older one's query words: with one sign of an update, with two, and if it keeps to the subject.
REPEATED, SOME_REPEATED, FEW_REPEATED = 0.6, 0.4, 0.25


class Statement(NamedTuple):
    """Holds what the user said about the query: the sentence that holds most of it."""

    text: str
    held: int
    values: list[set[str]]


def newer_first(hits: list[Scored], candidates: list[Candidate], pool: Pool) -> list[Scored]:
    """Orders `hits`, each after its updates. Those of the best, or of any unasked, need be no hits."""
    query, worth = pool.query, pool.steady_worth
    if query.is_note or not pool.seeks_a_fact or (pool.question.is_about_the_past and not query.automatic):
        return hits  # it asks for no one fact, or how things stood then
    listed = [hit for _, hit in hits]
    stated = cache(lambda candidate: _statement(candidate, pool))

    def updating(old: Candidate, among: list[Candidate]) -> Iterator[Candidate]:
        if (own := worth[stated(old).held]) > LEAST_HELD * worth[pool.bits_of(pool.words)]:
            for new in among:
                repeats = worth[new.asked.held & stated(old).held] >= FEW_REPEATED * own
                if repeats and _may_update(new, old, pool):
                    yield from [new] * _contradicts(stated(new), stated(old), pool)

    ordered: dict[Candidate, float] = {}
    for place, (score, hit) in enumerate(hits):
        newer = updating(hit, candidates if query.automatic or place == 0 else listed)
        for text in [*sorted(newer, key=lambda new: new.order, reverse=True)[:MOST_NEWER], hit]:
            if not query.has_seen(text.document):
                ordered.setdefault(text, score)
            elif query.automatic:
                break  # the older alone would pass for current
    return [(score, text) for text, score in ordered.items()]


def _may_update(new: Candidate, old: Candidate, pool: Pool) -> bool:
    if new.order <= old.order or new.untrusted > old.untrusted or new.document.outdated:
        return False
    if old.is_instruction and not (new.is_instruction or cues.tells_change(new.page.asked)):
        return False
    projects = {new.document.project, old.document.project} - {None}
    return len(projects) < 2 or projects <= pool.query.projects


def _contradicts(new: Statement, old: Statement, pool: Pool) -> bool:
    shared, tells_change = new.held & old.held, cues.tells_change(new.text)
    if new.text == old.text or not (tells_change or shared & pool.telling):
        return False  # that both name a day does not make them one matter
    differs = any(before and after - before for before, after in zip(old.values, new.values, strict=True))
    before, after = subject_terms(old.text), subject_terms(new.text)
    is_reworded = shared == old.held and len(before - after) == len(after - before) == 1
    differs = differs or (is_reworded and not new.text.endswith("?"))
    # `Rent went up to 990` keeps to the subject, and `Paid the rent from my savings on the 3rd` does not.
    values = {words.term(value) for kind in new.values for value in kind}
    keeps_to_it = differs and sum(map(str.isalpha, after - before - values)) < 2
    repeated = pool.steady_worth[shared] / pool.steady_worth[old.held]
    needed = FEW_REPEATED if keeps_to_it else SOME_REPEATED if differs and tells_change else REPEATED
    return (differs or tells_change) and repeated >= needed


def _statement(candidate: Candidate, pool: Pool) -> Statement:
    text = max(excerpts.split(candidate.page.asked), key=pool.scanner.match, default="")
    values = [{value for value in kind if words.term(value) not in pool.bits} for kind in cues.values(text)]
    return Statement(text, pool.scanner.side(text).held, values)
