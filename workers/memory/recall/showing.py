"""Words an answer. The hits of one session are told together and in order, as one piece of work."""

from collections.abc import Iterator

from msgspec.structs import replace

from boxmaker.bxcore.protocol.hits import heading, remarks
from boxmaker.bxcore.protocol.messages import CLASS_RANK, Hit
from boxmaker.workers.memory.recall import excerpts
from boxmaker.workers.memory.recall.candidates import Pool
from boxmaker.workers.memory.recall.interface import Found
from boxmaker.workers.memory.recall.passages import PAGE, PASSAGE, Page, Sides
from boxmaker.workers.memory.recall.work import Piece, Step
from boxmaker.workers.memory.rules.quoting import quoted

ANSWER_BUDGET = 11_000  # characters of stored text in one answer
UNASKED_NOTES, UNASKED_WORK = 1_500, 900  # nobody asked for these, and they can come with every prompt
LEAST_WIDTH = 80
MOST_FILES = 3


def answer(pieces: list[Piece], pool: Pool, left_out: int, is_complete: bool) -> Found:
    query, hits, lines = pool.query, {}, []
    for number, (piece, width) in enumerate(zip(pieces, _widths(pieces, pool), strict=True), 1):
        told = _told(piece.steps, pool, width)
        best = next(iter(piece.hits.values()))
        class_ = max((step.document.class_ for step in piece.steps), key=CLASS_RANK.__getitem__)
        for place, hit in piece.hits.items():
            own = told[hit.record].whole if len(hit.text) > PASSAGE else hit.text
            text = (
                "\n".join(sides.whole for sides in told.values()) if query.automatic and hit is best else own
            )
            hits[place] = replace(hit, text=text, class_=class_ if hit is best else hit.class_)
        session = (best.ref or "").rpartition("#")[0] if query.automatic and not best.id else best.session
        lines.append(heading(number, replace(best, class_=class_, session=session), query.own_projects))
        for step in piece.steps:
            lines += _lines(step, told[step.document.record], best)
        if any(_is_cut(step, told[step.document.record]) for step in piece.steps):
            lines.append(f"(`read` {best.ref} has more)")
    ranked = [hits[place] for place in sorted(hits)]
    return Found(ranked, "\n".join([*lines, *remarks(ranked, is_complete, left_out)]), is_complete)


def _widths(pieces: list[Piece], pool: Pool) -> list[int]:
    """Gives each piece its room, and the better ones more."""
    lengths = [sum(len(step.sides.asked) + len(step.sides.reply) for step in piece.steps) for piece in pieces]
    claims = [1 / (2 + place) for place in range(len(pieces))]
    if pool.query.automatic:
        has_notes = any(piece.steps[0].document.kind == "noted" for piece in pieces)
        return _shares(lengths, claims, UNASKED_NOTES if has_notes else UNASKED_WORK)
    if pool.query.session is None:  # the owner skims a list
        return [PASSAGE * len(piece.steps) for piece in pieces]
    return _shares(lengths, claims, ANSWER_BUDGET - LEAST_WIDTH * len(pieces))


def _shares(lengths: list[int], claims: list[float], room: int) -> list[int]:
    """Shares out the room by the claims. What a short text does not need goes to the longer ones."""
    widths, claimed = [0] * len(lengths), sum(claims)
    for place in sorted(range(len(lengths)), key=lambda place: lengths[place] / claims[place]):
        widths[place] = max(LEAST_WIDTH, round(room * claims[place] / claimed))
        room, claimed = room - min(widths[place], lengths[place]), claimed - claims[place]
    return widths


def _told(steps: list[Step], pool: Pool, width: int) -> dict[int, Sides]:
    """Shortens each step, by its number. How the work ended gets most room."""
    last = next((step for step in reversed(steps) if step.sides.reply), None)
    claims = [claim for step in steps for claim in (1, 2 if step is last else 1.5)]
    widths, told = iter(_shares([len(side) for step in steps for side in step.sides[:2]], claims, width)), {}
    for step in steps:
        (asked, reply, changed), page = step.sides, step.page or Page("", "")
        asked = asked if len(asked) <= PAGE else page.asked or asked[:PAGE]
        reply = reply if len(reply) <= 2 * PAGE else f"{page.reply}\n\n{reply[-PAGE:].partition('. ')[2]}"
        favours_matches = bool(step.page) and not pool.query.automatic
        files = sorted(changed.removeprefix("changed: ").split(", "), key=pool.scanner.match, reverse=True)
        told[step.document.record] = Sides(
            excerpts.of_prompt(asked, pool.scanner, next(widths), favours_matches),
            excerpts.of_reply(reply, pool.scanner, next(widths), favours_matches),
            "changed: " + ", ".join(files[:MOST_FILES]) if changed and step.page else "",
        )
    return told


def _lines(step: Step, told: Sides, best: Hit) -> Iterator[str]:
    """Quotes a step under lines that say who spoke. Stored text cannot pose as those."""
    turn = step.document
    if turn.kind == "turn" and told.asked:
        when = "" if turn.record == best.record else f", in turn {turn.record}"
        yield ("The owner" if turn.owner_spoke else "Prompt") + when + " (superseded)" * turn.outdated + ":"
    yield from quoted(told.asked)
    if told.reply or told.changed:
        yield from ("Reply:", *quoted(Sides("", *told[1:]).whole))


def _is_cut(step: Step, told: Sides) -> bool:
    return told.asked != step.document.text or bool(step.sides.reply and told.reply != step.document.reply)
