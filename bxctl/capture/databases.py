"""Reads the history that a host keeps in SQLite, while the host may be running."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

SUFFIXES = (".db", ".sqlite")
_HEADER = b"SQLite format 3"


def holding(path: Path, *tables: str) -> list[Path]:
    """Returns the databases that have these tables: `path`, or those directly in it."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix in SUFFIXES and set(tables) <= _tables(file)]


def select(path: Path, query: str, *values: object) -> Iterator[dict[str, Any]]:
    """Yields the rows of a query, or raises OSError."""
    import sqlite3  # only now, since hooks import the readers too

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            yield from map(dict, database.execute(query, values))
    except sqlite3.Error as error:
        raise OSError(None, str(error), str(path)) from None


def _tables(path: Path) -> set[str]:
    with path.open("rb") as file:
        if file.read(len(_HEADER)) != _HEADER:
            return set()
    return {row["name"] for row in select(path, "SELECT name FROM sqlite_master")}
