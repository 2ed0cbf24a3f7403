"""Shortens a text to the whole sentences that say most, and leaves out an agent's narration. Pure."""

import re

from boxmaker.bxcore import words
from boxmaker.workers.memory.recall.scanning import WordScanner

LONGEST_SENTENCE = 450  # characters; such a one is given whole even where there is less room
MOST_MATCHES = 4  # sentences that go before the conclusion, where matches are favoured

Sentence = re.Match[str]

_SENTENCE = re.compile(
    r"```.*?(?:```|\Z)"  # a block of code counts as one
    # It runs on over the number of a list's item, inline code, `e.g.` and a wrapped line.
    r"|(?=\S)(?:[*# ]{0,5}\d+\. )?"
    r"(?:`[^`\n]*`|`|[^.!?。\n`]+|[.!?](?!\s)|(?<=\.[a-z])\.|\n(?=[a-z]))*+[.!?。]?",
    re.DOTALL,
)
_NARRATES = re.compile(
    r"(?:[^.\n]{0,60}?[,—:-] )?(?:(?:now|first|next|then|and|so|but) )*let me (?!know)"
    r"|(?:\w+, )?(?:now I|I now) (?:have|understand|(?:can )?see|need)"
    r"|(?:you['’]re (?:\w+ )?right|(?:good|great|excellent) (?:question|catch|point|idea))[.!]"
    r"|(?:(?:now|first|next),? )?(?:I['’]ll|I need to|let['’]s) .*\n\n"  # unless it is the last word
    r"|(?:[^.!?\n]|\.\S)*:(?:\Z|\n\n(?![-*+|>#`]|\d))",  # with no list or code after it, a tool call followed
    re.IGNORECASE,
)
_SUMS_UP = re.compile(r"[#* ]*(?:summary|in short|conclusion|(?:my )?recommendation|bottom line)\b", re.I)
# Code, a table's row, a subheading, a line that only leads in, and a report that the checks pass.
_SAYS_LITTLE = re.compile(
    r"```|\||##|\W*$|.*:\**$|(?:All|Every|Build|Tests|Lint).{0,60}(?:pass|clean).{0,30}$"
)


def best_sentence(text: str, scanner: WordScanner) -> str:
    """Returns the first of those that hold most of the query."""
    return str(max(_SENTENCE.findall(text), key=scanner.match, default=""))


def of_prompt(text: str, scanner: WordScanner, width: int, favours_matches: bool) -> str:
    """Returns how a prompt or a note opens, and what it says of the query."""
    if len(text) <= width:
        return text
    return _filled(list(_SENTENCE.finditer(text)), 0, scanner, width, favours_matches)


def of_reply(text: str, scanner: WordScanner, width: int, favours_matches: bool) -> str:
    """Returns how a reply concludes, and what it says of the query.

    An agent's reply is all that it said between its tool calls, so the conclusion follows the last narration.
    """
    every = list(_SENTENCE.finditer(text))
    said: list[Sentence] = []
    conclusion = 0
    for sentence in every:
        is_narration = _NARRATES.match(text, sentence.start())
        if is_narration or _SUMS_UP.match(sentence[0]):
            conclusion = len(said)
        said += [] if is_narration else [sentence]
    if len(said) == len(every) and len(text) <= width:
        return text
    if favours_matches and scanner.match(text) and not any(scanner.match(sentence[0]) for sentence in said):
        said, conclusion = every, 0  # only the narration shows why this is a hit
    return _filled(said, conclusion if conclusion < len(said) else 0, scanner, width, favours_matches)


def _filled(said: list[Sentence], lead: int, scanner: WordScanner, width: int, favours_matches: bool) -> str:
    """Fills the width with the sentences from number `lead` on, a closing question, and those that match."""
    run = said[lead:]
    if sum(len(sentence[0]) + 1 for sentence in run) > width or not favours_matches:
        run = [sentence for sentence in run if not _SAYS_LITTLE.match(sentence[0])] or run
    closing = [sentence for sentence in said[-1:] if sentence[0].endswith("?")]
    worth = {sentence: scanner.match(sentence[0]) for sentence in (said if favours_matches else run)}
    matches = sorted(filter(worth.get, worth), key=worth.__getitem__, reverse=True)
    if favours_matches and matches:
        sequel = said[said.index(matches[0]) + 1 :][:1]
        first = [matches[0], *run[:1], *closing, *sequel, *matches[1:MOST_MATCHES]]
    else:
        first = [*run[:1], *closing, *run[1:2], *matches[:1]]
    if first and len(first[0][0]) > max(width, LONGEST_SENTENCE):
        return _around_match(first[0][0], frozenset(scanner.bits if favours_matches else ()), width)
    chosen: dict[str, Sentence] = {}
    for number, sentence in enumerate([*first, *run, *matches]):
        if sentence[0] not in chosen and (len(sentence[0]) < width or not chosen):
            chosen[sentence[0]], width = sentence, width - len(sentence[0]) - 1
        elif sentence[0] not in chosen and number >= len(first):
            break  # what would still fit is a scrap
    joined, end = "", 0
    for sentence in sorted(chosen.values(), key=re.Match.start):
        joined += ("\n" if "\n" in sentence.string[end : sentence.start()] else " ") + sentence[0].rstrip()
        end = sentence.end()
    return joined.strip()


def _around_match(line: str, terms: frozenset[str], width: int) -> str:
    """Cuts what is too long for a sentence, such as a line of a log, between its words."""
    match = next((start for start, _, _ in words.matches(line, terms)), 0)
    start = 0 if match < width // 2 else line.find(" ", match - width // 4, match) + 1 or match
    piece = line[start : start + width]
    return "…" * bool(start) + (piece if line.endswith(piece) else (piece.rpartition(" ")[0] or piece) + "…")
