"""Every host's record of a conversation is read as these entries."""

from collections.abc import Container, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from boxmaker.bxcore import times
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.link.connection import session_id


class LogEntry:
    """An entry is one thing that happened in a session."""


Stream = Iterator[LogEntry]


class InFolder(LogEntry):
    """What follows happened in this folder."""

    def __init__(self, folder: str, branch: object = None) -> None:
        if "\0" in folder:
            raise ValueError("no folder has a NUL in its name")
        self.folder = folder
        self.branch = branch[:1000] if isinstance(branch, str) and branch not in ("", "HEAD") else None


class InChat(LogEntry):
    """What follows came through a messenger. `account` is `PLATFORM:ID`, and None in a group."""

    def __init__(self, account: str | None, *, is_shared: bool = False) -> None:
        self.account = account
        self.is_shared = is_shared  # others write there too


class ForkOf(LogEntry):
    """The session carries the context of another, and so its labels.

    With `copied`, the turns so far are that session's, although their prompts did not say so.
    """

    def __init__(self, session: str, *, copied: bool = False) -> None:
        self.copied = copied
        self.session = session_id(session)


class Prompted(LogEntry):
    """A turn starts. `words` are the owner's unless a `NotOwners` follows, and may be empty.

    `session` is given for a turn that a fork has copied from its parent, and `key` by a host whose
    log is rewritten, so that counting its prompts would use a key twice.
    """

    def __init__(
        self, words: str, time: str | float | None = None, session: str | None = None, key: str | None = None
    ) -> None:
        self.words = words
        self.key = key
        self.time = None
        with suppress(TypeError, ValueError, OverflowError, OSError):
            if isinstance(time, int | float):  # seconds
                time = datetime.fromtimestamp(time, UTC).isoformat()
            self.time = times.restamp(time or "")
        self.session = session and session_id(session)


class NotOwners(LogEntry):
    """The prompt just given is not the owner's."""


class Scripted(NotOwners):
    """A script gave the prompt, with nobody at it."""


class Relayed(NotOwners):
    """An agent wrote the prompt: in the session `writer` if the host names it, or else as the `draft`."""

    def __init__(self, draft: str, writer: str | None = None) -> None:
        self.draft = draft
        self.writer = writer and session_id(writer)


class Drafted(LogEntry):
    """The agent wrote a plan or a task, which may come back as a prompt. `draft` is its fingerprint."""

    def __init__(self, draft: str) -> None:
        self.draft = draft


class Interjected(LogEntry):
    """The owner answered a question. `offered` has the agent's options, as `turns.offered` gives them."""

    def __init__(self, words: str, offered: Container[str]) -> None:
        self.words = words
        self.offered = offered


class Replied(LogEntry):
    def __init__(self, words: str) -> None:
        self.words = words


class UsedTool(LogEntry):
    """The agent called a tool: `mcp__SERVER__TOOL` for MCP, with a script as `command` and a page as `url`.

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
    """The agent changed a file. With `failed`, this takes back an earlier entry for the same path."""

    def __init__(self, path: str, *, failed: bool = False) -> None:
        self.path = path
        self.failed = failed


class Rewound(LogEntry):
    """The owner took back the last turns."""

    def __init__(self, turns: int) -> None:
        self.turns = turns


class Compacted(LogEntry):
    """Earlier messages have left the model's context, and with them what we had injected."""


def readings(stream: Stream) -> Stream:
    """Keeps only the entries that may have brought outside text before the model."""
    return (entry for entry in stream if isinstance(entry, UsedTool | ReadOutside))
