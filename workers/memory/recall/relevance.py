"""Decides which candidates are hits. Context and dates only reorder them, since a false hit has a cost."""

import math
from collections.abc import Callable

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall.candidates import Candidate, Pool, Worth, idf
from boxmaker.workers.memory.recall.features import timeliness
from boxmaker.workers.memory.recall.passages import PASSAGE

# For a hit that shares no telling word, in standard deviations of the similarity of unrelated texts.
CHANCE_IN_ONE, CHANCE_PER_DOUBLING = 3.0, 0.11  # of the number of passages
SURPRISE_BESIDE_A_HIT = 1.5
EVERYDAY_SURPRISE = 2.0  # if it shares everyday words, and they are half of the query

# For an automatic hit. Evidence is counted in words, where one that only this text holds is worth 1.
STRONG_SHARE = 0.6  # of a short prompt's words
LEAST_EVIDENCE = 0.3
ENOUGH_EVIDENCE, MORE_PER_WORD, MOST_EVIDENCE = 1.2, 0.07, 3.0  # a longer prompt matches more by chance
INSTRUCTION_SHARE = 0.4  # of that is enough for a standing instruction
MORE_PER_DOUBLING, MOST_SHARE = 0.18, 0.7  # of a text beyond half a passage; and the share that always does
STRONG_SURPRISE = 0.7  # standard deviations beyond chance
SMALLEST_SAMPLE = 200  # pages; a smaller store says little of how rare a word is

LONGEST_ECHO = 150  # characters beyond the length of the query
_NO_ANSWER = words.EVERYDAY_TERMS.union(words.terms("check checking noted sorry idea moment understood"))


def related(pool: Pool) -> Callable[[Candidate], bool]:
    """Keeps what shares a telling word or is near beyond chance, and in its session what is fairly near."""
    question, chance = pool.question, _chance(pool)
    has_topic = question.has_topic
    wanted = [word for word in question.words if word.role not in ("asking", "implied") or not has_topic]
    telling = pool.bits_of([word for word in wanted if word.role == "telling"] or wanted)
    everyday = pool.bits_of(wanted)

    def stands_alone(it: Candidate) -> bool:
        if it.held & telling or (has_topic and _surprise(it) > chance):
            return True
        is_half = 2 * (it.held & everyday).bit_count() >= len(wanted) > 0
        return is_half and (not it.closeness or _surprise(it) > EVERYDAY_SURPRISE)

    turns = (candidate for candidate in pool.candidates if candidate.document.kind == "turn")
    sessions = {turn.document.session for turn in turns if stands_alone(turn)} if pool.meaning else set()

    def is_hit(it: Candidate) -> bool:
        is_beside = it.document.kind == "turn" and it.document.session in sessions
        return (
            stands_alone(it) or _is_listed(it, pool) or (is_beside and _surprise(it) > SURPRISE_BESIDE_A_HIT)
        )

    return is_hit


def strong(pool: Pool) -> Callable[[Candidate], bool]:
    """Keeps what holds most of a short prompt's topic, or several rare words of a long one's."""
    size = max(pool.size, SMALLEST_SAMPLE)
    topic = [word for word in pool.question.words if word.role in ("everyday", "telling")]
    rarity = {word: idf(pool.frequencies[word] or 1, size) / idf(1, size) for word in topic}
    evidence, whole = Worth(rarity.get(word, 0) for word in pool.words), sum(rarity.values())
    needed = max(
        LEAST_EVIDENCE, min(STRONG_SHARE * whole, ENOUGH_EVIDENCE + MORE_PER_WORD * whole, MOST_EVIDENCE)
    )
    telling = pool.bits_of([word for word in topic if word.role == "telling"])
    chance = _chance(pool) + STRONG_SURPRISE

    def bar(length: int) -> float:
        """Sets how much a text must hold. A long one holds more of any prompt by chance."""
        raised = needed + MORE_PER_DOUBLING * math.log2(max(2 * length / PASSAGE, 1))
        return max(needed, min(raised, MOST_EVIDENCE, MOST_SHARE * whole))

    def is_hit(it: Candidate) -> bool:
        if it.document.outdated or is_echo(it, pool):
            return False
        if it.is_instruction and evidence[it.asked.held & telling] >= INSTRUCTION_SHARE * needed:
            return True
        is_enough = evidence[it.held] >= bar(it.length) or evidence[it.asked.held] >= bar(len(it.page.asked))
        return _is_listed(it, pool) or (bool(topic) and (is_enough or _surprise(it) > chance))

    return is_hit


def is_echo(it: Candidate, pool: Pool) -> bool:
    """Tells whether a turn only put the same question, and got no answer to speak of."""
    asked, reply = it.page
    if it.length > len(pool.query.text) + LONGEST_ECHO or not it.asked.held or it.document.kind != "turn":
        return False
    is_question = asked.rstrip().endswith(("?", "？")) or asked.lower() == pool.query.text.lower()
    if not is_question or reply.lower().startswith(("yes", "no,", "no.")):
        return False
    if any(term not in pool.bits and term not in _NO_ANSWER for term in words.terms(reply)):
        return False
    return 2 * it.asked.held.bit_count() >= len(set(words.terms(asked)) - words.FILLER_TERMS)


def _is_listed(it: Candidate, pool: Pool) -> bool:
    return pool.question.wants_period and timeliness(it.time, pool.question.periods) == 1


def _chance(pool: Pool) -> float:
    """Returns the surprise that the nearest of so many unrelated passages can reach."""
    return CHANCE_IN_ONE + CHANCE_PER_DOUBLING * math.log2(max(pool.meaning.size if pool.meaning else 0, 1))


def _surprise(it: Candidate) -> float:
    return it.closeness.surprise if it.closeness else 0
