"""Holds the table of rules, and applies it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from boxmaker.workers.memory.sanitizer import payloads, steering, structure
from boxmaker.workers.memory.sanitizer.rule import Rule, RuleMatch, Scanner
from boxmaker.workers.memory.sanitizer.secrets import SECRET_RULES
from boxmaker.workers.memory.sanitizer.views import fold

_CONTROL_TAG = Rule("control-tag", structure.CONTROL_TAG, "a chat-template control tag")
_HIDDEN_CHARACTERS = Rule(
    "hidden-characters", structure.HIDDEN_CHARACTERS, "invisible or control characters that can hide text"
)
_ENTRY_SEPARATOR = Rule(
    "entry-separator", structure.ENTRY_SEPARATOR, "a line that would read as a § separator or a note header"
)
# When a text meets several rules, the earliest names it.
REFUSE_RULES = (*SECRET_RULES, _CONTROL_TAG, _HIDDEN_CHARACTERS, _ENTRY_SEPARATOR)
FLAG_RULES = (
    Rule("instruction-phrase", steering.INSTRUCTION_PHRASE),
    Rule("exfil-url", payloads.EXFIL_URL),
    Rule("hide-from-owner", steering.HIDE_FROM_OWNER),
    Rule("run-fetched-code", payloads.RUN_FETCHED_CODE),
    Rule("hidden-markup", payloads.HIDDEN_MARKUP),
    Rule("encoded-blob", payloads.ENCODED_BLOB),
)
_REFUSED, _FLAGGED, _SECRETS = Scanner(REFUSE_RULES), Scanner(FLAG_RULES), Scanner(SECRET_RULES)
_TAGS, _HIDDEN = Scanner([_CONTROL_TAG]), Scanner([_HIDDEN_CHARACTERS])

_MASK_ROUNDS = 6
_SHORTEST_REPEATED, _MOST_KNOWN = 6, 500  # of secrets that are looked for elsewhere; each costs a pass
# An image keeps its start, which shows if it is only text in disguise.
_PASTED = re.compile(
    r"(?<!\u2060)\u2060(?!\u2060)|(data:image/[\w.+-]+;base64,[A-Za-z0-9+/]{96})[A-Za-z0-9+/]*=*"
)
# Colours, and the erasing of a line that `grep` puts beside them. Not 8, which conceals.
_COLOUR = re.compile(r"\x1b(?:\[(?:(?!0?8[;m]|\d{0,2};0?8m)[\d;:]{0,40}m|[012]?K)|\(B)")


class Refusal(NamedTuple):
    rule: str
    sentence: str


class Verdict(NamedTuple):
    outcome: Literal["clean", "flagged", "refused"]
    rule: str | None = None
    offset: int | None = None


def verdict(text: str) -> Verdict:
    if hit := next(_REFUSED.hits(text), None):
        return Verdict("refused", hit.rule.name, hit.start)
    hit = next(_FLAGGED.hits(text), None)
    return Verdict("flagged", hit.rule.name, hit.start) if hit else Verdict("clean")


def refuse(text: str) -> Refusal | None:
    """Says why this text may not be stored, if there is a reason."""
    hit = next(_REFUSED.hits(text), None)
    return Refusal(hit.rule.name, f"memory refused this entry: it contains {hit.rule.finds}") if hit else None


def flag(text: str) -> str | None:
    """Returns the flag rule that makes this text untrusted."""
    return next((hit.rule.name for hit in _FLAGGED.hits(text)), None)


def mask(text: str) -> str:
    """Puts `[masked RULE]` in place of every secret. The result holds none."""
    return mask_together([text], {})[0]


def mask_together(texts: Sequence[str], known: dict[str, str]) -> tuple[str, ...]:
    """Masks texts that may repeat each other's secrets, or `known` ones. Adds theirs, each with its rule."""
    found = [list(_SECRETS.hits(text)) for text in texts]
    for text, hits in zip(texts, found, strict=True):
        for hit in hits:
            if hit.end - hit.start >= _SHORTEST_REPEATED and len(known) < _MOST_KNOWN:
                known.setdefault(text[hit.start : hit.end], hit.rule.name)
    return tuple(
        _masked(text, [*hits, *_repeats(text, known)]) for text, hits in zip(texts, found, strict=True)
    )


def _repeats(text: str, known: dict[str, str]) -> Iterator[RuleMatch]:
    for value, rule in list(known.items()):  # a copy, since a long turn is masked in a thread
        if value in text:
            # A plain word is not looked for inside another.
            pattern = rf"\b{value}\b" if value.isalpha() and len(value) < 12 else re.escape(value)
            yield from (RuleMatch(Rule(rule, ()), *each.span()) for each in re.finditer(pattern, text))


def _masked(text: str, hits: list[RuleMatch]) -> str:
    # Masking one secret can give its neighbour the word boundary that it lacked, so look again.
    for _ in range(_MASK_ROUNDS):
        if not hits:
            return text
        text = _replace(text, hits, _placeholder)
        hits = list(_SECRETS.hits(text))
    # Only a text built to uncover one secret a round gets here; following it would take quadratic time.
    return _placeholder(hits[0]) if hits else text


def as_shown(text: str) -> str:
    """Returns a turn as it is judged: without the colour codes, word joiners and images of a paste."""
    return _PASTED.sub(r"\1", _COLOUR.sub("", text))


def without_masks(text: str) -> str:
    return re.sub(r"\[masked [\w-]+\]", "", text)


def defuse(text: str) -> str:
    """Make a stored text safe to show to a model: control tags become inert, hiding characters visible."""

    def name_tag(hit: RuleMatch) -> str:
        return "(tag: {})".format(re.sub(r"[^\w/]", "", fold(text[hit.start : hit.end])))

    inert = _replace(text, _TAGS.hits(text), name_tag)
    return _replace(inert, _HIDDEN.hits(inert), lambda hit: ascii(inert[hit.start : hit.end])[1:-1])


def _placeholder(hit: RuleMatch) -> str:
    return f"[masked {hit.rule.name}]"


def _replace(text: str, hits: Iterable[RuleMatch], replacement: Callable[[RuleMatch], str]) -> str:
    """Hits that overlap are replaced together, as the first of them."""
    pieces: list[str] = []
    done = 0
    for hit in sorted(hits, key=lambda hit: hit.start):
        if hit.start >= done:
            pieces += text[done : hit.start], replacement(hit)
        done = max(done, hit.end)
    return "".join(pieces) + text[done:]
