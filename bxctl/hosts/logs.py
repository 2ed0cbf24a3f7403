"""A host's own record of a conversation, read as entries that are the same for every host."""

from __future__ import annotations

import json
from pathlib import Path

from boxmaker.bxcore import text, times
from boxmaker.bxctl.hosts.link import session_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from boxmaker.bxctl.hosts.link import Json


class LogEntry:
    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


class InFolder(LogEntry):
    """What follows happened in this folder."""

    def __init__(self, folder: str) -> None:
        if "\0" in folder:
            raise ValueError("no folder has a NUL in its name")
        self.folder = folder


class InChat(LogEntry):
    """What follows came through a messenger. `account` is `PLATFORM:ID`, and None in a group."""

    def __init__(self, account: str | None) -> None:
        self.account = account


class ForkOf(LogEntry):
    """The session carries the context of another, and so its labels.

    With `copied`, the turns so far are that session's, although their prompts did not say so.
    """

    def __init__(self, session: str, *, copied: bool = False) -> None:
        self.copied = copied
        self.session = session_id(session)


class Prompted(LogEntry):
    """A turn starts. `words` are the owner's alone, and empty if something else set the agent going.

    `session` is given for a turn that a fork has copied from its parent, and `key` by a host whose
    log is rewritten, so that counting its prompts would use a key twice.
    """

    def __init__(
        self, words: str, time: str | None = None, session: str | None = None, key: str | None = None
    ) -> None:
        self.words = words
        self.key = key
        self.time = stamp(time)
        self.session = session and session_id(session)


class Interjected(LogEntry):
    """More of the owner's words within a turn, such as the answer to a question."""

    def __init__(self, words: str) -> None:
        self.words = words


class Replied(LogEntry):
    def __init__(self, words: str) -> None:
        self.words = words


class UsedTool(LogEntry):
    """An MCP tool is named `mcp__SERVER__TOOL`; a shell's script is `command`, and a page's address `url`.

    With `outside`, the tool reads outside content unless the owner's lists say otherwise.
    """

    def __init__(self, name: str, arguments: object = None, *, outside: bool = False) -> None:
        self.name = name
        self.arguments: Json = arguments if isinstance(arguments, dict) else {}
        self.outside = outside


class ReadOutside(LogEntry):
    """A stranger's text came before the model by no tool. `cause` is `KIND` or `KIND: details`."""

    def __init__(self, cause: str) -> None:
        self.cause = cause


class ChangedFile(LogEntry):
    """With `failed`, it takes back an earlier entry for the same path."""

    def __init__(self, path: str, *, failed: bool = False) -> None:
        self.path = path
        self.failed = failed


class Rewound(LogEntry):
    """The owner took back the last turns."""

    def __init__(self, turns: int) -> None:
        self.turns = turns


class SessionLog:
    """The entries of one session. Records are the JSON lines of `path`, or else `rows`, as of a database.

    `parse(record, memo)` gives a record's entries, and may raise on one that it does not understand. The memo
    is its own. It is saved between hooks, so it must hold no text, except under keys that start with `_`.
    A subagent's log has its parent's `session`, and counts only for what it read.
    """

    def __init__(
        self,
        path: Path,
        session: str,
        parse: Callable[[Json, Json], Iterable[LogEntry]],
        *,
        rows: Iterable[Json] | None = None,
        of_subagent: bool = False,
    ) -> None:
        self.path = path
        self.session = session_id(session)
        self.of_subagent = of_subagent
        self.line = 0
        self.broken_lines: list[int] = []
        self._parse = parse
        self._rows = rows

    def entries(self, position: Json | None = None) -> Iterator[LogEntry]:
        """Those after `position`, which is moved along. Raises OSError."""
        position = {} if position is None else position
        records: Iterable[Json | str] = self._lines(position) if self._rows is None else self._rows
        memo = dict(position.get("memo", {}))
        for self.line, record in enumerate(records, 1):
            try:
                yield from self._parse(json.loads(record) if isinstance(record, str) else record, memo)
            except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
                if isinstance(record, str) and not record.strip():
                    continue
                self.broken_lines.append(self.line)
                if any(sign in str(record) for sign in ('tool_use"', '_call"', '"toolCalls"')):
                    yield ReadOutside("a damaged tool call in the transcript")
        position["memo"] = {key: value for key, value in memo.items() if not key.startswith("_")}

    def goes_on_from(self, position: Json) -> bool:
        """False if it has not been read yet, or if the host has since rewritten what was read."""
        if not (offset := position.get("offset")):
            return False
        try:
            with self.path.open("rb", buffering=0) as file:
                file.seek(offset - 1)
                seam = file.read(2)
        except OSError:
            return True  # it may come back
        return len(seam) == 1 or b"\n" in seam

    def _lines(self, position: Json) -> Iterator[str]:
        with self.path.open("rb", buffering=1 << 16) as file:
            if not text.is_utf8(file.read(4)):  # an editor has saved it anew
                yield from text.decode(self.path.read_bytes()).split("\n")
                return
            file.seek(position.setdefault("offset", 0))
            for line in file:
                content = line.decode(errors="surrogateescape").lstrip("\ufeff")
                if not line.endswith(b"\n") and not _is_json(content):
                    return  # it is still being written
                position["offset"] += len(line)
                yield content


def first_records(path: Path, most: int = 20) -> Iterator[Json]:
    """By which a host's reader knows a file for its own."""
    found: list[Json] = []

    def keep(record: Json, _: Json) -> Iterator[LogEntry]:
        found.append(dict(record.items()))
        yield LogEntry()

    for _ in zip(range(most), SessionLog(path, "", keep).entries(), strict=False):
        if found:
            yield found.pop()


def stamp(time: str | None) -> str | None:
    try:
        return times.restamp(time) if time else None
    except (TypeError, ValueError, OverflowError):
        return None


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
