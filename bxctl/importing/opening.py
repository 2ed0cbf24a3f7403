"""Reading a file that may be too large to hold at once."""

import io
import json
from pathlib import Path
from typing import IO

OPENING = 1 << 16  # characters by which a file's kind is told


def open_text(file: IO[bytes]) -> IO[str]:
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, "surrogateescape" if "8" in encoding else "replace")


def opening_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with open_text(path.open("rb")) as file:
        return file.read(OPENING)
