"""What the hosts that load a plugin of ours have in common.

A plugin sends `{"event", "session_id", "cwd", "untrusted", ...}` and gets `{"ok", "text", ...}`. It is a
copy, and outlives upgrades, so events and fields may only be added.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime

from boxmaker.bxcore import times
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.protocol.tools import TOOLS
from boxmaker.bxctl.hosts.logs import ChangedFile, Interjected, LogEntry, Prompted, Replied
from boxmaker.bxctl.hosts.outbox import Outbox
from boxmaker.bxctl.hosts.policy import OWN_PREFIX, SERVER, Policy
from boxmaker.bxctl.hosts.session import HostSession, Outcome

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from boxmaker.bxctl.hosts.link import Json

TOOL_PREFIX = f"{SERVER}_"
OWN_NAMES = {TOOL_PREFIX + name: OWN_PREFIX + name for name in TOOLS}
DONE = {"ok": True, "text": ""}


def heed_doubt(event: Json, session: HostSession) -> None:
    if event.get("untrusted"):
        session.mark("a tool call of which the hook was not told in time")


def judge(
    entries: Iterable[LogEntry], session: HostSession, folder: str | None, *, was_watched: bool = True
) -> None:
    causes = (session.policy.cause_in_log(entry, folder, was_watched=was_watched) for entry in entries)
    if cause := next(filter(None, causes), None):
        session.mark(cause)


def is_owner(account: str | None, outbox: Outbox) -> bool:
    """`account` is `PLATFORM:ID`, in a messenger."""
    with suppress(Misconfigured):  # which the session reports
        return account is not None and Policy(outbox.link.home).is_owner(account)
    return False


def speaker(account: str | None) -> Json:
    """By the account, since a display name could be the owner's."""
    return {"speaker": account.replace(":", "-", 1)} if account else {}


def store(entries: Sequence[LogEntry], session: HostSession, time: str | None, more: Json) -> None:
    """One turn. Its `Prompted` has the key."""
    words = [entry.words for entry in entries if isinstance(entry, Prompted | Interjected)]
    replies = [entry.words for entry in entries if isinstance(entry, Replied)]
    session.report(
        "\n\n".join(filter(None, words)),
        "\n\n".join(filter(None, replies)),
        key=next(entry.key for entry in entries if isinstance(entry, Prompted) and entry.key),
        time=time,
        files=[entry.path for entry in entries if isinstance(entry, ChangedFile)],
        **more,
    )


def offer(session: HostSession, outbox: Outbox) -> Json:
    from boxmaker.bxctl.hosts import tools
    from boxmaker.bxctl.hosts.launch import insist

    offered = [] if session.off else tools.definitions(bool(insist(outbox, {"op": "block"}).get("fleet")))
    return DONE | {"tools": offered}


def of_outcome(outcome: Outcome) -> Json:
    """`text` is for the model, and `notice` for the person."""
    return {"ok": True, "text": outcome.context, "notice": outcome.notice}


def changed_by(arguments: Json) -> Iterator[ChangedFile]:
    """The files of a call that edits: it names one, or gives a patch."""
    for name, value in arguments.items():
        if name in ("path", "filePath", "file_path") and isinstance(value, str):
            yield ChangedFile(value)
        elif name in ("patch", "patchText", "input"):
            paths = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", str(value))
            yield from map(ChangedFile, paths)


def time_of(seconds: float) -> str:
    return times.stamp(datetime.fromtimestamp(seconds, UTC))


def text_of(content: str | list[Json] | None) -> str:
    """Of a message, which may be in parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""
