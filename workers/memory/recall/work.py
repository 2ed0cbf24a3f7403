"""Finds the turns that belong with a hit, so that a proposal comes with its answer. Pure."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from boxmaker.bxcore.protocol.messages import Hit
from boxmaker.workers.memory.recall import cues
from boxmaker.workers.memory.recall.candidates import Pool
from boxmaker.workers.memory.recall.interface import Document, Ref
from boxmaker.workers.memory.recall.passages import Page, Sides
from boxmaker.workers.memory.recall.question import subject_terms

AHEAD = 40  # turns after a hit, among which an amendment is looked for
AMENDMENTS, UNASKED_AMENDMENTS = 5, 1  # that are shown of one hit
SHORT_ANSWER = 200  # characters
SHARED = 0.3  # of the query that a later prompt must hold, or of its own subject that the hit must


class Step(NamedTuple):
    """This is what is shown of one note or turn."""

    document: Document
    sides: Sides
    untrusted: bool
    page: Page | None = None  # where it matched, if it is a hit


class Piece(NamedTuple):
    """This is a note, or the turns of one session that are shown."""

    hits: dict[int, Hit]  # by their place in the ranking, each with all of its text
    steps: list[Step]  # in order of time


def pieces(shown: list[tuple[Hit, Step]], near: dict[Ref, list[Document]], pool: Pool) -> list[Piece]:
    """Gathers the hits of each session, with what belongs to them of the turns `near` each."""
    groups: dict[object, dict[int, tuple[Hit, Step]]] = {}
    for place, (hit, step) in enumerate(shown):
        groups.setdefault(hit.id or (hit.session, hit.untrusted), {})[place] = hit, step
    found = []
    for group in groups.values():
        own = [step for _, step in group.values()]
        others = [other for step in own for other in _around(step, near.get(step.document.ref, []), pool)]
        steps = {step.document.record: step for step in (*sorted(others, key=lambda s: s.sides), *own)}
        found.append(
            Piece({place: hit for place, (hit, _) in group.items()}, [steps[n] for n in sorted(steps)])
        )
    return found


def _around(hit: Step, turns: list[Document], pool: Pool) -> list[Step]:
    """Picks from the turns near a hit what it answered, the answer to it, and its amendments."""
    number, asked = hit.document.record, hit.sides.asked[: cues.OPENING]
    steps = [
        Step(turn, *shown)
        for turn in turns
        # A trusted hit brings no untrusted text along, which would make its reader untrusted.
        if (shown := pool.reading(turn, is_guarded=not hit.untrusted))
        and not (turn.outdated and pool.query.automatic)
    ]
    before = [step for step in steps if step.document.record < number and _is_an_answer(asked)]
    later = [step for step in steps if step.document.record > number]
    if not later:
        return before
    amendments = list(_belonging(hit, later, pool))
    answer = later[:1]  # no wording is a sure sign of an answer, so the next prompt comes in any case
    if later[0] in amendments:
        amendments.remove(later[0])
    elif hit.sides.changed and not subject_terms(later[0].sides.asked[:SHORT_ANSWER]):
        answer = []  # but `commit` adds nothing to work that is done
    elif pool.query.automatic and len(later[0].sides.reply) > SHORT_ANSWER:
        answer = [later[0]._replace(sides=Sides(later[0].sides.asked))]
    # Where there is no room for all, the corrections count most, and of those the last.
    amendments.sort(key=lambda step: (cues.corrects(step.sides.asked), step.document.record), reverse=True)
    return [*before, *answer, *amendments[: UNASKED_AMENDMENTS if pool.query.automatic else AMENDMENTS]]


def _belonging(hit: Step, later: list[Step], pool: Pool) -> Iterator[Step]:
    """Follows the exchange for as long as it goes on, and then finds the corrections that come back to it."""
    last = hit
    matter = cache(
        lambda: subject_terms(f"{hit.sides.asked[: cues.OPENING]} {hit.sides.reply[-cues.OPENING :]}")
    )
    for step in later:
        prompt = step.sides.asked[: cues.OPENING]
        follows, corrects = step.document.record == last.document.record + 1, cues.corrects(prompt)
        was_open = last.sides.reply.rstrip().endswith("?") or (step.sides.changed and not last.sides.changed)
        if follows and (corrects or was_open or cues.agrees(prompt)):
            yield (last := step)
        elif follows or corrects:
            held = pool.scanner.side(prompt).held & pool.subject
            own = subject_terms(prompt) if corrects else set()
            if pool.worth[held] > SHARED * pool.worth[pool.subject] or len(own & matter()) > SHARED * len(
                own
            ):
                yield (last := step)


def _is_an_answer(prompt: str) -> bool:
    """Tells whether a prompt makes no sense without the reply before it."""
    return len(prompt) < SHORT_ANSWER and (
        cues.agrees(prompt) or cues.corrects(prompt) or not subject_terms(prompt)
    )
