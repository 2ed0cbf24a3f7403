"""Tells whether a note repeats whole sentences of what the owner said. A hook imports it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from boxmaker.bxcore import text

# No sentence ends within these. What they hold may be another's words, or hang on what comes before.
_UNBROKEN = r"""(?msix)
    ```.*?(?:```|\Z) | `[^`]*` | "[^"]*" | “[^“”]*” | «[^«»]*» | \([^()]*\) | (?<!\w)['‘][^'‘’]*['’](?!\w)
    | ^[ \t]*<\w.*                      # markup, as in a pasted page
    | :[ \t]*\n.*                       # what a line with a colon at its end leads into
    | ^[ \t]*>[^\n]* | \.{2,} | \b(?:\w|\d{2}|etc|vs|cf|mrs?|ms|dr|approx|incl)\.(?=[ ])
"""
_BETWEEN = r"(?<=[.!?])\s+|(?<=[。！？])\s*|\n\s*\n"


def of(words: str) -> list[str]:
    """Digests each sentence. A line's end alone ends none, since text is often wrapped."""
    masked = re.sub(_UNBROKEN, lambda span: "_" * len(span[0]), words)
    cuts = [0, *(gap.end() for gap in re.finditer(_BETWEEN, masked)), len(words)]
    bare = (" ".join(words[start:end].casefold().split()) for start, end in pairwise(cuts))
    return [text.digest(sentence.removesuffix(".")) for sentence in bare if sentence]


def repeats(note: str, said: Sequence[str]) -> bool:
    """Tells whether `note` is an unbroken run of the sentences `said`."""
    return bool(own := " ".join(of(note))) and own in " ".join(said)
