"""Turns bytes into text, compares texts, and prints them safely."""

import codecs
import hashlib
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from boxmaker.bxcore.errors import Misconfigured, explain

Json = dict[str, Any]
PLAIN_FOLDER = "folder-"  # starts the name of a project that is no repository

_UNDECODED = "[\ud800-\udfff]"  # not compiled here: a hook seldom needs these, and they are slow to compile
# Controls but tab and newline, line separators, direction overrides, tag characters and lone surrogates.
_UNPRINTABLE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)


def is_utf8(data: bytes) -> bool:
    return json.detect_encoding(data).startswith("utf-8")


def decode(data: bytes) -> str:
    """Returns the text of a file, with LF line ends and no byte-order mark.

    Bad bytes in UTF-8 become lone surrogates, which `encode` turns back. In UTF-16 they are written out.
    """
    text = data.decode(json.detect_encoding(data), "surrogateescape" if is_utf8(data) else "backslashreplace")
    return unify_line_ends(text.lstrip("\ufeff"))


def open_text(file: IO[bytes]) -> IO[str]:
    """Reads a file as `decode` does, for one that may be too large to hold at once."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, "surrogateescape" if "8" in encoding else "replace")


def load_json(written: bytes | str) -> Any:
    """Parses what a program wrote, which is UTF-8. Whatever is no character becomes U+FFFD, here and once."""
    return json.loads(mended(written if isinstance(written, str) else written.decode("utf-8-sig", "replace")))


def mended(written: str) -> str:
    """Replaces in JSON each half of an emoji, in which a message that was cut short may end."""
    if "\\ud" not in written and "\\uD" not in written:
        return written
    escapes = r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)"
    return re.sub(escapes, lambda escape: "\ufffd" if escape[1] else escape[0], written)


def read_text(path: Path) -> str:
    """Reads a small file that the owner wrote, however it was saved."""
    try:
        content = decode(path.read_bytes())
    except OSError as error:
        raise Misconfigured(f"cannot read {explain(error)}") from None
    if line := undecoded_line(content):
        raise Misconfigured(f"{path}: line {line} is not UTF-8; save the file as UTF-8")
    return content


def encode(text: str) -> bytes:
    data = text.encode("utf-8", "surrogateescape")
    # Stray bytes, kept from a damaged file, must not make the whole of it pass for UTF-16.
    return data if is_utf8(data) else codecs.BOM_UTF8 + data


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def undecoded_line(text: str) -> int | None:
    """Returns the number of the first line that holds bytes which did not decode."""
    match = None if text.isascii() else re.search(_UNDECODED, text)
    return text.count("\n", 0, match.start()) + 1 if match else None


def encodable(text: str) -> str:
    """Returns `text` with U+FFFD for each lone surrogate, so that JSON can carry it."""
    return text if text.isascii() else re.sub(_UNDECODED, "\ufffd", text)


def comparable(text: str) -> str:
    """Gives a form that is equal for two texts that differ only in spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def folded(text: str) -> str:
    """Gives a form that is equal across case too, in which `why` and `forget` look for a text."""
    return comparable(text).casefold()


def visible(text: str) -> str:
    """Returns `text` with every character that could steer a terminal written as an escape."""
    return re.sub(_UNPRINTABLE, lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return visible(text).replace("\n", " ")


def shortened(text: str, length: int) -> str:
    """Returns the start of `text` on one line."""
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length and len(text) <= 4 * length else line[: length - 1] + "…"


def private_spans(text: str, opening: str = "<private>") -> Iterator[tuple[int, int]]:
    """Finds the private parts. Tags nest, and an unclosed one runs to the end. `opening` is a pattern."""
    start = depth = 0
    for tag in re.finditer(f"(?i)({opening})|</private>", text):
        if tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)


def has_private(text: str) -> bool:
    return "<" in text and any(private_spans(text))


def without_private(text: str) -> str:
    """Returns a prompt without what its author put in `<private>` tags."""
    if "<" not in text:
        return text
    kept, done = [], 0
    for start, end in private_spans(text):
        kept.append(text[done:start])
        done = end
    return "".join([*kept, text[done:]])


def short_name(project: str) -> str:
    """Shortens `github.com/acme/api` to `api`."""
    return project.rpartition("/")[2] or project


def digest(*parts: str, length: int = 16) -> str:
    data = "\0".join(parts).encode("utf-8", "surrogatepass")
    return hashlib.sha256(data).hexdigest()[:length]


def ending_key(session: str, words: str) -> str:
    """Names a forgotten note of an import by what stood under its headings."""
    return digest(session, comparable(words))


def count(number: int, noun: str, plural: str = "") -> str:
    """Words a number of things: `1 entry`, `2 entries`."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
