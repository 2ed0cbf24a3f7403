"""Puts first the newer of two texts that say different things about one matter. Pure."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import cues
from boxmaker.workers.memory.recall.candidates import Candidate, Pool, Scored
from boxmaker.workers.memory.recall.features import BRIEF
from boxmaker.workers.memory.recall.passages import PASSAGE
from boxmaker.workers.memory.recall.question import subject_terms
from boxmaker.workers.memory.rules import excerpts

CHECKED = 3  # of the best hits, for which an update is also looked for among the texts that are no hits
LEAST_HELD = 0.3  # of the query, below which a sentence is not about it
REPEATED, FEW_REPEATED = 0.6, 0.25  # of the older one's query words; few, if it keeps to the subject


class Statement(NamedTuple):
    """Holds what a text says about the query: its sentence that holds most of it."""

    text: str
    held: int
    values: list[set[str]]
    tells_change: bool


def newer_first(hits: list[Scored], candidates: list[Candidate], pool: Pool) -> list[Scored]:
    """Orders `hits`, each after the texts that update it, even those that were no hits."""
    query, worth = pool.query, pool.steady_worth
    if not pool.seeks_a_fact or (pool.question.is_about_the_past and not query.automatic):
        return hits[: query.limit]  # it asks for no one fact, or how things stood then
    listed = [hit for _, hit in hits]
    others = [other for other in candidates if not (other in listed or other.document.outdated)]
    least = LEAST_HELD * worth[(1 << len(pool.words)) - 1]
    stated = cache(lambda candidate: _statement(candidate, pool))
    ordered: dict[Candidate, float] = {}
    withheld: set[Candidate] = set()

    def updating(old: Candidate, some: Iterable[Candidate]) -> Iterator[Candidate]:
        if old.held and worth[old.held] >= least and (own := worth[stated(old).held]) >= least:
            for new in some:
                if worth[new.held & stated(old).held] >= FEW_REPEATED * own and _may_update(new, old, pool):
                    yield from [new] * _contradicts(stated(new), stated(old), pool)

    def place(hit: Candidate, score: float, looks_further: bool) -> None:
        newer = [*updating(hit, listed), *islice(updating(hit, others if looks_further else ()), 1)]
        for new in sorted(newer, key=lambda new: new.order, reverse=True):
            if new not in ordered and new not in withheld:
                place(new, score, looks_further=query.automatic)
        if query.has_seen(hit.document) or (query.automatic and withheld.intersection(newer)):
            withheld.add(hit)  # the older alone would pass for current
        else:
            ordered[hit] = score

    for number, (score, hit) in enumerate(hits):
        if hit not in ordered:
            place(hit, score, query.automatic or number < CHECKED)
    return [(score, hit) for hit, score in ordered.items()][: query.limit]


def _may_update(new: Candidate, old: Candidate, pool: Pool) -> bool:
    if new.order <= old.order or new.untrusted > old.untrusted:
        return False
    if old.is_instruction and not (new.is_instruction or cues.tells_change(new.page.asked)):
        return False
    projects = {new.document.project, old.document.project} - {None}
    return len(projects) < 2 or projects <= pool.query.own_projects


def _contradicts(new: Statement, old: Statement, pool: Pool) -> bool:
    shared = new.held & old.held
    if new.text == old.text or not (new.tells_change or shared & pool.telling):
        return False  # that both name a day does not make them one matter
    differs = any(before and after - before for before, after in zip(old.values, new.values, strict=True))
    before, after = (subject_terms(text) for text in (old.text, new.text))
    values = {words.term(value) for kind in new.values for value in kind}
    strays = {term for term in after - before - values if term.isalpha()}
    is_reworded = shared == old.held and len(before - after) == len(after - before) == 1
    differs = differs or (is_reworded and not new.text.endswith("?"))
    repeated = pool.steady_worth[shared] / pool.steady_worth[old.held]
    # `Rent went up to 990` keeps to the subject, and `Paid the rent from my savings on the 3rd` does not.
    keeps_to_it = differs and len(strays) < 2
    return (differs or new.tells_change) and repeated >= (FEW_REPEATED if keeps_to_it else REPEATED)


def _statement(candidate: Candidate, pool: Pool) -> Statement:
    """Finds a text's statement: the user's words, or the reply if they hold little or only ask."""
    page, match = candidate.page, pool.scanner.match
    text = asked = max(excerpts.split(page.asked), key=match, default="")
    only_asks = candidate.length < BRIEF and text.endswith("?")
    if only_asks or 2 * pool.worth[candidate.asked.held] < pool.worth[candidate.held]:
        text = max([*excerpts.split(page.reply[:PASSAGE]), asked], key=match)
    values = [{value for value in kind if words.term(value) not in pool.bits} for kind in cues.values(text)]
    # An agent says `updated` of all that it does.
    return Statement(text, pool.scanner.side(text).held, values, text == asked and cues.tells_change(text))
