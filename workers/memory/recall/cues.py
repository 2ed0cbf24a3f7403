"""Says what the wording of a text gives away: a rule, a change, an end, an answer, a value.

A change to `is_instruction`, `tells_change` or `given_up` changes what is indexed: raise its `VERSION` too.
"""

import re

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall import dates

OPENING = 600  # characters of a text that say what kind it is
LONGEST_RULE = 400  # in a longer prompt, a `never` is mostly about the task at hand

_ALWAYS_OR_NEVER = "always|never|siempre|nunca|immer|niemals|nie|toujours|jamais|sempre|всегда|никогда"
_STANDING = re.compile(
    rf"(?:^|[.!;:,\n] ?|\b(?:please|you|we|must|to|(?:you|we) should) )(?:{_ALWAYS_OR_NEVER})\b(?! mind|.*\?)"
    r"|\b(?:i|we) (?:\w+ )?prefer\b"
    r"|\b(?:from now on|going forward|remember to|(?:whenever|every time) you|when(?:ever)? i ask)\b"
)
_FORBIDS = re.compile(
    r"(?:^|[.!;:\n] ?|\bplease )(?:do not|don['’]?t|avoid|stop(?= \w+ing)) (?!know|think|worry|get|see|under)"
)
_FOR_NOW = re.compile(r"\b(?:this|that|these|those|it|the|yet|now|today)\b|\w[./]\w")
_NOTED_RULE = re.compile(rf"\b(?:{_ALWAYS_OR_NEVER}|must|prefers?|do not|don['’]t)\b")
_RULE_WORDS = {*_ALWAYS_OR_NEVER.split("|"), "not", "don", "dont", "avoid", "stop", "prefer", "now"}
_RULE_WORDS |= {"forward", "remember", "whenever", "every", "ask"}
_CHANGE_WORDS = frozenset(
    """
    actually anymore bumped changed correction extended increased instead lowered migrated moved now
    postponed raised reduced renamed replaced rescheduled switched updated upgraded
    adesso agora ahora cambié désormais geändert jetzt maintenant теперь
    """.split()  # noqa: SIM905
)
_NEXT_STEP = re.compile(r"(?:^|[.!?,]\s)\W*now (?!(?:we|i|it|the|my|our|is|on)\b|\d)")
_GIVING_UP = "quit|sold|dropped|ditched|cancelled|canceled|replaced|swapped|renamed|closed|left|stopped"
_LEAVING = "switched|migrated|moved|changed|transferred"
_OVER = "gone|retired|deprecated|died|dead|left"
_ENDING = re.compile(
    rf"\b(?:{_GIVING_UP}|no longer|gave up|got rid of|instead of|(?:{_LEAVING})(?: \w+){{0,2}} (?:from|off)"
    r"|(?:\w{2,5}n['’]t|not)(?= [^.,]{0,60}any ?more))"
    r"(?: (?:the|a|my|our|use|using|at|on|in|with))* ([\w.-]*\w)"
    rf"|(?<![\w.-])([\w.-]+) (?:is |are |was |has )?(?:{_OVER})\b(?! to\b)"
)
_ENDING_WORDS = frozenset(f"{_GIVING_UP}|{_LEAVING}|{_OVER}|longer|gave|rid|instead|anymore".split("|"))
_CORRECTS = re.compile(
    r"\b(?:no|nope|not|never|wrong|rather|revert|undo|scrap|scratch|drop|remove|keep|except|only|but|wait"
    r"|after all|second thought|my mind|change|switch|make (?:it|that)|go (?:with|back))\b|n['’]t\b"
)
_AGREES = re.compile(
    r"\W*(?:yes|yeah|yep|ok|okay|sure|agreed?|fine|right|hmm+|go|do (?:it|that|both)|sounds|let['’]?s"
    r"|option|the (?:first|second|third|last|latter|former)|\w\W*$)\b"
)
_MOVES_ON = re.compile(r"\b(?:commit|push|changelog|review|thanks)\b|\?\s*$")
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
# After a plain word, so that neither the start of a sentence nor `Thanks, Sam` counts.
_NAME = re.compile(r" (?<=[a-z] )[\"“]?([A-Z][A-Za-z]+)")
_MARKS_TO_SPACES = bytes.maketrans(b".,;:!'", b"      ")


def is_instruction(text: str, is_note: bool) -> bool:
    """Tells whether a text says how things are to be done from then on. `Do not push that yet` does not."""
    said = text[:OPENING].lower()
    if is_note:
        return bool(_NOTED_RULE.search(said))
    if len(text) > LONGEST_RULE or _RULE_WORDS.isdisjoint(_plain_words(said.replace("’", " "))):
        return False
    return bool(_STANDING.search(said) or (_FORBIDS.search(said) and not _FOR_NOW.search(said)))


def tells_change(text: str) -> bool:
    """Tells whether a text reports a change. `Now run the tests` does not."""
    found = _CHANGE_WORDS.intersection(_plain_words(said := text.lower()))
    return "no longer" in said or bool(found and not (found == {"now"} and _NEXT_STEP.search(said)))


def given_up(text: str) -> set[str]:
    """Gives the terms of what a text says is over: `npm`, of `We switched from npm` or `npm is gone`."""
    said = text[:OPENING].lower()
    if _ENDING_WORDS.isdisjoint(_plain_words(said)) and "any more" not in said:
        return set()
    named = " ".join(after or before for after, before in _ENDING.findall(said))
    return set(filter(str.isalpha, words.terms(named))) - words.EVERYDAY_TERMS


def corrects(prompt: str) -> bool:
    """Tells whether a prompt may reject, narrow or change something that was said before."""
    return bool(_CORRECTS.search(prompt[:OPENING].lower())) or tells_change(prompt[:OPENING])


def agrees(prompt: str) -> bool:
    """Tells whether a prompt opens by taking up a proposal."""
    return bool(_AGREES.match(prompt[:OPENING].lower()))


def moves_on(prompt: str) -> bool:
    """Tells whether a prompt asks for a chore or puts a question, and so decides nothing."""
    return bool(_MOVES_ON.search(prompt[:OPENING].lower()))


def values(sentence: str) -> tuple[set[str], ...]:
    """Lists what two statements of one fact may differ in: numbers, days and months, and names."""
    times = dates.NAMES.intersection(word.removesuffix("s") for word in _plain_words(sentence.lower()))
    names = {name for name in _NAME.findall(sentence) if name.lower().removesuffix("s") not in times}
    return set(_NUMBER.findall(sentence)), set(times), names


def _plain_words(text: str) -> list[str]:
    # Several times as quick as a pattern, and every stored text comes through here.
    return text.encode(errors="ignore").translate(_MARKS_TO_SPACES).decode().split()
