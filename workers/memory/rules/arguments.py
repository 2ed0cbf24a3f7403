"""Checks the texts in the `memory` tool's arguments, and gives the form in which they are kept. Pure."""

from collections.abc import Sequence

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import messages
from boxmaker.bxcore.protocol.messages import LONGEST_TEXT, Args, Consolidate, Step
from boxmaker.bxcore.text import comparable, unify_line_ends
from boxmaker.workers.memory import sanitizer

LONGEST_WRITE = 10 * LONGEST_TEXT  # so that checking one write cannot hold up the others for long


class Refused(Failure):
    def __init__(self, rule: str, sentence: str) -> None:
        super().__init__(Code.REFUSED, sentence)
        self.rule = rule


def gist(args: Args) -> list[object]:
    """Gives a form that is equal for two writes that differ only in spacing or Unicode form."""
    kinds = [type(args), getattr(args, "file", None), *map(type, messages.steps_of(args))]
    return [*kinds, *map(comparable, (*messages.olds_of(args), *messages.texts_of(args)))]


def trimmed(text: str) -> str:
    """Returns a text as a file would give it back."""
    text = unify_line_ends(text).strip()
    while text.startswith("\ufeff"):
        text = text[1:].lstrip()
    return text


def check(sent: Sequence[str], named: Sequence[str] = ()) -> None:
    """Raise unless every text may be stored: the table's first row, and what comes before it."""
    kept = [trimmed(text) for text in sent]
    if not all(old.strip() for old in named):
        raise Failure(Code.BAD_REQUEST, "bad request: `old` is empty")
    if not all(kept):
        raise Failure(Code.BAD_REQUEST, "bad request: `text` is empty")
    if (longest := max(map(len, kept), default=0)) > LONGEST_TEXT:
        raise Failure(
            Code.TOO_LARGE, f"a text may have {LONGEST_TEXT} characters, and this one has {longest}"
        )
    if sum(map(len, (*sent, *named))) > LONGEST_WRITE:
        raise Failure(Code.TOO_LARGE, f"the texts of one write may have {LONGEST_WRITE} characters in all")
    for as_sent, as_kept in zip(sent, kept, strict=True):
        if refusal := sanitizer.refuse(as_sent) or (as_kept != as_sent and sanitizer.refuse(as_kept)):
            raise Refused(refusal.rule, refusal.sentence)


def storable(args: Args) -> Args:
    """Returns `args` as they may wait for review: trimmed, and with no secret in an `old`."""
    if isinstance(args, Consolidate):
        return replace(args, entries=[replace(step, **_storable_fields(step)) for step in args.entries])
    return replace(args, **_storable_fields(args))


def _storable_fields(action: Args | Step) -> dict[str, str]:
    names = [name for name in ("old", "text") if hasattr(action, name)]
    return {name: sanitizer.mask(trimmed(getattr(action, name))) for name in names}
