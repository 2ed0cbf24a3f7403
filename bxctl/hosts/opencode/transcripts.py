"""Reads OpenCode's history, which is one SQLite file for all sessions."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from boxmaker.bxcore.text import Json, load_json
from boxmaker.bxctl.capture import databases
from boxmaker.bxctl.capture.entries import LogEntry
from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.hosts.opencode import messages

_SESSIONS = "SELECT id, parent_id, directory, time_created FROM session ORDER BY time_created"
_MESSAGES = """
    SELECT message.id, message.time_created, message.data AS info, part.data AS part
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
# Nothing names a fork's parent, but its copies are older than itself, and as old as their originals.
_ORIGINALS = """
    SELECT message.time_created, session_id FROM message JOIN session ON session.id = session_id
    WHERE message.time_created >= session.time_created
"""


def logs(path: Path) -> Iterator[SessionLog]:
    for file in databases.holding(path, "session", "message", "part"):
        sessions = {row["id"]: row for row in databases.select(file, _SESSIONS)}
        originals = {row["time_created"]: row["session_id"] for row in databases.select(file, _ORIGINALS)}
        roots: dict[str, str] = {}
        for name, session in sessions.items():
            roots[name] = roots.get(session["parent_id"], session["parent_id"]) or name
            rows = _rows(file, session, originals, roots[name])
            yield SessionLog(file, roots[name], _entries, rows=rows, of_subagent=roots[name] != name)


def _rows(file: Path, session: Json, originals: dict[int, str], root: str) -> Iterator[Json]:
    for _, group in groupby(databases.select(file, _MESSAGES, session["id"]), key=lambda row: row["id"]):
        first, *_ = rows = list(group)
        is_copy = first["time_created"] < session["time_created"]
        yield {
            "session": root,
            "folder": session["directory"],
            "origin": originals.get(first["time_created"]) if is_copy else None,
            "info": first["info"],
            "parts": [row["part"] for row in rows],
        }


def _entries(row: Json, memo: Json) -> Iterator[LogEntry]:
    message = row | {"info": load_json(row["info"]), "parts": list(map(load_json, row["parts"]))}
    return messages.entries(message, row["session"])
