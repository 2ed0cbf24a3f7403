"""One of every kind of write, on a home that holds a little of everything."""

import re
import time
from typing import NamedTuple

from tests.faults.rig import FLAGGED, LIMIT, PEERS, Rig, tool, turn

PROBE = "probe"  # a session that `outcome` leaves out, for a harness's own writes
UNTRUSTED = {"untrusted": True}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


class Ids(NamedTuple):
    edit: str
    consolidation: str
    staged: str
    note: str
    diverted: str


def furnish(root):
    """The moment of a home at rest, and the ids of what it holds."""
    with Rig(root) as rig:
        rig.start()
        time.sleep(0.002)  # so that all that follows is later than the ledger's `began`
        replies = rig.ask_all(
            [
                tool("a", "add", file="memory.md", text="Kiln fires on Mondays"),
                tool("a", "add", file="memory.md", text="Van is blue"),
                tool("a", "add", file="user.md", text="Likes pears"),
                tool("a", "add", file="memory.md", text="Shop opens late"),
                tool(
                    "a",
                    "consolidate",
                    file="memory.md",
                    entries=[{"action": "move", "old": "Shop opens late"}],
                ),
                tool("a", "add", file="user.md", text="Cycles daily", labels={"review": True}),
                tool("a", "note", text="Clay arrives in Zürich"),
                tool("web", "add", file="user.md", text="Collects stamps", labels=UNTRUSTED),
                tool("b", "add", file="memory.md", text="Glaze holds cobalt"),
                tool("b", "add", file="user.md", text="Avoids cobalt dust"),
                tool("b", "add", file="user.md", text="Sells cobalt bowls", labels={"review": True}),
                tool("b", "note", text="Order cobalt soon"),
                turn("a", "Bins go out tonight"),
                turn("b", "Where is the cobalt?"),
                {"op": "recall", "session": "b", "query": "cobalt"},
            ]
        )
        assert all(reply["ok"] for reply in replies)
        notes = {view["note"]["text"]: view["note"]["id"] for view in rig.ask(op="notes")["data"]}
        rig.sync()
        state, honcho = rig.moment
    ids = replies[1]["edit"], replies[4]["edit"], replies[5]["pending"]
    return (state.holding(state.contents()), honcho), Ids(
        *ids, notes["Clay arrives in Zürich"], notes["Collects stamps"]
    )


def _keyed(action, session="a", **args):
    return tool(session, action, key="k", **args)


def _hand_edit(name, old, new):
    def edit(rig):
        rig.save(name, rig.read(name).replace(old, new))
        return rig.ask(op="checkpoint")  # it answers once every hand edit is journalled

    return edit


def _note_after_a_save(rig):
    rig.save("notes.md", rig.read("notes.md"))
    return rig.ask(_keyed("note", text="Wheel squeaks"))


_STEPS = [
    {"action": "rewrite", "old": "Van is blue", "text": "Van is red"},
    {"action": "move", "old": "Kiln fires on Mondays"},
    {"action": "drop", "old": "Glaze holds cobalt"},
    {"action": "new", "text": "Wheel squeaks"},
]
_FLAGGED_STEPS = [{"action": "new", "text": "Wheel squeaks"}, {"action": "new", "text": FLAGGED}]

# Each gives a request, or a function that does the write on a rig.
WRITES = {
    "add": lambda ids: _keyed("add", file="memory.md", text="Wheel squeaks"),
    "replace": lambda ids: _keyed("replace", file="memory.md", old="Van is blue", text="Van is red"),
    "remove": lambda ids: _keyed("remove", file="user.md", old="Likes pears"),
    "note": lambda ids: _keyed("note", text="Wheel squeaks\nnear Zürich"),
    "superseding note": lambda ids: _keyed("note", text="Clay is late", supersedes=ids.note),
    "consolidate": lambda ids: _keyed("consolidate", file="memory.md", entries=_STEPS),
    "untrusted add": lambda ids: _keyed("add", "new", file="user.md", text="Wheel squeaks", labels=UNTRUSTED),
    "secret replace": lambda ids: _keyed(
        "replace", "new", file="user.md", old="Likes pears", text="Likes figs", labels={"class": "secret"}
    ),
    "flagged consolidate": lambda ids: _keyed("consolidate", file="user.md", entries=_FLAGGED_STEPS),
    "add to a full file": lambda ids: _keyed("add", file="user.md", text="Wheel squeaks. " * (LIMIT // 15)),
    "add of what is there": lambda ids: _keyed("add", file="user.md", text="Likes pears"),
    "turn": lambda ids: turn("a", "Wheel squeaks", key="k"),
    "mark": lambda ids: {"op": "mark", "session": "a", "untrusted": True},
    "share": lambda ids: {"op": "share", "session": "a", "text": "Wheel squeaks", "key": "k"},
    "stage": lambda ids: _keyed("add", file="user.md", text="Wheel squeaks", labels={"review": True}),
    "accept": lambda ids: {"op": "accept", "id": ids.staged},
    "reject": lambda ids: {"op": "reject", "id": ids.staged},
    "undo": lambda ids: {"op": "undo", "id": ids.edit},
    "undo of a move": lambda ids: {"op": "undo", "id": ids.consolidation},
    "trust": lambda ids: {"op": "trust", "id": ids.diverted},
    "trust of a session": lambda ids: {"op": "decide-session", "id": "web", "verdict": "trust"},
    "approved add": lambda ids: _keyed("add", "web", file="user.md", text="Hums", labels={"approved": True}),
    "pin": lambda ids: {"op": "pin", "id": ids.note},
    "promote": lambda ids: {"op": "promote", "id": ids.diverted},
    "discard": lambda ids: {"op": "discard", "id": ids.note},
    "job": lambda ids: {
        "op": "job-write",
        "job": "tier",
        "args": {"action": "add", "file": "memory.md", "text": "Clay arrives in Zürich"},
        "promotes": [ids.note],
        "key": "k",
    },
    "quarantine": lambda ids: {"op": "quarantine", "session": "b"},
    "forget": lambda ids: {"op": "forget", "text": "cobalt"},
    "hand edit": lambda ids: _hand_edit("memory.md", "Van is blue", "Van is red"),
    "hand edit of a note": lambda ids: _hand_edit("notes.md", "Clay arrives", "Sand arrives"),
    "note after a save": lambda ids: _note_after_a_save,
}


def perform(rig, write):
    return write(rig) if callable(write) else rig.ask(write)


def has_key(write):
    return not callable(write) and bool(write.get("key"))


def outcome(rig):
    """All that the home holds, without the times and ids that differ between two runs of one write."""
    waiting, sessions = (reply["data"] for reply in rig.ask_all([{"op": "waiting"}, {"op": "sessions"}]))
    log = [record for record in rig.records(rig.home.session_log) if record["session"] != PROBE]
    return {
        "entries": {name: rig.entries(name) for name in PEERS},
        "notes": [(_TIME.sub("", header), text) for header, text in rig.notes()],
        "journal": [(edit["session"], edit["action"]) for edit in rig.records(rig.home.journal)],
        "log": [(record["type"], record.get("user")) for record in log if record["type"] != "labels"],
        "staged": [staged["args"] for staged in waiting["staged"]],
        "unreviewed": [view["note"]["text"] for view in waiting["notes"]],
        # A label may rise without its write, so only one that rose alone counts here.
        "labels": {
            it["id"]: (it["class"], it["untrusted"]) for it in sessions if it["id"] in ("a", "b", "web")
        },
        "queries": [recall.query for recall in rig.store.recalls.recalls() if recall.session != PROBE],
        "the text to forget": any(b"cobalt" in (data or b"") for data in rig.disk.state.contents().values()),
    }
