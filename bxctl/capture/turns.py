"""Builds `turn` requests. A hook and an import arrive at the same keys, so each turn is stored once."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NotRequired, TypedDict

from boxmaker.bxcore import text
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture import context, projects
from boxmaker.bxctl.capture.entries import ChangedFile, Interjected, LogEntry, NotOwners, Relayed, Replied

LONGEST_SIDE = 300_000  # characters of a prompt or a reply, so that both fit a request line however escaped
MOST_FILES, LONGEST_PATH = 200, 1000
# How hosts begin a prompt that carries an agent's plan, and how Claude Code goes on after the plan.
_BEFORE_PLAN = (
    "Implement the following plan:|PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan.*"
)
_AFTER_PLAN = "If you need specific details from before exiting plan mode"


class Turn(TypedDict):
    """A turn is built up as the request that will store it."""

    op: str
    session: str
    key: str
    time: str | None
    project: str | None
    user: str
    from_owner: bool
    reply: str | None
    files: NotRequired[list[str]]
    branch: NotRequired[str | None]
    host: NotRequired[str | None]
    rewinds: NotRequired[list[str]]
    speaker: NotRequired[str | None]
    untrusted: NotRequired[bool]
    private: NotRequired[bool]  # then it keeps nothing of the agent's, which may repeat that text


def fingerprint(words: str) -> str:
    """Digests a prompt without what is private, since a short secret can be guessed from a digest."""
    return text.digest(text.comparable(text.without_private(words)))


def key_of(digest: str, occurrence: int | str) -> str:
    """Makes a key of a prompt's words and how often the session has had them: hooks are given no ids."""
    return f"prompt-{digest}-{occurrence}"


def opened(session: str, words: str, key: str, time: str | None, folder: str | None) -> Turn:
    public = text.without_private(words).strip()
    return {
        "op": "turn",
        "session": session,
        "user": clipped(public),
        "reply": None,
        "from_owner": bool(public) and is_owners(words),
        "time": time,
        "project": projects.project_of(folder),
        "key": key,
        "private": text.has_private(words),
    }


def is_owners(words: str) -> bool:
    """Tells whether a prompt may be the owner's, as far as its words show."""
    return not (context.may_be_wrapped(words) or re.match(_BEFORE_PLAN, words))


def place(turn: Turn, host: str, folder: str | None) -> None:
    """Notes the host of a live turn, and the branch that its folder is on now."""
    turn["host"] = turn.get("host") or host or None
    turn["branch"] = projects.branch_of(folder) or turn.get("branch")


def plan_in(prompt: str) -> Iterator[Relayed]:
    """Yields an entry if the prompt carries an agent's plan."""
    if opening := re.match(_BEFORE_PLAN, prompt):
        # The plan itself may name any transcript, so only the last one named is the host's.
        plan, found, rest = prompt[opening.end() :].rpartition(_AFTER_PLAN)
        named = found and re.match(r".*[/\\]([\w-]+)\.jsonl", rest)
        yield Relayed(fingerprint(plan if found else rest), named[1] if named else None)


def offered(questions: Iterable[Json]) -> list[str]:
    """Digests the options that an agent gave. Hosts join several choices with commas, so those part them."""
    options = (option for question in questions for option in question.get("options") or ())
    labels = (str(option.get("label") if isinstance(option, dict) else option) for option in options)
    return [fingerprint(part) for label in labels for part in label.split(", ")]


def extend(turn: Turn, entry: LogEntry, folder: str | None) -> None:
    """Add to a turn what an entry has for it, if anything."""
    if turn.get("private") and not isinstance(entry, Interjected | NotOwners):
        return
    if isinstance(entry, Replied):
        turn["reply"] = _joined(turn.get("reply"), context.own_words(entry.words)) or None
    elif isinstance(entry, NotOwners):
        turn["from_owner"] = False
    elif isinstance(entry, Interjected):
        turn["private"] = turn.get("private") or text.has_private(entry.words)
        answer = text.without_private(entry.words).strip()
        typed = ", ".join(part for part in answer.split(", ") if fingerprint(part) not in entry.offered)
        if typed != answer:
            turn["reply"] = _joined(turn.get("reply"), f"(The owner chose: {answer})")
        turn["from_owner"] = turn.get("from_owner") or bool(typed and not turn["user"])
        turn["user"] = _joined(turn["user"], typed)
    elif isinstance(entry, ChangedFile) and "\0" not in entry.path:
        files, path = turn.setdefault("files", []), _within_checkout(entry.path, folder)
        if not entry.failed:
            files.append(path)
        elif path in files:
            files.remove(path)


def end_with(turn: Turn, last: str) -> None:
    """Add the agent's last words, of which a transcript that lags may have given none, or some, or all."""
    known, last = turn.get("reply") or "", context.own_words(last)
    bare_known, bare_last = "".join(known.split()), "".join(last.split())
    if not bare_known.endswith(bare_last):
        turn["reply"] = clipped(last) if bare_last.startswith(bare_known) else _joined(known, last)


def finished(turn: Turn) -> Turn | None:
    """Returns the request that stores a turn, unless there is nothing to it."""
    words, reply = turn["user"], turn.get("reply")
    if not reply and (not words or (words[0] == "/" and re.match(r"/[\w:.-]+(\s|\Z)", words))):
        return None  # a command such as /model, which no model saw
    request = turn.copy()
    request.pop("private", None)
    if files := [path[-LONGEST_PATH:] for path in dict.fromkeys(request.pop("files", []))]:
        request["files"] = files[:MOST_FILES]
    request["key"] = stored_key(turn["key"], reply or words)
    return request


def stored_key(key: str, reply: str) -> str:
    """A turn with no prompt goes by its reply: not all that sets an agent going fires a hook to count it."""
    return f"reply-{fingerprint(reply)}" if key.startswith(key_of(fingerprint(""), "")) else key


def clipped(side: str) -> str:
    """Cuts out the middle of a long prompt or reply: how it ended matters as much as how it began."""
    half = LONGEST_SIDE // 2
    return side if len(side) <= LONGEST_SIDE else f"{side[: half - 3]}\n…\n{side[-half:]}"


def _joined(known: str | None, more: str) -> str:
    return clipped("\n\n".join(filter(None, (known, more))))


def _within_checkout(path: str, folder: str | None) -> str:
    if not folder:
        return path
    whole = projects.real_path(os.path.join(folder, path))
    root = projects.checkout_of(folder) or projects.real_path(folder)
    return text.encodable(str(whole.relative_to(root) if whole.is_relative_to(root) else whole))
