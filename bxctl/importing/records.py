"""Streams the records of a large JSON file, so that only one is in memory."""

from collections.abc import Iterator
from typing import IO, Any

import ijson  # type: ignore[import-untyped]

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.capture.packed import LARGEST_RECORD

CHUNK = 1 << 16  # characters
DEEPEST = 200  # levels of lists and objects
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def records_in(place: str, file: IO[bytes]) -> Iterator[Any]:
    """Yields the items of a list, or the one value of a file that is no list."""
    with text.open_text(file) as stream:
        reader, builder, depth = _Reader(place, stream), ijson.ObjectBuilder(), 0
        try:
            for position, (event, value) in enumerate(ijson.basic_parse(reader, use_float=True)):
                if event == ("end_array" if position else "start_array") and not depth:
                    continue  # the list around them
                builder.event(event, value)
                if (depth := depth + _STEPS.get(event, 0)) > DEEPEST:
                    raise Failure(Code.TOO_LARGE, f"{place} is nested over {DEEPEST} levels deep")
                if not depth:
                    yield builder.value
                    builder, reader.unfinished = ijson.ObjectBuilder(), 0
        except ijson.JSONError as error:
            cause = str(error).strip().partition("\n")[0]
            raise Failure(Code.BAD_REQUEST, f"{place} is damaged or cut short ({cause})") from None


class _Reader:
    """Gives the parser sound UTF-8, and no more than one record may have."""

    def __init__(self, place: str, stream: IO[str]) -> None:
        self._place, self._stream = place, stream
        self.unfinished = 0  # characters read since the last record ended

    def read(self, size: int) -> bytes:
        if self.unfinished >= LARGEST_RECORD:
            raise Failure(Code.TOO_LARGE, f"{self._place} has a record of over {LARGEST_RECORD >> 20} MiB")
        # Ever more at once, since the parser starts a long string again with each chunk.
        chunk = self._stream.read(size and max(CHUNK, self.unfinished))
        while "\\" in chunk[-12:] and (more := self._stream.read(12)):  # so that no escape is cut in two
            chunk += more
        if text.undecoded_line(chunk):
            raise Failure(Code.BAD_REQUEST, f"{self._place} is not UTF-8; import it as it was downloaded")
        self.unfinished += len(chunk)
        return text.mended(chunk).encode()
