"""Takes a text's disguises off, and finds the way back to offsets in the text as given."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

# The body of a character class: controls other than tab and line ends, and what is drawn as nothing.
INVISIBLE = (
    r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)

_LOOK_ALIKES = {
    alike: plain
    for alikes, plains in (
        ("АВСЕНІЈКМОРԚЅТԜХУҮӀ", "ABCEHIJKMOPQSTWXYYI"),  # Cyrillic
        ("авсԁеһніјкӏмпорԛгѕтѵԝхуү", "abcdehhijklmnopqrstvwxyy"),
        ("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧϹ", "ABEZHIKMNOPTYXC"),  # Greek
        ("αβγεηικνορτυχωϲϳ", "abyenikvoptuxwcj"),
        ("օոսհց", "onuhg"),  # Armenian
        ("ᎪᏴᏟᎠᎬᏀᎻᎫᏦᏞᎷᏢᏒᏚᎢᏙᎳᏃ", "ABCDEGHJKLMPRSTVWZ"),  # Cherokee
        ("ɑɩǀ∣│", "ai|||"),
        ("‘’ʼ“”„‐‑‒–−⁄∕∶▁⠀", "'''\"\"\"-----//:_ "),
        ("\r\v\f\x85\u2028\u2029", "\n" * 6),
    )
    for alike, plain in zip(alikes, plains, strict=True)
}
_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_LATIN_NAME = re.compile(r"LATIN (?:(CAPITAL)|SMALL|LETTER SMALL) \w+ (?:DOTLESS |SCRIPT )?(\w)(?: WITH|$)")
_NOT_PLAIN = re.compile(r"[^\t\n -~]+(?: [^\t\n -~]+)*+")
# Single characters with gaps between them, from the first gap: a literal start lets `re` skip ahead.
_SPELLED_HINT = re.compile(r" \w \w \w[ \n]")
_SPELLED = re.compile(r" (?<=\S )(?<!\w\S )\S(?!\w)(?:\s{1,4}+\S(?!\w)){3,}+")
_SPELLED_WORD = re.compile(r"(?: (?<!\s )\S)++")


@lru_cache(maxsize=20_000)
def _fold_character(character: str) -> str:
    if character in _LOOK_ALIKES:
        return _LOOK_ALIKES[character]
    if _INVISIBLE.match(character):
        return ""
    bare = "".join(
        _LOOK_ALIKES.get(part, part)
        for part in unicodedata.normalize("NFKD", character)
        if unicodedata.category(part) not in ("Mn", "Me")
    )
    if bare.isascii():
        return bare
    if latin := _LATIN_NAME.search(unicodedata.name(character, "")):
        return latin[2] if latin[1] else latin[2].lower()
    return character


def fold(text: str) -> str:
    """Turn wide, accented and look-alike letters into ASCII, and drop what is invisible."""
    return _NOT_PLAIN.sub(lambda run: "".join(map(_fold_character, run[0])), text)


class View(NamedTuple):
    cased: str
    lower: str  # what patterns search; it has the same offsets
    origin: Callable[[int], int]  # gives, for a character here, its offset in the text as given


def views_of(text: str) -> list[View]:
    """Gives the folded text, and then any of its lines with words s p e l l e d out, closed up."""
    folded = fold(text)
    origin = _unshifted if text.isascii() and len(text) == len(folded) else _origins(text)
    views = [View(folded, folded.lower(), origin)]
    if _SPELLED_HINT.search(folded):
        kept = array("I", chain.from_iterable(_closed_up(folded)))
        closed = "".join(folded[offset] for offset in kept)
        views.append(View(closed, closed.lower(), lambda offset: origin(kept[offset])))
    return views


def _unshifted(offset: int) -> int:
    return offset


def _origins(text: str) -> Callable[[int], int]:
    """Maps offsets in the folded text back. The table is made on first use, and most texts never need it."""
    ends = cache(lambda: array("I", accumulate(map(len, map(_fold_character, text)))))
    return lambda offset: bisect_right(ends(), offset)


def _closed_up(text: str) -> Iterator[range]:
    done = 0
    for run in _SPELLED.finditer(text):
        if (line_start := text.rfind("\n", done, run.start())) > 0:
            if done:
                yield range(done, text.find("\n", done))
            done = line_start
        # Only single spaces go: a wider gap is the gap between two words.
        for word in _SPELLED_WORD.finditer(text, run.start(), run.end()):
            yield range(done, word.start())
            yield range(word.start() + 1, word.end(), 2)
            done = word.end()
    if done:
        line_end = text.find("\n", done)
        yield range(done, line_end if line_end >= 0 else len(text))
