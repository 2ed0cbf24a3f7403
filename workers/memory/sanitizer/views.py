"""Takes a text's disguises off, and finds the way back to offsets in the text as given."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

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


class Folded:
    """Holds the folded text: `lower` is what patterns search, and `cased` has the same offsets."""

    def __init__(self, text: str) -> None:
        self.cased = fold(text)
        self.lower = self.cased.lower()
        self._text = text

    def origin(self, offset: int) -> int:
        """Returns the offset, in the text as given, of the character that was folded to this one."""
        is_unshifted = self._text.isascii() and len(self._text) == len(self.cased)
        return offset if is_unshifted else bisect_right(self._ends, offset)

    @cached_property
    def _ends(self) -> Sequence[int]:
        return array("I", accumulate(map(len, map(_fold_character, self._text))))


class Joined:
    """Holds the lines of the folded text that have words s p e l l e d out, with those words closed up."""

    def __init__(self, folded: Folded) -> None:
        self._folded = folded
        self._slices = list(_closed_up(folded.cased))
        pieces = [folded.cased[each] for each in self._slices]
        self._starts = list(accumulate(map(len, pieces), initial=0))
        self.cased = "".join(pieces)
        self.lower = self.cased.lower()

    def origin(self, offset: int) -> int:
        piece = bisect_right(self._starts, offset) - 1
        source = self._slices[piece]
        return self._folded.origin(source.start + (offset - self._starts[piece]) * source.step)


def _closed_up(text: str) -> Iterator[slice]:
    done = 0
    for run in _SPELLED.finditer(text):
        if (line_start := text.rfind("\n", done, run.start())) > 0:
            if done:
                yield slice(done, text.find("\n", done), 1)
            done = line_start
        # Only single spaces go: a wider gap is the gap between two words.
        for word in _SPELLED_WORD.finditer(text, run.start(), run.end()):
            yield slice(done, word.start(), 1)
            yield slice(word.start() + 1, word.end(), 2)
            done = word.end()
    if done:
        line_end = text.find("\n", done)
        yield slice(done, line_end if line_end >= 0 else len(text), 1)


def views_of(text: str) -> tuple[Folded | Joined, ...]:
    folded = Folded(text)
    return (folded, Joined(folded)) if _SPELLED_HINT.search(folded.lower) else (folded,)
