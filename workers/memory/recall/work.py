"""Finds the turns that belong with a hit, so that a proposal comes with its answer. Pure."""

from collections.abc import Iterator
from typing import NamedTuple

from boxmaker.bxcore.protocol.messages import Hit
from boxmaker.workers.memory.recall import cues
from boxmaker.workers.memory.recall.candidates import Pool
from boxmaker.workers.memory.recall.interface import Document, Ref
from boxmaker.workers.memory.recall.passages import Page, Sides
from boxmaker.workers.memory.recall.question import subject_terms

AHEAD = 40  # turns after a hit, among which an amendment is looked for
AMENDMENTS, UNASKED_AMENDMENTS = 5, 2  # that are shown of one hit
SHORT_ANSWER = 200  # characters
SHARED = 0.3  # of the query that a later prompt must hold, or of its own subject that the hit must


class Step(NamedTuple):
    """This is what is shown of one note or turn."""

    document: Document
    sides: Sides
    untrusted: bool
    hit: Hit | None = None
    page: Page | None = None  # where it matched


def pieces(hits: list[Step], near: dict[Ref, list[Document]], pool: Pool) -> list[list[Step]]:
    """Gathers the hits of each session, with what belongs to them of the texts `near` each."""
    groups: dict[object, dict[Ref, Step]] = {}
    for hit in hits:
        text = hit.document
        steps = groups.setdefault(text.ref if text.kind == "noted" else (text.session, hit.untrusted), {})
        steps[text.ref] = hit
        for step in _around(hit, near.get(text.ref, []), pool):
            steps.setdefault(step.document.ref, step)
    return [list(steps.values()) for steps in groups.values()]


def _around(hit: Step, near: list[Document], pool: Pool) -> Iterator[Step]:
    """Picks what a hit answered, the answer to it, its amendments, and its session's hand-over."""
    asked, later = hit.sides.asked[: cues.OPENING], []
    for text in near:
        # A trusted hit brings no untrusted text along, which would make its reader untrusted.
        shown = pool.reading(text, is_guarded=not hit.untrusted)
        if not shown or (text.outdated and pool.query.automatic):
            continue
        if text.kind == "noted" or (text.record < hit.document.record and _is_an_answer(asked)):
            yield Step(text, *shown)
        elif text.record > hit.document.record:
            later.append(Step(text, *shown))
    amendments = list(_amendments(hit, later, pool))
    # No wording is a sure sign of an answer, so the next prompt comes unless it leaves finished work behind.
    if later and (later[0] in amendments or not (hit.sides.changed and cues.moves_on(later[0].sides.asked))):
        yield later[0]
    # Where there is no room for all, the corrections count most, and of those the last.
    amendments.sort(key=lambda step: (cues.corrects(step.sides.asked), step.document.record), reverse=True)
    yield from amendments[: UNASKED_AMENDMENTS if pool.query.automatic else AMENDMENTS]


def _amendments(hit: Step, later: list[Step], pool: Pool) -> Iterator[Step]:
    """Follows the exchange for as long as it goes on, and then finds the corrections that come back to it."""
    last, matter = hit, subject_terms(f"{hit.sides.asked[: cues.OPENING]} {hit.sides.reply[-cues.OPENING :]}")
    for step in later:
        prompt = step.sides.asked[: cues.OPENING]
        follows, corrects = step.document.record == last.document.record + 1, cues.corrects(prompt)
        was_open = last.sides.reply.rstrip().endswith("?") or (step.sides.changed and not last.sides.changed)
        belongs = follows and (corrects or was_open or cues.agrees(prompt))
        if not belongs and (corrects or (follows and not cues.moves_on(prompt))):
            held = pool.scanner.side(prompt).held & pool.subject
            belongs = pool.worth[held] > SHARED * pool.worth[pool.subject]
        if not belongs and corrects and (own := subject_terms(prompt)):
            belongs = len(own & matter) > SHARED * len(own)
        if belongs:
            yield (last := step)


def _is_an_answer(prompt: str) -> bool:
    """Tells whether a prompt makes no sense without the reply before it."""
    is_reaction = cues.agrees(prompt) or cues.corrects(prompt)
    return len(prompt) < SHORT_ANSWER and (is_reaction or not subject_terms(prompt))
