"""Reading text however an editor saved it, comparing it, and printing it safely."""

import codecs
import hashlib
import re
import unicodedata
from pathlib import Path

from boxmaker.bxcore.errors import Misconfigured, explain

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_UNDECODED = re.compile("[\ud800-\udfff]")
# Controls but tab and newline, line separators, direction overrides, tag characters and lone surrogates.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)


def encoding_of(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # UTF-16 without a mark: its line ends and Latin letters put NULs on one side of each pair.
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if len(data) % 2 == 0 and abs(even - odd) * 4 > len(head):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def decode(data: bytes) -> str:
    """The text of a file, with LF line ends and no byte-order mark.

    Bytes that do not decode become lone surrogates, which `encode` turns back into the same bytes.
    """
    text = data.decode(encoding_of(data), "boxmaker-keep")
    return unify_line_ends(text.lstrip("\ufeff"))


def read_text(path: Path) -> str:
    """A small file that the owner wrote, however it was saved."""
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
    return data if encoding_of(data) == "utf-8" else codecs.BOM_UTF8 + data


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    # `surrogateescape` gives up on bytes under 0x80, which broken UTF-16 has.
    assert isinstance(error, UnicodeDecodeError)
    bad = error.object[error.start : error.end]
    return "".join(chr(0xDC00 + byte if byte >= 0x80 else byte) for byte in bad), error.end


codecs.register_error("boxmaker-keep", _keep_bytes)


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def undecoded_line(text: str) -> int | None:
    """The number of the first line that holds bytes which did not decode."""
    match = None if text.isascii() else _UNDECODED.search(text)
    return text.count("\n", 0, match.start()) + 1 if match else None


def encodable(text: str) -> str:
    """`text` with U+FFFD for each lone surrogate, so that JSON can carry it."""
    return text if text.isascii() else _UNDECODED.sub("\ufffd", text)


def comparable(text: str) -> str:
    """Equal for two texts that differ only in spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def folded(text: str) -> str:
    """Equal also across case: the form in which the owner's `why` and `forget` look for a text."""
    return comparable(text).casefold()


def visible(text: str) -> str:
    """`text` with every character that could steer a terminal written as an escape."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return visible(text).replace("\n", " ")


def digest(*parts: str, length: int = 16) -> str:
    data = "\0".join(parts).encode("utf-8", "surrogatepass")
    return hashlib.sha256(data).hexdigest()[:length]


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 entry`, `2 entries`."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
