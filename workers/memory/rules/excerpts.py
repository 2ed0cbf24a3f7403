"""Picks the whole sentences that say what a prompt asked, and what a reply concluded. Pure."""

import re
from collections.abc import Sequence

from boxmaker.bxcore.words import FILLER_TERMS, terms
from boxmaker.workers.memory.rules.quoting import inline

LONGEST_READ = 6000  # characters of a text
_NOT_PROSE = re.compile(r"(?ms)^ *```.*?(?:^ *```|\Z)|^ *(?:\||#+ |---)[^\n]*")
_ITEM = re.compile(r"(?m)^ *(?:[-*•]|\d+[.)]) +")
_BREAK = re.compile(r"\n|(?<=[.!?])(?<!\.\w\.)(?<!\bvs\.) +|(?<=[。！？])")
# What an agent says before it uses a tool. The second kind is told by its place at the end of a message.
_NARRATION = re.compile(
    r"(?im)(?:^|(?<=[.!] ))(?:(?:\w+,? ){0,2}let(?: me(?! know)|['’]s) (?:[^.!\n]|[.!](?=\S))*[.!]?"
    r"|(?:now|next|first|I['’]ll|I need to),? (?:[^.!\n]|[.!](?=\S))*[.:]\n\n(?=[^\W\d]))"
)
_PADDING = re.compile(r"(?i)\w+!$|let me know|(?:here|.*\bsummary\b|changes).*:$")
_OPEN_WORK = re.compile(
    r"(?i)\b(?:still (?:to|need|open|missing)|remain(?:s|ing)|to.?do[:.]|not yet|next\b|fails|failing)|\?$"
)


def topics(text: str) -> set[str]:
    """Gives the terms that say what a text is about. `go ahead` has none."""
    return {term for term in terms(text[:LONGEST_READ]) if term not in FILLER_TERMS and len(term) > 1}


def request(prompt: str, length: int) -> str:
    """Gives how a prompt begins and ends: what is wanted often follows a paste."""
    half = LONGEST_READ // 2
    ends = prompt if len(prompt) <= LONGEST_READ else f"{prompt[:half]}\n{prompt[-half:]}"
    sentences = sentences_of(ends) or [prompt]
    return fitted(sentences, [0, len(sentences) - 1], length)


def title(document: str, length: int) -> str:
    """Gives the first heading of a document, such as a plan."""
    heading = re.search(r"(?m)^#+ +(?:Plan: *)?(.+)", document[:LONGEST_READ])
    return inline(heading[1], length) if heading else request(document, length)


def conclusion(reply: str, length: int) -> str:
    """Gives what a reply concludes, and first of all what it leaves open."""
    told = concluding(reply)
    left_open = [at for at, sentence in enumerate(told) if _OPEN_WORK.search(sentence)]
    ends_in_prose = not _ITEM.match(reply.rstrip().rpartition("\n")[2])
    return fitted(told, [*left_open[::-1][:2], 0, (len(told) - 1) * ends_in_prose], length) if told else ""


def concluding(reply: str) -> list[str]:
    """Lists what a reply says once its narration is over. A sentence that leads in is joined to the next."""
    end = reply if len(reply) <= LONGEST_READ else re.split(r"\n|\. ", reply[-LONGEST_READ:], maxsplit=1)[-1]
    stretches = map(sentences_of, reversed(_NARRATION.split(end)))
    told: list[str] = []
    for sentence in next(filter(None, stretches), []):
        if not _PADDING.match(sentence):
            told.append(f"{told.pop()} {sentence}" if told and told[-1].endswith(":") else sentence)
    return [sentence for sentence in told if not sentence.endswith(":")]


def sentences_of(text: str) -> list[str]:
    """Lists the sentences of a text's prose, without its code, tables and headings."""
    return split(_ITEM.sub("", _NOT_PROSE.sub("", text).replace("**", "")))


def split(text: str) -> list[str]:
    return [sentence for part in _BREAK.split(text) if (sentence := " ".join(part.split()))]


def fitted(sentences: Sequence[str], favoured: list[int], length: int) -> str:
    """Joins the favoured sentences and the first others that fit. One is cut only if none fits whole."""
    chosen, room = set(), length
    for at in [*favoured, *range(len(sentences))]:
        if at not in chosen and len(sentences[at]) <= room:
            chosen.add(at)
            room -= len(sentences[at]) + 3
        elif at not in chosen and at not in favoured:
            break
    text = ""
    for at in sorted(chosen):
        joint = " … " if at - 1 not in chosen else " " if text[-1:] in ".!?:,;。！？" else "; "
        text += joint * bool(text) + sentences[at]
    return inline(text or sentences[0], length)
