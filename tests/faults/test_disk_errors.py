"""Make each call that touches the disk fail in turn, for every kind of write."""

import errno
import os
from contextlib import suppress
from itertools import product

import pytest

from boxmaker.bxcore.errors import Failure
from tests.faults.effort import effort
from tests.faults.rig import Rig, check_agreement, tool, turn
from tests.faults.writes import PROBE, WRITES, has_key, outcome, perform

CHANGES = ("create", "open", "write", "truncate", "rename", "unlink")
# For each trouble: its error, the calls that meet it, and whether it goes on until it is mended.
TROUBLES = {
    "a full disk": (errno.ENOSPC, ("create", "write"), True),
    "a read-only home": (errno.EROFS, CHANGES, True),
    "a disk that is away": (errno.EIO, (*CHANGES, "sync"), True),
    "one failed sync": (errno.EIO, ("sync",), False),
    "one failed call": (errno.EIO, CHANGES, False),
}
QUICK = [
    *product(["consolidate", "turn"], TROUBLES),
    *product(["forget"], ["a full disk", "one failed sync"]),
]


class Trouble:
    def __init__(self, kind, after):
        self.errno, self._calls, self._lasts = TROUBLES[kind]
        self._to_go = after
        self.met = None

    def __call__(self, call, path):
        if call in self._calls:
            self._to_go -= 1
            if self._to_go == -1 or (self._to_go < 0 and self._lasts):
                self.met = self.met or f"the {call} of /{path}"
                raise OSError(self.errno, os.strerror(self.errno), path)


def probes(rig):
    return [it["user"] for it in rig.records(rig.home.session_log) if it["session"] == PROBE and "user" in it]


def check_reads_go_on(rig):
    block, log, recalled = rig.ask_all(
        [{"op": "block"}, {"op": "log"}, {"op": "recall", "session": PROBE, "query": "Bins"}]
    )
    assert "Van is" in block["text"] or "Kiln" in block["text"]
    assert log["data"]
    assert recalled.get("hits"), recalled


@pytest.mark.parametrize(("name", "kind"), effort(QUICK, list(product(WRITES, TROUBLES))))
def test_a_disk_error_is_reported_harms_nothing_and_ends_with_its_cause(root, furnished, name, kind):
    moment, ids = furnished
    write = WRITES[name](ids)
    with Rig(root, moment) as rig:
        before = outcome(rig.start())
        perform(rig, write)
        after = outcome(rig)

    for point in range(1000):
        with Rig(root, moment) as rig:
            rig.start()
            rig.disk.before_call = trouble = Trouble(kind, point)
            reply = perform(rig, write)
            if not (where := trouble.met):
                assert point
                return
            if not reply["ok"]:
                assert reply["code"] == "storage" and os.strerror(trouble.errno) in reply["text"], where
            check_reads_go_on(rig)
            during = rig.ask(turn(PROBE, "During the trouble"))

            rig.disk.before_call = lambda call, path: None
            assert rig.ask(turn(PROBE, "After the trouble"))["ok"], where
            acknowledged = ["During the trouble"] * during["ok"] + ["After the trouble"]
            state, honcho = rig.moment

            rig.tend()
            found = outcome(rig)
            # A label rises and a hand edit stands, whatever the disk says.
            if reply["ok"] or "is journalled" in reply["text"] or name.startswith(("mark", "hand edit")):
                assert found == after, where
            else:
                assert found == before, where
            if has_key(write) or found == before or name == "mark":
                assert perform(rig, write)["ok"], where
            assert outcome(rig) == after and probes(rig) == acknowledged, where
            check_agreement(rig)
            mended, _ = rig.moment
        with Rig(root, (mended.synced_only(), None)) as rig:
            assert outcome(rig.start()) == after, where

        # The failed write may have reached the disk after all, and the machine may stop before any other.
        *_, all_kept = mixes = list(state.after_power_loss())
        for left in effort([mixes[0], all_kept], [*mixes[:: len(mixes) // 6 + 1], all_kept]):
            with Rig(root, (left, honcho)) as rig:
                assert outcome(rig.start()) in ([after] if reply["ok"] else [before, after]), where
                assert probes(rig) == acknowledged, where


@pytest.mark.parametrize("kind", TROUBLES)
@pytest.mark.parametrize("name", effort(["turn"], ["turn", "replace", "share", "quarantine", "forget"]))
def test_sync_pauses_on_a_disk_error_and_then_sends_everything_once(root, furnished, name, kind):
    moment, ids = furnished
    for point in range(1000):
        with Rig(root, moment) as rig:
            assert perform(rig.start(), WRITES[name](ids))["ok"]
            rig.disk.before_call = trouble = Trouble(kind, point)
            for _ in range(2):
                with suppress(OSError, Failure):  # what the worker's loops pause on
                    rig.sync()
            if not trouble.met:
                assert point
                return
            rig.disk.before_call = lambda call, path: None
            check_agreement(rig)
            state, honcho = rig.moment
        with Rig(root, (state.synced_only(), honcho)) as rig:
            check_agreement(rig.start())


def test_a_note_that_a_full_disk_held_up_is_indexed_all_the_same(root, furnished):
    def no_room_for_notes(call, path):
        if call == "write" and "notes.md" in path:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with Rig(root, furnished[0]) as rig:
        rig.start().disk.before_call = no_room_for_notes
        assert "is journalled" in rig.ask(tool("a", "note", text="Wheel squeaks"))["text"]
        rig.search(["wheel"])  # the index moves past that edit

        rig.disk.before_call = lambda call, path: None
        rig.tend()
        assert rig.search(["wheel"]) == [["Wheel squeaks"]]


def test_a_mark_made_by_hand_counts_even_while_the_journal_cannot_take_it(root, furnished):
    def no_room(call, path):
        if call == "write":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with Rig(root, furnished[0]) as rig:
        rig.start().ask(tool("a", "note", text="Wheel squeaks"))
        rig.save("notes.md", rig.read("notes.md").replace("\nWheel", " · untrusted\nWheel"))
        rig.disk.before_call = no_room
        assert rig.ask(op="recall", session="a", query="Wheel")["hits"] == []
        rig.disk.before_call = lambda call, path: None
        assert [hit["untrusted"] for hit in rig.ask(op="recall", session="a", query="Wheel")["hits"]] == [
            True
        ]
