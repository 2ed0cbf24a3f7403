"""Says what the wording of a text gives away: an instruction, a change, an end, a value, a name, a speaker.

A change to `is_instruction`, `tells_change` or `given_up` changes what is indexed: raise its `VERSION` too.
"""

import re
from typing import NamedTuple

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import dates

LONGEST_INSTRUCTION = 600  # characters; in a longer prompt, a `never` is mostly about the task at hand
PLAIN = 120  # characters; a sentence this short has one subject

_ALWAYS_OR_NEVER = "always never siempre nunca immer niemals nie toujours jamais sempre всегда никогда"
_INSTRUCTION = re.compile(
    r"(?:^|[.!;:,\n] ?|\b(?:please|you|we|should|must|to) )"
    rf"(?:{_ALWAYS_OR_NEVER.replace(' ', '|')})\b(?! mind)"
    r"|(?:^|[.!;:\n] ?|\bplease )(?:do not|don['’]?t|stop|avoid) (?!know|think|worry|get|see|understand)"
    r"|, stop \w+ing\b|\b(?:i|we) (?:\w+ )?prefer\b"
    r"|\b(?:from now on|going forward|remember to|(?:whenever|every time) you|when(?:ever)? i ask)\b"
)
_NOTED_INSTRUCTION = re.compile(
    rf"\b(?:{_ALWAYS_OR_NEVER.replace(' ', '|')}|must|prefers?|do not|don['’]t)\b"
)
_NEXT_STEP = re.compile(
    r"(?:^|[.!?]\s)\W*(?:(?:ok|okay|good|great|and|so|thanks),? )?now "
    r"(?!(?:we|i|it|the|my|our|is|on)\b|\d)\w+(?<!s)\b"
)
_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
# After a plain word, so that neither the start of a sentence nor `Thanks, Sam` counts.
_NAME = re.compile(r" (?<=[a-z] )[\"“]?([A-Z][A-Za-z]+)")
_ASKS_FOR_A_NAME = re.compile(
    r"\b(which|where|who|names?|called|what (?!(is|was|are|were|do|does|did|has|have|had|kind|type)\b))\b",
    re.IGNORECASE,
)
_LABEL = re.compile(r"(\w+): ")


def _as_written(*some: str) -> frozenset[str]:
    """Spells words with a capital or a mark after them too, so that a text's words need no trimming."""
    return frozenset(
        form + mark
        for word in some
        for form in (word, word.title(), word.upper(), word.capitalize())
        for mark in ("", *".,;:!")
    )


_INSTRUCTION_WORDS = _as_written(
    *_ALWAYS_OR_NEVER.split(),
    *("not", "don't", "don’t", "dont", "stop", "avoid", "prefer"),
    *("now", "forward", "remember", "whenever", "every", "ask"),
)
_REPLACING_WORDS = _as_written("switched", "instead", "anymore", "replaced", "migrated", "correction")
_CHANGE_WORDS = _REPLACING_WORDS | _as_written(
    *("now", "moved", "changed", "updated", "increased", "raised", "reduced", "lowered", "extended"),
    *("rescheduled", "postponed", "renamed", "upgraded", "bumped", "actually", "ahora", "cambié", "jetzt"),
    *("geändert", "maintenant", "désormais", "agora", "adesso", "теперь"),
)
_NOW = _as_written("now")

_GIVING_UP = "quit|sold|dropped|ditched|cancelled|canceled|replaced|swapped|renamed|closed|left|stopped"
_LEAVING = "switched|migrated|moved|changed|transferred"
_OVER = "gone|retired|deprecated|died|dead|left"
_ENDING = re.compile(
    rf"\b(?:{_GIVING_UP}|no longer|gave up|got rid of|instead of|(?:{_LEAVING})(?: \w+){{0,2}} (?:from|off)"
    r"|(?:\w{2,5}n['’]t|not)(?= [^.,]{0,60}any ?more))"
    r"(?: (?:the|a|my|our|use|using|at|on|in|with))* ([\w.-]*\w)"
    rf"|(?<![\w.-])([\w.-]+) (?:is |are |was |has )?(?:{_OVER})\b(?! to\b)"
)
_ENDING_WORDS = _as_written(*f"{_GIVING_UP}|{_LEAVING}|{_OVER}|longer|gave|rid|instead|anymore".split("|"))
_NO_SUBJECT = frozenset(words.terms(" ".join([*_CHANGE_WORDS, *dates.NAMES, "am pm tomorrow"])))


def is_instruction(text: str, is_note: bool) -> bool:
    """Tells whether it says how things are to be done from then on."""
    if is_note:
        return bool(_NOTED_INSTRUCTION.search(text[:LONGEST_INSTRUCTION].lower()))
    if len(text) > LONGEST_INSTRUCTION or _INSTRUCTION_WORDS.isdisjoint(text.split()):
        return False
    return bool(_INSTRUCTION.search(text.lower()))


def tells_change(text: str) -> bool:
    """Tells whether a text reports a change. `Now run the tests` does not."""
    found = _CHANGE_WORDS.intersection(text.split())
    return "no longer" in text or bool(found and not (found <= _NOW and _NEXT_STEP.search(text.lower())))


def tells_replacement(text: str) -> bool:
    return "no longer" in text or not _REPLACING_WORDS.isdisjoint(text.split())


def given_up(text: str) -> set[str]:
    """Returns the terms of what it says is over: `npm`, of `We switched from npm` or `npm is gone`."""
    if _ENDING_WORDS.isdisjoint(text.split()) and "any more" not in text:
        return set()
    named = (after or before for after, before in _ENDING.findall(text.lower()))
    return set(subject(" ".join(named)))


def subject(text: str) -> list[str]:
    """Returns the terms that say what it is about: no number or day, and none that only tells of a change."""
    telling = (word.forms[0] for word in words.query_words(text) if word.role == "telling")
    return [term for term in telling if term.isalpha() and term not in _NO_SUBJECT]


class Values(NamedTuple):
    """Says what two statements of one fact may differ in."""

    numbers: set[str]
    times: set[str]  # days and months
    names: set[str]


def values(sentence: str) -> Values:
    times = dates.NAMES.intersection(word.removesuffix("s") for word in _WORD.findall(sentence.lower()))
    names = {name for name in _NAME.findall(sentence) if name.lower().removesuffix("s") not in times}
    return Values(set(_NUMBER.findall(sentence)), set(times), names)


def asks_for_a_name(query: str) -> bool:
    return bool(_ASKS_FOR_A_NAME.search(query))


def holds_a_name(text: str) -> bool:
    return any(text[text.rfind(" ", 0, it.start()) + 1].islower() for it in _NAME.finditer(text))


def speaker(text: str) -> str | None:
    """Finds the `Sam` of `Sam: hello`."""
    label = _LABEL.match(text)
    return label[1] if label else None
