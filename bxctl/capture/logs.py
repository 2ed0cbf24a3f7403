"""A log is a host's own record of a conversation. It is read whole, or on from where a hook last stopped."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from boxmaker.bxcore.text import Json, load_json
from boxmaker.bxctl.capture.entries import LogEntry, ReadOutside
from boxmaker.bxctl.link.connection import session_id

_SQLITE = b"SQLite format 3"


class Position(TypedDict, total=False):
    offset: int
    memo: Json
    was_empty: bool  # when its session began, so none of it is an unseen past


class SessionLog:
    """Reads one session's entries from the JSON lines of `path`, or else from `rows`, as of a database.

    `parse(record, memo)` gives a record's entries, and may raise on one that it does not understand. The memo
    is its own. It is saved between hooks, so it must hold no text, except under keys that start with `_`.
    A subagent's log has its parent's `session`, and counts only for what it read.
    """

    def __init__(
        self,
        path: Path,
        session: str,
        parse: Callable[[Any, Json], Iterable[LogEntry]],
        *,
        rows: Iterable[object] | None = None,
        of_subagent: bool = False,
    ) -> None:
        self.path = path
        self.session = session_id(session)
        self.of_subagent = of_subagent
        self.line = 0
        self.broken_lines: list[int] = []
        self._parse = parse
        self._rows = rows

    def entries(self, position: Position | None = None) -> Iterator[LogEntry]:
        """Yields those after `position`, which is moved along. Raises OSError."""
        position = {} if position is None else position
        records = _lines(self.path, position) if self._rows is None else self._rows
        memo = dict(position.get("memo", {}))
        for self.line, record in enumerate(records, 1):
            try:
                yield from self._parse(load_json(record) if isinstance(record, bytes) else record, memo)
            except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
                if isinstance(record, bytes) and not record.strip():
                    continue
                self.broken_lines.append(self.line)
                if any(sign in str(record) for sign in ('tool_use"', '_call"', '"toolCalls"')):
                    yield ReadOutside("a damaged tool call in the transcript")
        position["memo"] = {key: value for key, value in memo.items() if not key.startswith("_")}

    def goes_on_from(self, position: Position) -> bool:
        """Tells whether the log was read up to `position`, and the host has not rewritten that since."""
        if not (offset := position.get("offset")):
            return self._rows is None and position.get("was_empty", False)
        with suppress(OSError), self.path.open("rb", buffering=0) as file:
            file.seek(offset - 1)
            return len(seam := file.read(2)) == 1 or b"\n" in seam
        return True  # it may come back


def log_of_entries(session: str, entries: Iterable[LogEntry]) -> SessionLog:
    """Makes a log of what a plugin has sent."""
    return SessionLog(Path(), session, lambda entry, _: [entry], rows=entries)


def first_records(path: Path) -> Iterator[Json]:
    """Reads the first records of a file, so that a reader can tell whether its host wrote it."""
    return islice(filter(None, map(object_in, _lines(path, {}))), 20)


def head_of(path: Path) -> Json:
    """Returns the first record of a file of JSON lines, and nothing for any other file."""
    with suppress(OSError):
        if path.name.lower().endswith((".jsonl", ".jsonl.zst")):
            return next(first_records(path), {})
    return {}


def files_at(path: Path) -> list[Path]:
    return sorted(path.rglob("*.json*")) if path.is_dir() else [path]


def object_in(written: object) -> Json:
    """Parses a JSON object, such as a call's arguments. Anything else gives an empty one."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := load_json(written) if isinstance(written, bytes | str) else written, dict):
            return value
    return {}


def databases_at(path: Path, *tables: str) -> list[Path]:
    """Returns the databases that have these tables: `path`, or those directly in it."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix in (".db", ".sqlite") and set(tables) <= _tables(file)]


def select(path: Path, query: str, *values: object) -> Iterator[dict[str, Any]]:
    """Yields the rows of a query, while the host may be running. Raises OSError."""
    import sqlite3  # only now, since hooks import the readers too

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            yield from map(dict, database.execute(query, values))
    except sqlite3.Error as error:
        raise OSError(None, str(error), str(path)) from None


def _lines(path: Path, position: Position) -> Iterator[bytes]:
    if path.suffix == ".zst":  # its session is over, so no hook follows it
        from boxmaker.bxctl.capture.packed import Unpacker

        yield from Unpacker(path).zstd_lines()
        return
    with path.open("rb", buffering=1 << 16) as file:
        file.seek(position.setdefault("offset", 0))
        for line in file:
            if not line.endswith(b"\n") and not object_in(line):
                return  # it is still being written
            position["offset"] += len(line)
            yield line


def _tables(path: Path) -> set[str]:
    with path.open("rb") as file:
        is_database = file.read(len(_SQLITE)) == _SQLITE
    return {row["name"] for row in select(path, "SELECT name FROM sqlite_master")} if is_database else set()
