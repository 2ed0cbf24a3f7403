"""Puts first the newer of two texts that say different things about one matter. Pure."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import cues
from boxmaker.workers.memory.recall.candidates import Candidate, Pool, Worth, idf
from boxmaker.workers.memory.recall.features import BRIEF
from boxmaker.workers.memory.recall.interface import Query
from boxmaker.workers.memory.recall.leads import EMPHASIS
from boxmaker.workers.memory.recall.passages import PASSAGE
from boxmaker.workers.memory.recall.relevance import SMALLEST_SAMPLE, is_echo

# A correction is looked for among all candidates for this many of the best hits, and for every automatic one.
CHECKED = 3
LEAST_HELD = 0.3  # of the query, below which a sentence is not about it
# The share of the older statement's query words that the newer must repeat, by what else it does.
TELLS_CHANGE_AND_DIFFERS, TELLS_CHANGE, DIFFERS = 0.25, 0.5, 0.6
ALIKE = 0.5  # of their words are shared by two sentences that differ in no value
ON_SUBJECT = 0.6  # of a clause's subject words are the older statement's, if it keeps to that

_CLAUSE_END = re.compile(r"[,;:] | (?:-|and|but|so|because) ")

Scored = tuple[float, Candidate]


class Statement(NamedTuple):
    """Holds what a text says about the query: its sentence that holds most of it."""

    text: str
    held: int
    values: cues.Values
    tells_change: bool
    is_reply: bool
    terms: set[str]  # but for everyday ones

    @property
    def is_plain(self) -> bool:
        return len(self.text) < cues.PLAIN and not self.is_reply


def newer_first(hits: list[Scored], candidates: list[Candidate], pool: Pool) -> list[Scored]:
    """Orders `hits`, each after the texts that update it, even those that were no hits."""
    query, judge = pool.query, _Judge(pool)
    if pool.question.is_about_the_past and not query.automatic:
        return hits  # it asks how things stood then
    listed = [it for _, it in hits]
    others = [it for it in candidates if it not in listed and _may_update(it, query)]
    ordered: dict[Candidate, float] = {}
    withheld: set[Candidate] = set()

    def place(it: Candidate, score: float, looks_further: bool) -> None:
        newer = list(judge.updating(it, listed))
        if looks_further:
            newer += islice(judge.updating(it, others), 1)
        for new in sorted(newer, key=lambda new: new.order, reverse=True):
            if new not in ordered and new not in withheld:
                place(new, score, looks_further=query.automatic)
        if query.has_seen(it.document) or (query.automatic and withheld.intersection(newer)):
            withheld.add(it)  # the older alone would pass for current
        else:
            ordered[it] = score

    for number, (score, it) in enumerate(hits):
        if it not in ordered:
            place(it, score, query.automatic or number < CHECKED)
    return [(score, it) for it, score in ordered.items()][: query.limit]


def _may_update(it: Candidate, query: Query) -> bool:
    """Tells whether a text may be an update. From far down the list it takes a clear sign, or a remark."""
    said = it.page.asked
    has_sign = it.held and (len(said) < cues.PLAIN or cues.tells_change(said) or query.has_seen(it.document))
    return bool(has_sign or it.gives_up) and not it.document.outdated


class _Judge:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        size = max(pool.size, SMALLEST_SAMPLE)
        self._worth = Worth(idf(pool.frequencies[it], size) * EMPHASIS.get(it.role, 1) for it in pool.words)
        self._least = LEAST_HELD * self._worth[(1 << len(pool.words)) - 1]
        self._telling = pool.bits_of([word for word in pool.words if word.role == "telling"] or pool.words)
        self._statements: dict[Candidate, Statement] = {}

    def updating(self, old: Candidate, some: Iterable[Candidate]) -> Iterator[Candidate]:
        """Returns those of `some` that update `old`."""
        worth = self._worth
        if not old.held or worth[old.held] < self._least or worth[self._statement(old).held] < self._least:
            return iter(())
        stated = self._statement(old)
        least = TELLS_CHANGE_AND_DIFFERS * worth[stated.held]
        # Without the query's own words: `I closed the database` says nothing against a fact about it.
        answer = stated.terms - self._pool.bits.keys() - old.gives_up if stated.is_plain else set()
        return (
            new
            for new in some
            if self._is_comparable(new, old)
            and (
                new.gives_up & answer
                or (worth[new.held & stated.held] >= least and self._contradicts(new, old))
            )
        )

    def _is_comparable(self, new: Candidate, old: Candidate) -> bool:
        if new.order <= old.order or new.untrusted > old.untrusted:
            return False
        projects = {new.document.project, old.document.project} - {None}
        return len(projects) < 2 or projects <= self._pool.query.own_projects

    def _contradicts(self, newer: Candidate, older: Candidate) -> bool:
        new, old = self._statement(newer), self._statement(older)
        repeated = self._worth[new.held & old.held] / self._worth[old.held]
        if repeated < TELLS_CHANGE_AND_DIFFERS or new.text == old.text:
            return False
        if not (new.tells_change or new.held & old.held & self._telling):
            return False  # that both name a day does not make them one matter
        needed = TELLS_CHANGE if new.tells_change else DIFFERS
        if any(before and after - before for before, after in zip(old.values, new.values, strict=True)):
            return repeated >= needed or (
                _keeps_to_the_subject(new, old) if new.is_plain else new.tells_change
            )
        if repeated < needed or new.is_reply or is_echo(newer, self._pool):
            return False  # an agent says `updated` of all that it does
        if new.tells_change and (not older.is_instruction or cues.tells_replacement(new.text)):
            return True
        if repeated < DIFFERS or new.text.endswith("?") or newer.is_instruction != older.is_instruction:
            return False
        before, after = old.terms, new.terms
        return bool(before - after and after - before) and len(before & after) >= ALIKE * len(before | after)

    def _statement(self, it: Candidate) -> Statement:
        """Finds a text's statement: the user's words, or the reply if they hold little or only ask."""
        if it not in self._statements:
            pool = self._pool
            sentence = asked = pool.best_sentence(it.page.asked)
            only_asks = it.length < BRIEF and asked.text.endswith("?")
            if only_asks or 2 * pool.worth[it.asked.held] < pool.worth[it.held]:
                replied = pool.best_sentence(it.sides.reply[:PASSAGE])
                sentence = max(replied, asked, key=lambda found: pool.worth[found.held])
            text = sentence.text
            values = (
                {value for value in kind if words.term(value) not in pool.bits} for kind in cues.values(text)
            )
            self._statements[it] = Statement(
                text,
                sentence.held,
                cues.Values(*values),
                cues.tells_change(text),
                sentence is not asked,
                set(words.terms(text)) - words.EVERYDAY_TERMS,
            )
        return self._statements[it]


def _keeps_to_the_subject(new: Statement, old: Statement) -> bool:
    """Tells `Rent went up to 990` from `Paid the rent on the 3rd`, after `The monthly rent is 950`."""
    # Where there is no number or day to differ in, a new name is the value, and no subject.
    is_counted = all(it.values.numbers or it.values.times for it in (new, old))
    names = set() if is_counted else set(map(words.term, new.values.names)) - old.terms
    for clause in _CLAUSE_END.split(new.text):
        is_shared = [term in old.terms for term in cues.subject(clause) if term not in names]
        if is_shared and sum(is_shared) >= ON_SUBJECT * len(is_shared):
            return True
        # What has changed is mostly named first. One word alone may be a synonym.
        if is_shared and cues.tells_change(clause) and (is_shared[0] or len(is_shared) == 1):
            return True
    return False
