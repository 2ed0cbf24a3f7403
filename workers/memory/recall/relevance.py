"""Decides which candidates are hits. Context and dates only reorder them, since a false hit has a cost."""

import math
from collections.abc import Callable

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall.candidates import SMALLEST_SAMPLE, Candidate, Pool, idf
from boxmaker.workers.memory.recall.features import timeliness
from boxmaker.workers.memory.recall.passages import PASSAGE
from boxmaker.workers.memory.recall.question import subject_terms
from boxmaker.workers.memory.recall.scanning import Worth

# For a hit that shares no telling word, in standard deviations of the similarity of unrelated texts.
CHANCE_IN_ONE, CHANCE_PER_DOUBLING = 3.0, 0.11  # of the number of passages
SURPRISE_BESIDE_A_HIT = 1.5
EVERYDAY_SURPRISE = 2.0  # if it shares everyday words, and they are half of the query

# For a note, a remark or a standing instruction to be given unasked.
# Evidence is counted in words, where one that only this text holds is worth 1.
STRONG_SHARE = 0.6  # of a short prompt's words
LEAST_EVIDENCE = 0.3
ENOUGH_EVIDENCE, MORE_PER_WORD, MOST_EVIDENCE = 1.2, 0.07, 3.0  # a longer prompt matches more by chance
INSTRUCTION_SHARE = 0.4  # of that is enough for a standing instruction
MORE_PER_DOUBLING, MOST_SHARE = 0.18, 0.7  # of a text beyond half a passage; and the share that always does
STRONG_SURPRISE = 0.7  # standard deviations beyond chance

LONGEST_REMARK = 300  # characters, with its reply
LONGEST_ECHO = 150  # characters of a reply that says nothing
_NO_ANSWER = words.EVERYDAY_TERMS.union(words.terms("check checking noted sorry idea moment understood"))


def related(pool: Pool) -> set[Candidate]:
    """Keeps what shares a telling word or is near beyond chance, and in its session what is fairly near."""
    question, chance = pool.question, _chance(pool)
    has_topic = any(word.role in ("everyday", "telling") for word in question.words)
    wanted = [word for word in question.words if word.role not in ("asking", "implied") or not has_topic]
    telling = pool.bits_of([word for word in wanted if word.role == "telling"] or wanted)
    everyday = pool.bits_of(wanted)

    def stands_alone(text: Candidate) -> bool:
        if text.held & telling or (has_topic and text.surprise > chance):
            return True
        if text.held & pool.near and not (text.untrusted and pool.query.session):  # a guess must taint nobody
            return True
        is_half = 2 * (text.held & everyday).bit_count() >= len(wanted) > 0
        return is_half and (not text.closeness or text.surprise > EVERYDAY_SURPRISE)

    hits = set(filter(stands_alone, pool.candidates))
    sessions = {text.document.session for text in hits if text.document.kind == "turn"}
    near = (text for text in pool.candidates if text.surprise > SURPRISE_BESIDE_A_HIT)
    hits.update(text for text in near if text.document.kind == "turn" and text.document.session in sessions)
    return hits.union(text for text in pool.candidates if is_listed(text, pool))


def strong(pool: Pool) -> Callable[[Candidate], bool]:
    """Keeps a note or a remark with most of a short prompt's topic, or several rare words of a long one's."""
    size = max(pool.size, SMALLEST_SAMPLE)
    topic = [word for word in pool.question.words if word.role in ("everyday", "telling")]
    rarity = {word: idf(pool.frequencies[word] or 1, size) / idf(1, size) for word in topic}
    evidence, whole = Worth(rarity.get(word, 0) for word in pool.words), sum(rarity.values())
    enough = min(STRONG_SHARE * whole, ENOUGH_EVIDENCE + MORE_PER_WORD * whole, MOST_EVIDENCE)
    needed = max(LEAST_EVIDENCE, enough)
    telling = pool.bits_of([word for word in topic if word.role == "telling"])
    chance = _chance(pool) + STRONG_SURPRISE

    def is_hit(text: Candidate) -> bool:
        if text.document.outdated:
            return False
        if text.is_instruction and evidence[text.asked.held & telling] >= INSTRUCTION_SHARE * needed:
            return True
        if pool.question.wants_period and not text.held & telling:
            return is_listed(text, pool)
        if text.document.kind == "noted":
            # A long text holds more of any prompt by chance.
            raised = needed + MORE_PER_DOUBLING * math.log2(max(2 * text.length / PASSAGE, 1))
            bar = max(needed, min(raised, MOST_SHARE * whole))
            return bool(topic) and (evidence[text.held] >= bar or text.surprise > chance)
        # A remark only states something, as a note would. Meaning is no sign here: every `commit` is alike.
        said = text.document
        is_remark = said.length < LONGEST_REMARK and not (said.files or "?" in said.text)
        is_matched = is_remark and evidence[text.asked.held] >= needed and shares_subject(text, pool)
        return is_listed(text, pool) or is_matched

    return is_hit


def is_echo(text: Candidate, pool: Pool) -> bool:
    """Tells whether a turn only put the same question, and got no answer to speak of."""
    asked, reply = text.page
    is_question = asked.rstrip().endswith(("?", "？")) or asked.lower() == pool.query.text.lower()
    if not is_question or text.document.kind != "turn" or len(reply) > LONGEST_ECHO:
        return False
    news = set(words.terms(reply)).difference(_NO_ANSWER, pool.bits)
    answers = news or reply.lower().startswith(("yes", "no,", "no."))
    return not answers and 2 * text.asked.held.bit_count() >= len({*words.terms(asked)} - words.FILLER_TERMS)


def shares_subject(turn: Candidate, pool: Pool) -> bool:
    """Takes one shared word for a coincidence, unless it is all the subject and the turn says more of it."""
    shared, asked = (turn.held & pool.subject).bit_count(), turn.page.asked[:PASSAGE]
    is_whole = shared == len(pool.question.subject) == 1
    is_enough = shared > 1 or (is_whole and "?" not in asked and len(subject_terms(asked)) > 1)
    return is_enough and not is_echo(turn, pool)


def is_listed(text: Candidate, pool: Pool) -> bool:
    return pool.question.wants_period and timeliness(text.time, pool.question.periods) == 1


def _chance(pool: Pool) -> float:
    """Returns the surprise that the nearest of so many unrelated passages can reach."""
    return CHANCE_IN_ONE + CHANCE_PER_DOUBLING * math.log2(max(pool.meaning.size if pool.meaning else 0, 1))
