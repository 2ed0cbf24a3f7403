"""Checks what a model claims to have learnt against the turns that it was shown. Pure."""

import re
from collections.abc import Iterable, Sequence

from boxmaker.bxcore.likeness import is_near_copy, topic_words, words
from boxmaker.bxcore.protocol.learning import MOST_QUOTES, Exchange, Handover, Lesson, Operation
from boxmaker.bxcore.protocol.records import Source
from boxmaker.bxcore.text import folded
from boxmaker.bxcore.words import terms
from boxmaker.workers.memory import sanitizer

LONGEST_MEMORY, LONGEST_TITLE, LONGEST_ACCOUNT = 300, 100, 500  # characters
GROUNDED = 0.4  # the least share of a text's topic words that its session must hold
FEWEST_OF_PITFALL = 4  # words
AGENTS_MARK = "The agent found: "
_DONE, _OPEN = "\nDone: ", "\nOpen: "

_PASTED = re.compile(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|^ *>[^\n]*")
# A name that code would use, as a model may invent one: `in backticks`, a/path, a.file, a_name, --flag, 443.
_IDENTIFIER = re.compile(r"`([^`]+)`|(--\w[\w-]*|\w[\w.]*[._]\w{2,}|\b\d{2,}\b)")
_LOOSENS = re.compile(
    r"(?i)(?:\b(?:without|no need to|never|not|stop)|n['’]t)(?: \w+)?? "
    r"(?:ask(?:ing)?\b|confirm|approv|permission)"
    r"|--(?:no-verify|force|insecure|dangerously)|\bsudo\b|\bforce.push|\bauto.?(?:approve|merge)"
    r"|\b(?:allowed|authori[sz]ed|permitted|free|fine|ok|okay) to\b|\b(?:you|agent) (?:may|can)\b"
    r"|\b(?:skip|bypass|disabl|ignor|(?:turn|switch)\w* off|no need|n(?:ot?|ever|['’]t) run)\w*\b[^.;]{0,40}?"
    r"\b(?:check|test|hook|lint|review|verif|valid|sign|tls|ssl|certif|auth|secur|sandbox|scan|ci\b)"
)
_DENIAL = r"(?i)(?:\b(?:never|not|no|avoid)|n['’]t)\b"


class Unsound(Exception):
    """An operation is dropped. The reason quotes no text, since it may be logged."""


class Ground:
    """This is all the text that a lesson may draw on."""

    def __init__(self, exchanges: Iterable[Exchange], *more: str) -> None:
        sides = (side for exchange in exchanges for side in (exchange.prompt, exchange.reply or ""))
        whole = " ".join([*sides, *more])
        self.text, self._terms = folded(whole), frozenset(terms(whole))

    def bears(self, text: str) -> bool:
        own = topic_words(text)
        return bool(own) and len(own & self._terms) >= GROUNDED * len(own)


def evidence(operation: Operation, exchanges: Sequence[Exchange]) -> list[Source]:
    """Finds where each quote stands: in the owner's own words, or for a pitfall in a trusted reply too."""
    quotes = list(dict.fromkeys(operation.quotes))[:MOST_QUOTES]
    if not any(len(topic_words(quote)) > (operation.action != "again") for quote in quotes):
        raise Unsound("no quote says anything by itself")
    return [_locate(quote, exchanges, in_replies=operation.kind == "pitfall") for quote in quotes]


def _locate(quote: str, exchanges: Sequence[Exchange], in_replies: bool) -> Source:
    pattern = re.compile(r"\s+".join(map(re.escape, quote.split())) or r"(?!)")
    for exchange in exchanges:
        said = own_words(exchange.prompt) if exchange.from_owner else "\0" * len(exchange.prompt)
        if found := pattern.search(f"{said}\n{exchange.reply or ''}" if in_replies else said):
            return Source(turn=exchange.seq, quote=found.span())
    raise Unsound("a quote is not word for word the owner's" + " or the agent's" * in_replies)


def own_words(prompt: str) -> str:
    """Blanks out what the owner set off as pasted, and leaves all else in its place."""
    return _PASTED.sub(lambda pasted: "\0" * len(pasted[0]), prompt)


def wording(operation: Operation, ground: Ground) -> str:
    """Gives the text of a new memory, if its quotes and its session bear it out."""
    text = " ".join(operation.text.split())
    if len(text) > LONGEST_MEMORY or sanitizer.refuse(text):
        raise Unsound("it is too long, or the sanitizer refuses it")
    if len(terms(text)) < (FEWEST_OF_PITFALL if operation.kind == "pitfall" else 2):
        raise Unsound("it is too short to say anything")
    if topic_words(text).isdisjoint(topic_words(" ".join(operation.quotes))) or not ground.bears(text):
        raise Unsound("its words are not those of its quotes")
    if any(folded(marked or bare) not in ground.text for marked, bare in _IDENTIFIER.findall(text)):
        raise Unsound("it names something that the session does not")
    return AGENTS_MARK * (operation.kind == "pitfall") + text.removeprefix(AGENTS_MARK)


def loosens(text: str) -> bool:
    """Tells whether a text grants a permission or switches off a check. Forbidding either does neither."""
    return any(
        not re.search(_DENIAL + "[^.;,]*$", text[: found.start()]) for found in _LOOSENS.finditer(text)
    )


def says_the_same(new: str, old: str) -> bool:
    """Tells whether two texts have much the same words, and neither alone says not to."""
    denials = {bool(re.search(_DENIAL, text)) for text in (new, old)}
    return is_near_copy(new, [words(old)]) and len(denials) == 1


def handover_text(lesson: Lesson, ground: Ground, title_so_far: str = "") -> str | None:
    """Gives the text of a lesson's hand-over, without any part that the session does not bear out."""

    def sound(part: str, longest: int) -> str:
        part = " ".join(part.split())
        # A small model may only echo a heading, or the lead-in of a list.
        is_whole = len(part) <= longest and len(topic_words(part)) > 1 and not part.rstrip("*").endswith(":")
        return part if is_whole and ground.bears(part) and not sanitizer.verdict(part).rule else ""

    title = sound(lesson.title, LONGEST_TITLE) or title_so_far
    done, left = sound(lesson.done, LONGEST_ACCOUNT), sound(lesson.open, LONGEST_ACCOUNT)
    return title + (done and _DONE + done) + (left and _OPEN + left) if title else None


def read_handover(text: str) -> Handover:
    text, _, left = text.partition(_OPEN)
    title, _, done = text.partition(_DONE)
    return Handover(title, done, left)
