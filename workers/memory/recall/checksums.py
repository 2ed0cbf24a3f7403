"""Notices damage to tantivy's files. It writes checksums, but never looks at them."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from boxmaker.bxcore.durable import FILE_MODE

SEGMENT_FILES = ("idx", "pos", "term", "store", "fast", "fieldnorm")
BLOCK = 1 << 18

Checked = dict[str, tuple[int, int]]  # for each sound file, its size and the time of its last change


class _Deletes(Struct):
    opstamp: int


class _Segment(Struct):
    segment_id: str
    deletes: _Deletes | None = None


class _Listing(Struct):
    segments: list[_Segment]


class _Footer(Struct):
    crc: int


def verify(folder: Path, known: Checked) -> Checked:
    """Check the files in use that are not `known`, and keep them private. Raises ValueError or OSError."""
    listing = folder / "meta.json"
    checked = {str(listing): _signature(str(listing))}
    for segment in msgspec.json.decode(listing.read_bytes(), type=_Listing).segments:
        for ending in [*SEGMENT_FILES, *([f"{segment.deletes.opstamp}.del"] if segment.deletes else [])]:
            path = f"{folder}/{segment.segment_id.replace('-', '')}.{ending}"
            checked[path] = known.get(path) or _verified(path)
    for name in os.listdir(folder):
        if (path := f"{folder}/{name}") not in known:
            with suppress(OSError):  # on a read-only disk
                os.chmod(path, FILE_MODE)
    return checked


def are_untouched(checked: Checked) -> bool:
    try:
        return all(_signature(path) == seen for path, seen in checked.items())
    except OSError:
        return False


def _signature(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _verified(path: str) -> tuple[int, int]:
    """Checks a segment's file, which is its data, a JSON footer, the footer's length and a magic number."""
    with open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        size = file.seek(-8 - length, os.SEEK_END)
        footer = msgspec.json.decode(file.read(length), type=_Footer)
        file.seek(0)
        crc = 0
        for start in range(0, size, BLOCK):
            crc = zlib.crc32(file.read(min(BLOCK, size - start)), crc)
    if crc != footer.crc:
        raise ValueError("a wrong checksum")
    return _signature(path)
