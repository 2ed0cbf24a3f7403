"""Notices damage to tantivy's files. It writes checksums, but never looks at them."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore.durable import FILE_MODE

SEGMENT_FILES = ("idx", "pos", "term", "store", "fast", "fieldnorm")
BLOCK = 1 << 18

Checked = dict[str, tuple[int, int]]  # for each sound file, its size and the time of its last change


def verify(folder: Path, known: Checked) -> Checked:
    """Checks the files in use that are not `known`, and keeps them private."""
    listing = folder / "meta.json"
    checked = {str(listing): _signature(str(listing))}
    for segment in json.loads(listing.read_bytes())["segments"]:
        deletes = [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
        for ending in [*SEGMENT_FILES, *deletes]:
            path = f"{folder}/{segment['segment_id'].replace('-', '')}.{ending}"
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
        footer = json.loads(file.read(length))
        file.seek(0)
        crc = 0
        for start in range(0, size, BLOCK):
            crc = zlib.crc32(file.read(min(BLOCK, size - start)), crc)
    if crc != footer["crc"]:
        raise ValueError("a wrong checksum")
    return _signature(path)
