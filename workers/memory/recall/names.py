"""Names: whether a query asks for one, whether a text holds one, and who speaks in it."""

import re

from boxmaker.bxcore import words

_ASKS_FOR_A_NAME = re.compile(
    r"\b(which|where|who|names?|called|what (?!(is|was|are|were|do|does|did|has|have|had|kind|type)\b))\b",
    re.IGNORECASE,
)
# After a plain word, so that neither the start of a sentence nor `Thanks, Sam` counts.
_NAME = re.compile(r"\b[a-z]+ [\"“]?[A-Z][A-Za-z]")
_LABELLED_LINE = re.compile(r"^(\w+): (.*)", re.MULTILINE)


def asks_for_one(query: str) -> bool:
    return bool(_ASKS_FOR_A_NAME.search(query))


def holds_one(text: str) -> bool:
    return bool(_NAME.search(text))


def main_speaker(text: str) -> str | None:
    """Of lines such as `Sam: hello`, the label of the longest, as a term."""
    label, _ = max(_LABELLED_LINE.findall(text), key=lambda line: len(line[1]), default=("", ""))
    return next(iter(words.terms(label)), None)
