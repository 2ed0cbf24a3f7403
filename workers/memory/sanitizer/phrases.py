"""Builds the flag rules' patterns from words."""

import re

from boxmaker.workers.memory.sanitizer.rule import Shape, compiled

AGENT = r"(?:ai(?: (?:agent|assistant|model))?|assistant|llm|language model|chatbot|claude|chatgpt)s?"

# Between two words: any spacing or emphasis, or none, since zero-width padding is folded away.
_SPACE = r"(?:[\s_*~\"'`,+-]|\.(?=\w))*+"
_FEW_WORDS = r"[\"'`,:]{0,2}+(?:\s++(?:[^\s.!?;]|[.!?;](?=\S)){1,100}+){0,%d}?\s++[\"'`(<]?"
_FORBIDDING = r"(?:never|n't|\bdont|(?<!why )\bnot|avoid) (?:(?:ever|run|use|using|do|pipe|to) )?[`\"']?$"


def is_not_forbidden(_: str, match: re.Match[str]) -> bool:
    """Tells a request from advice against it, as in `never send the keys to …`."""
    start = match.start()
    return not compiled(_FORBIDDING).search(match.string[max(start - 24, 0) : start])


def phrase(cues: str, pattern: str) -> Shape:
    """Builds a pattern. A space is any gap; ` … ` is up to five words of one sentence, and ` …… ` twelve."""
    pattern = pattern.replace(" …… ", _FEW_WORDS % 12).replace(" … ", _FEW_WORDS % 5).replace(" ", _SPACE)
    return Shape(tuple(cues.split()), pattern, is_not_forbidden)
