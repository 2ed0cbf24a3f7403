"""Histories that take days to come about, written by hand."""

import json
from datetime import UTC, datetime, timedelta

from boxmaker.bxcore import times

KILN = "The kiln is fired on Mondays."


def log_recalls(service, *hits, days_ago=(1, 2, 3), session="reader"):
    folder = service.file("recalls")
    folder.mkdir(exist_ok=True)
    for days in days_ago:
        time = times.stamp(datetime.now(UTC) - timedelta(days=days))
        with (folder / f"{time[:10]}.jsonl").open("a") as file:
            print(json.dumps({"time": time, "session": session, "query": "q", "hits": hits}), file=file)


def popular(service, text):
    """Have the note that holds `text` recalled on three days."""
    [note] = [row for row in service.admin(op="tiers").data if row["tier"] == "note" and row["text"] == text]
    log_recalls(service, {"kind": "noted", "session": note["session"], "record": 0, "id": note["id"]})
    return note["id"]


def run_job(service, **fields):
    reply = service.admin(op="job-run", name="tier", **fields)
    assert reply.ok, reply.text
    return reply.data


def entries(service, file="memory.md"):
    return [row["text"] for row in service.admin(op="tiers").data if row.get("file") == file]


def staged(service):
    return service.admin(op="waiting").data["staged"]
