"""Words an answer. The hits of one session are told together and in order, as one piece of work."""

import re
import textwrap
from collections.abc import Iterator

from msgspec.structs import replace

from boxmaker.bxcore.protocol.hits import heading
from boxmaker.bxcore.protocol.messages import CLASS_RANK
from boxmaker.workers.memory.recall.candidates import Pool
from boxmaker.workers.memory.recall.passages import PAGE, PASSAGE, Page, Sides
from boxmaker.workers.memory.recall.work import Step
from boxmaker.workers.memory.rules import excerpts
from boxmaker.workers.memory.rules.quoting import quoted

# In characters of stored text.
ANSWER_BUDGET = 11_000
UNASKED_NOTES, UNASKED_WORK = 1_500, 900  # nobody asked for these, and they can come with every prompt
LONGEST_UNASKED = 1_800
LEAST_WIDTH, TRIFLE = 80, 10
LONGEST_SENTENCE, LONGEST_ANSWER = 450, 250  # such a one is given whole even where there is less room
SCRAP = 40  # such a sentence needs the next
MOST_MATCHES, MOST_FILES = 4, 3

# Narration, and a report that all went well.
_SAYS_NOTHING = re.compile(
    r"(?i)(?:all done|done|fixed|good|you(?:['’]re| were) (?:\w+ )?right[\w ]{0,15})\.$"
    r"|(?:all|both|every\w*|build|tests|lint|typecheck)\b.{0,60}(?:pass|clean|implemented|complete).{0,30}$"
    r"|(?:(?:good|great)\W+(?:now )?I (?:have|can see)|I now (?:have|see)|now (?:run|verify|check|I))\b"
)


def answer(pieces: list[list[Step]], pool: Pool) -> list[str]:
    """Words each piece. Whole sentences may take more than their share, and then the last pieces get none."""
    told: list[str] = []
    for piece, width in zip(pieces, _widths(pieces, pool), strict=True):
        if pool.query.automatic and sum(map(len, told)) > LONGEST_UNASKED:
            break
        told.append("\n".join(_lines(len(told) + 1, piece, pool, width)))
    return told


def _lines(number: int, piece: list[Step], pool: Pool, width: int) -> Iterator[str]:
    """Tells a piece, and gives its hits their text. Its first step is its best hit."""
    query, best = pool.query, next(step.hit for step in piece if step.hit)
    steps = sorted(piece, key=lambda step: step.document.record)
    told = list(zip(steps, _shortened(steps, pool, width), strict=True))
    for step, sides in told:
        if step.hit and len(step.hit.text) > PASSAGE:
            step.hit.text = sides.whole
    if query.automatic:
        best.text = "\n".join(sides.whole for _, sides in told)
    best.class_ = max((step.document.class_ for step in steps), key=CLASS_RANK.__getitem__)
    session = (best.ref or "").rpartition("#")[0] if query.automatic and not best.id else best.session
    yield heading(number, replace(best, session=session), query.projects)
    for step, sides in told:
        yield from _introduction(step, best.record)
        yield from quoted(sides.asked) if sides.asked else ()
        if reply := Sides("", sides.reply, sides.changed).whole:
            yield from ("Reply:", *quoted(reply))
    if any(step.sides.length - sides.length > TRIFLE for step, sides in told):
        yield f"(`read` {best.ref} has more)"


def _introduction(step: Step, best: int) -> Iterator[str]:
    """Says who spoke, in a line that quoted text cannot pose as."""
    text = step.document
    if text.kind == "turn" and text.text:
        when = "" if text.record == best else f", in turn {text.record}"
        yield ("The owner" if text.owner_spoke else "Prompt") + when + " (superseded)" * text.outdated + ":"
    elif text.kind == "noted" and not step.hit:
        yield "How the session ended, as a model summed it up:"


def _widths(pieces: list[list[Step]], pool: Pool) -> list[int]:
    """Gives each piece its room, and the better ones more."""
    lengths = [sum(step.sides.length for step in piece) for piece in pieces]
    claims = [1 / (2 + place) for place in range(len(pieces))]
    if pool.query.automatic:
        has_notes = any(piece[0].document.kind == "noted" for piece in pieces)
        return _shares(lengths, claims, UNASKED_NOTES if has_notes else UNASKED_WORK)
    if pool.query.session is None:  # the owner skims a list
        return [PASSAGE * len(piece) for piece in pieces]
    return _shares(lengths, claims, ANSWER_BUDGET - LEAST_WIDTH * len(pieces))


def _shares(lengths: list[int], claims: list[float], room: int) -> list[int]:
    """Shares out the room by the claims. What a short text does not need goes to the longer ones."""
    widths, claimed = [0] * len(lengths), sum(claims)
    for place in sorted(range(len(lengths)), key=lambda place: lengths[place] / claims[place]):
        widths[place] = max(LEAST_WIDTH, round(room * claims[place] / claimed))
        room, claimed = room - min(widths[place], lengths[place]), claimed - claims[place]
    return widths


def _shortened(steps: list[Step], pool: Pool, width: int) -> Iterator[Sides]:
    """Shortens each step to its share of the width. A prompt gets less room than a reply."""
    lengths = [len(side) for step in steps for side in step.sides[:2]]
    widths = iter(_shares(lengths, [1, 1.3] * len(steps), width))
    for step in steps:
        (asked, reply, changed), asked_width, reply_width = step.sides, next(widths), next(widths)
        searched = step.page if step.page and not pool.query.automatic else Page("", "")
        is_hand_over = step.document.kind == "noted" and not step.hit
        if len(asked) > max(asked_width, LONGEST_ANSWER) and not is_hand_over:
            matched = step.page.asked if step.page and pool.seeks_a_fact else ""
            asked = _excerpt(_request(matched or asked[:PAGE]), searched.asked, pool, asked_width)
        if len(reply) > reply_width or pool.query.automatic:
            said = [sentence for sentence in excerpts.concluding(reply) if not _SAYS_NOTHING.match(sentence)]
            reply = _excerpt(said, searched.reply, pool, reply_width)
        yield Sides(asked, reply, _best_files(changed, pool) if changed and step.hit else "")


def _best_files(changed: str, pool: Pool) -> str:
    files = sorted(changed.removeprefix("changed: ").split(", "), key=pool.scanner.match, reverse=True)
    return "changed: " + ", ".join(files[:MOST_FILES])


def _request(prompt: str) -> list[str]:
    """Lists the sentences of a prompt. A document, such as a plan, goes by its title."""
    sentences = excerpts.sentences_of(prompt) or excerpts.split(prompt)
    if "\n# " not in prompt:
        return sentences
    return [f"{excerpts.title(prompt, LONGEST_SENTENCE)}.", *(said for said in sentences if said[-1] != ":")]


def _excerpt(sentences: list[str], searched: str, pool: Pool, width: int) -> str:
    """Fills the width with whole sentences: those that match, the first ones, and a closing question."""
    match = pool.scanner.match
    if match(searched) > match(" ".join(sentences)):
        sentences = excerpts.split(searched)  # only its code or its narration shows why it is a hit
    # What is too long for a sentence, such as a line of a log, is cut between its words.
    parts: list[str] = []
    for sentence in dict.fromkeys(sentences):
        parts += textwrap.wrap(sentence, width) if len(sentence) > LONGEST_SENTENCE else [sentence]
    if not parts:
        return ""
    closing = [len(parts) - 1] * parts[-1].endswith("?")
    favoured = [0, *closing]
    worth = {at: match(part) for at, part in enumerate(parts)} if searched or pool.seeks_a_fact else {}
    if best := sorted(filter(worth.get, worth), key=worth.__getitem__, reverse=True)[:MOST_MATCHES]:
        favoured = [best[0], *favoured, min(best[0] + 1, len(parts) - 1), *best[1:]]
    lead = parts[favoured[0] : favoured[0] + (2 if len(parts[favoured[0]]) < SCRAP else 1)]
    return excerpts.fitted(parts, favoured, max(width, len(" … ".join(lead))))
