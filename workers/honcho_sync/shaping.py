"""Fits texts and names to what Honcho takes, the same way every time."""

import re
from collections.abc import Callable

from boxmaker.bxcore.text import comparable, digest, encodable

LONGEST_MESSAGE = 25_000  # characters
LONGEST_CONCLUSION = 8_192  # tokens; a token covers at least one byte
MOST_IN_REQUEST = 100  # messages or conclusions

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,512}")
# Honcho's tokenizers reject these five, some with a 500. A zero-width space gets them through.
_TOKENIZER_MARK = re.compile(r"<(?=\|(?:endoftext|endofprompt|fim_prefix|fim_middle|fim_suffix)\|>)")


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def session_name(session: str) -> str:
    """Returns a legal id as it is; any other with a digest after `--`, which no unchanged id holds."""
    if is_name(session) and "--" not in session:
        return session
    return f"{re.sub(r'[^a-zA-Z0-9_-]', '-', session)}--{digest(session)}"


def sendable(text: str) -> str:
    return _TOKENIZER_MARK.sub("<\u200b", encodable(text).replace("\0", ""))


def message_parts(text: str) -> list[str]:
    return _split(text, lambda rest: rest[:LONGEST_MESSAGE])


def conclusion_parts(text: str) -> list[str]:
    parts = _split(text, lambda rest: rest.encode()[:LONGEST_CONCLUSION].decode(errors="ignore"))
    return [part for part in parts if part.strip()]


def part_digest(part: str) -> str:
    return digest(comparable(part))


def _split(text: str, what_fits: Callable[[str], str]) -> list[str]:
    """Cuts each part at its last line end, or else its last space, if that keeps half of it."""
    rest, parts = sendable(text), []
    while (start := what_fits(rest)) != rest:
        half = len(start) // 2
        end = start.rfind("\n", half) + 1 or start.rfind(" ", half) + 1 or len(start)
        parts.append(rest[:end])
        rest = rest[end:]
    return [*parts, rest]
