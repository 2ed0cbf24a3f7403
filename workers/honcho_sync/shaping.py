"""Fits texts and names to what Honcho takes, the same way every time."""

import re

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
    text, parts = sendable(text), []
    while len(text) > LONGEST_MESSAGE:
        parts.append(_to_last_break(text[:LONGEST_MESSAGE]))
        text = text[len(parts[-1]) :]
    return [*parts, text]


def conclusion_parts(text: str) -> list[str]:
    data, parts = sendable(text).encode(), []
    while len(data) > LONGEST_CONCLUSION:
        parts.append(_to_last_break(data[:LONGEST_CONCLUSION].decode(errors="ignore")))
        data = data[len(parts[-1].encode()) :]
    return [part for part in (*parts, data.decode()) if part.strip()]


def part_digest(part: str) -> str:
    return digest(comparable(part))


def _to_last_break(text: str) -> str:
    """Returns `text` up to its last line end, or else its last space, if that keeps half of it."""
    for mark in "\n ":
        if (at := text.rfind(mark, len(text) // 2)) >= 0:
            return text[: at + 1]
    return text
