"""Reads Hermes's history, which is one SQLite file for all sessions."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxcore.text import Json, load_json
from boxmaker.bxctl.capture import databases
from boxmaker.bxctl.capture.entries import ForkOf, InChat, InFolder, LogEntry, ReadOutside, UsedTool
from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.hosts.hermes import messages
from boxmaker.bxctl.sessions import forwarding

Told = dict[str, list[list[str]]]  # the steps of each turn, by its prompt

_SESSIONS = "SELECT * FROM sessions WHERE source NOT IN ('cron', 'subagent', 'tool') ORDER BY started_at"
_MESSAGES = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
_IN_PARTS = "\0json:"


def logs(path: Path) -> Iterator[SessionLog]:
    for file in databases.holding(path, "sessions", "messages"):
        told: dict[str, Told] = {}  # shared by a session and those that go on from it
        for session in databases.select(file, _SESSIONS):
            told[session["id"]] = told.get(session["parent_session_id"], defaultdict(list))
            yield SessionLog(file, session["id"], _entries, rows=_rows(file, session, told[session["id"]]))


def _rows(file: Path, session: Json, told: Told) -> Iterator[Json]:
    yield {"session": session}
    rows = databases.select(file, _MESSAGES, session["id"])
    kept = (row for row in rows if row.get("active", True) or row.get("compacted"))  # the rest was undone
    for turn in messages.by_turn(map(_decoded, kept)):
        yield {"turn": turn, "told": told}


def _decoded(row: Json) -> Json:
    content = row["content"] or ""
    try:
        parts = load_json(content.removeprefix(_IN_PARTS)) if content.startswith(_IN_PARTS) else content
        return row | {"content": parts, "tool_calls": load_json(row["tool_calls"] or "[]")}
    except ValueError:
        return row | {"content": "", "tool_calls": [{}]}


def _entries(row: Json, memo: Json) -> Iterator[LogEntry]:
    if session := row.get("session"):
        yield from _setting(session)
        return
    words, *steps = messages.steps_in(turn := row["turn"])
    entries = messages.entries(turn, forwarding.time_of(turn[0]["timestamp"]))
    # A branch and a compaction write earlier turns again, whole or only their start.
    if any(earlier[: len(steps)] == steps for earlier in row["told"][words]):
        entries = (entry for entry in entries if isinstance(entry, UsedTool | ReadOutside))
    row["told"][words].append(steps)
    yield from entries


def _setting(session: Json) -> Iterator[LogEntry]:
    if session["parent_session_id"]:
        yield ForkOf(session["parent_session_id"])
    if session["source"] not in messages.LOCAL_PLATFORMS:
        is_direct = session.get("chat_type") == "dm" and session["user_id"]
        yield InChat(f"{session['source']}:{session['user_id']}" if is_direct else None)
    elif folder := session.get("cwd"):
        yield InFolder(folder)
