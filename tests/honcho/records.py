"""Records and settings for the tests that need no service."""

import os

from boxmaker.bxcore.protocol.records import Edit, Entry, Turn
from boxmaker.bxcore.settings import HonchoSettings, Workspaces

BEGAN = "2026-03-01T12:00:00.000Z"
BEFORE = "2026-03-01T11:59:59.999Z"
AFTER = "2026-03-02T08:00:00.000Z"


def settings(url="http://127.0.0.1:9", **workspaces):
    return HonchoSettings(
        url=url, owner="owner", agent="agent", workspaces=Workspaces(fleet="fleet", **workspaces)
    )


def common():
    labels = {"class_": "private", "untrusted": False}
    return {"time": AFTER, "session": "s", "delivery": os.urandom(12).hex(), "sync": True, **labels}


def turn(user="Hello", **fields):
    return Turn(**common() | {"turn": 1, "user": user, "reply": "Hi", "speaker": "owner"} | fields)


def edit(added=(), removed=(), file="user.md", **fields):
    def entries(texts):
        return [text if isinstance(text, Entry) else Entry(file, text, at) for at, text in enumerate(texts)]

    changes = {"added": entries(added), "removed": entries(removed)}
    return Edit(**common() | {"id": "e", "action": "add", "to": file, "answer": ""} | changes | fields)
