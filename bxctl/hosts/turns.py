"""Building `turn` requests. A hook and an import arrive at the same keys, so each turn is stored once."""

from __future__ import annotations

import os
import re

from boxmaker.bxcore import text
from boxmaker.bxctl.hosts import context, projects
from boxmaker.bxctl.hosts.logs import ChangedFile, Interjected, LogEntry, Replied

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

LONGEST_SIDE = 300_000  # characters of a prompt or a reply, so that both fit a request line however escaped
MOST_FILES, LONGEST_PATH = 200, 1000


def fingerprint(words: str) -> str:
    """Without what is private, since a short secret can be guessed from a digest."""
    return text.digest(text.comparable(text.encodable(text.without_private(words))))


def key_of(digest: str, occurrence: int | str) -> str:
    """By the prompt's words and how often the session has had them: hosts give hooks no ids to go by."""
    return f"prompt-{digest}-{occurrence}"


def opened(session: str, words: str, key: str, time: str | None, folder: str | None) -> Json:
    public = text.without_private(words).strip()
    return {
        "op": "turn",
        "session": session,
        "user": public[:LONGEST_SIDE],
        "reply": None,
        "from_owner": bool(public) and not context.has_stray_tag(words),
        "time": time,
        "project": projects.project_of(folder),
        "key": key,
    }


def extend(turn: Json, entry: LogEntry, folder: str | None) -> None:
    """Add to a turn what an entry has for it, if anything."""
    if isinstance(entry, Replied):
        turn["reply"] = _joined(turn.get("reply"), context.own_words(entry.words)) or None
    elif isinstance(entry, Interjected):
        turn["from_owner"] = turn.get("from_owner") or not turn["user"]
        turn["user"] = _joined(turn["user"], text.without_private(entry.words).strip())
    elif isinstance(entry, ChangedFile) and "\0" not in entry.path:
        files, path = turn.setdefault("files", []), _within_checkout(entry.path, folder)
        if not entry.failed:
            files.append(path)
        elif path in files:
            files.remove(path)


def end_with(turn: Json, last: str) -> None:
    """Add the agent's last words, of which a transcript that lags may have given none, or some, or all."""
    known, last = turn.get("reply") or "", context.own_words(last)
    bare_known, bare_last = "".join(known.split()), "".join(last.split())
    if not bare_known.endswith(bare_last):
        turn["reply"] = last[:LONGEST_SIDE] if bare_last.startswith(bare_known) else _joined(known, last)


def finished(turn: Json) -> Json | None:
    """The request that stores a turn, unless there is nothing to it."""
    words, reply = turn["user"], turn.get("reply")
    if not reply and (not words or (words[0] == "/" and re.match(r"/[\w:.-]+(\s|\Z)", words))):
        return None  # a command such as /model, which no model saw
    request = {name: value for name, value in turn.items() if name != "files"}
    if files := [path[-LONGEST_PATH:] for path in dict.fromkeys(turn.get("files", ()))]:
        request["files"] = files[:MOST_FILES]
    if turn["key"].startswith(key_of(fingerprint(""), "")):
        # Not all that sets an agent going fires a hook, so these cannot be counted alike.
        request["key"] = f"reply-{fingerprint(reply or words)}"
    return request


def _joined(known: str | None, more: str) -> str:
    whole = f"{known}\n\n{more}" if known and more else known or more
    half = LONGEST_SIDE // 2  # how it ended matters as much as how it began
    return whole if len(whole) <= LONGEST_SIDE else f"{whole[: half - 3]}\n…\n{whole[-half:]}"


def _within_checkout(path: str, folder: str | None) -> str:
    if not folder:
        return path
    whole = projects.real_path(os.path.join(folder, path))
    root = projects.checkout_of(folder) or projects.real_path(folder)
    return text.encodable(str(whole.relative_to(root) if whole.is_relative_to(root) else whole))
