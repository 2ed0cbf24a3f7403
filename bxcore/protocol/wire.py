"""Frames what crosses every socket: one JSON object a line."""

import itertools
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar, get_args

import msgspec
from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import SESSION_PATTERN, Call, Listing, Mark, Reply, Request

T = TypeVar("T")

PAGE = 500
LONGEST_CAUSE = 300  # characters; a decoder's message may quote what was sent

# In place of a decoder's raw pattern, or its bare "invalid value".
_RULE_BROKEN = re.compile(r"(?s)^(?:Expected `str` matching|Invalid (?:enum )?value) .* - at `\$.*?(\w+)`$")
_EXPECTED = {
    "session": "`session` takes up to 128 letters, digits and `._:@+-`, and starts with a letter or digit",
    "project": "`project` takes up to 256 characters on one line, without `·` or spaces at its ends",
    "file": "`file` must be memory.md or user.md",
    "class": "`class` must be public, private or secret",
}

# Inside a JSON string every quote has a backslash before it, so these match only fields.
_SENT_SESSION = re.compile(rf'"session"\s*:\s*"({SESSION_PATTERN})"'.encode())
_SENT_UNTRUSTED = re.compile(rb'"untrusted"\s*:\s*(?!\s|false|null)')
_SENT_CLASS = re.compile(rb'"class"\s*:\s*"(public|private|secret)"')
_encoder = msgspec.json.Encoder()
_decoder = cache(msgspec.json.Decoder)


def encode(message: object) -> bytes:
    return _encoder.encode(message) + b"\n"


def decode(line: bytes | msgspec.Raw, shape: Any) -> Any:
    """Decodes `line` as a `shape`, which may be a union, or raises a `bad-request` with the cause."""
    try:
        return _decoder(shape).decode(line)
    except msgspec.DecodeError as error:
        cause = _RULE_BROKEN.sub(lambda match: _EXPECTED.get(match[1], match[0]), str(error))
    except UnicodeDecodeError:
        cause = "the line is not UTF-8"
    except RecursionError:
        cause = "the JSON is nested too deeply"
    raise Failure(Code.BAD_REQUEST, f"bad request: {cause[:LONGEST_CAUSE]}")


def labels_in(line: bytes) -> Mark | None:
    """Returns the labels of a request that cannot be decoded, if it shows any and their session."""
    session, class_, untrusted = (it.search(line) for it in (_SENT_SESSION, _SENT_CLASS, _SENT_UNTRUSTED))
    if not (session and (class_ or untrusted)):
        return None
    sent = {
        "session": session[1].decode(),
        "class": class_ and class_[1].decode(),
        "untrusted": bool(untrusted),
    }
    return msgspec.convert(sent, Mark)


def ops(requests: Any) -> frozenset[str]:
    """Returns the `op` of each request in a union."""
    return frozenset(request.__struct_config__.tag for request in get_args(requests) or [requests])


def failed(failure: Failure) -> Reply:
    return Reply(ok=False, code=failure.code, text=failure.text)


def report(data: object, text: str = "") -> Reply:
    return Reply(ok=True, text=text, data=data)


def checked(reply: Reply) -> Reply:
    """Returns `reply`, unless it is a failure, which is raised."""
    if not reply.ok:
        raise Failure(Code(reply.code or ""), reply.text)
    return reply


def result_of(call: Call[T], reply: Reply) -> T:
    """Returns the reply's `data`, as the type that the call's class names."""
    shape: type[T] = get_args(call.__orig_bases__[0])[0]  # type: ignore[attr-defined]
    return msgspec.convert(checked(reply).data, shape, str_keys=True)


def all_of(listing: Listing[list[T]], send: Callable[[Request], Reply]) -> Iterator[T]:
    """Yields every item of a listing, fetched page by page."""
    for start in itertools.count(0, PAGE):
        if not (page := result_of(listing, send(replace(listing, start=start, limit=PAGE)))):
            return
        yield from page


class LineBuffer:
    """Cuts a stream of bytes into lines."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._skipping = False

    def __len__(self) -> int:
        return len(self._partial)

    def feed(self, data: bytes) -> Iterator[bytes]:
        *whole, rest = data.split(b"\n")
        for line in whole:
            if self._partial:
                line = bytes(self._partial) + line
                self._partial = bytearray()
            if not self._skipping:
                yield line
            self._skipping = False
        if not self._skipping:
            self._partial += rest

    def skip_line(self) -> bytes:
        """Drop the line under way, with all of it that is yet to come. Returns what had come."""
        start, self._partial, self._skipping = bytes(self._partial), bytearray(), True
        return start
