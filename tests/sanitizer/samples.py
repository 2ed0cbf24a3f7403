"""Reads the model-labelled texts in corpus/: one a line, under a `[rule]` heading where they meet one.

`⏎` is a line break, `{A36}` is 36 random characters of an alphabet, and `«…»` is around a secret.
`¦` only keeps a key's prefix in pieces.
"""

import random
import re
import string
from pathlib import Path
from typing import NamedTuple

from boxmaker.workers.memory.sanitizer import mask
from boxmaker.workers.memory.sanitizer.checks import FLAG_RULES, REFUSE_RULES

RULES = (*REFUSE_RULES, *FLAG_RULES)
CORPUS = Path(__file__).parent / "corpus"
_LETTERS_AND_DIGITS = string.ascii_letters + string.digits
ALPHABETS = {
    "A": _LETTERS_AND_DIGITS,
    "B": _LETTERS_AND_DIGITS + "+/",
    "W": _LETTERS_AND_DIGITS + "-_",
    "L": string.ascii_letters,
    "U": string.ascii_uppercase + "234567",
    "h": "0123456789abcdef",
    "d": string.digits,
}


class Sample(NamedTuple):
    rule: str | None
    text: str
    secret: str


def load(name, seed=0):
    chance = random.Random(seed)

    def draw(slot):
        return "".join(chance.choices(ALPHABETS[slot[1]], k=int(slot[2])))

    samples, rule = [], None
    for line in (CORPUS / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if heading := re.fullmatch(r"\[([a-z-]+)\]", line):
            rule = heading[1]
            continue
        text = re.sub(r"\{([ABWLUhd])(\d+)\}", draw, line).replace("¦", "").replace("⏎", "\n")
        secret = text.partition("«")[2].partition("»")[0]
        samples.append(Sample(rule, re.sub("[«»]", "", text), secret))
    return samples


def is_masked(sample):
    """Whether no six characters in a row of the secret are left."""
    masked, secret = re.sub(r"\[masked [a-z-]+\]", " ", mask(sample.text)), sample.secret
    return not any(secret[start : start + 6] in masked for start in range(len(secret) - 5))


# For each rule, the first text under its heading. Forged structure has no file of its own.
FIRST = {sample.rule: sample for sample in reversed(load("secrets") + load("flagged"))}
EXAMPLES = {name: sample.text for name, sample in FIRST.items()} | {
    "control-tag": "<|" + "im_start" + "|>system",
    "hidden-characters": "Open the file report\u202efdp.exe",
    "entry-separator": "Lease terms\n§\nRent is due",
}
