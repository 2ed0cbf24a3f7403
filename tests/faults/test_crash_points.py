"""Stop each kind of write before every call that touches the disk, lose what was not synced, and restart."""

import random
import shutil
from typing import NamedTuple

import pytest

from tests.faults.effort import SOAK, effort
from tests.faults.rig import Rig, check_agreement
from tests.faults.writes import WRITES, has_key, outcome, perform
from tests.service import snapshot

SAMPLED = effort(4, 250)  # for each write, of the mixes between all lost and all kept


class Crash(NamedTuple):
    where: str
    moment: tuple
    acknowledged: bool


class Run(NamedTuple):
    """A write that was left to finish, with every moment at which it might have been stopped."""

    write: object
    before: dict
    after: dict
    reply: dict
    crashes: list[Crash]


def watch(rig, crashes, is_acknowledged, prefix=""):
    def note(call, path):
        crashes.append(Crash(f"{prefix}before the {call} of /{path}", rig.moment, is_acknowledged()))

    rig.disk.before_call = note


def record(root, furnished, name, ignores_sync=lambda path: False):
    moment, ids = furnished
    write, crashes, reply = WRITES[name](ids), [], None
    with Rig(root, moment) as rig:
        before = outcome(rig.start())
        rig.disk.ignores_sync = ignores_sync
        watch(rig, crashes, lambda: bool(reply))
        reply = perform(rig, write)
        crashes.append(Crash("after the answer", rig.moment, True))
        rig.sync()
        rig.tend()
        crashes.append(Crash("at rest", rig.moment, True))
        after = outcome(rig)
        assert snapshot(root) == rig.disk.state.contents(), "something was written past bxcore.durable"
    assert reply["ok"] and after != before
    return Run(write, before, after, reply, crashes)


def aftermaths(crashes, sampled=SAMPLED):
    """What each crash may leave: all that was written (a kill), only what was synced, and mixes."""
    ends, mixes = {}, {}
    for crash in crashes:  # a later one takes the place of its twin, as it has promised more
        state, honcho = crash.moment
        for how, left, among in (
            ("killed", state, ends),
            ("power lost", state.synced_only(), ends),
            *(("power lost, some kept", mix, mixes) for mix in state.after_power_loss()),
        ):
            among[left.identity(), honcho] = Crash(f"{how} {crash.where}", (left, honcho), crash.acknowledged)
    others = [
        crash
        for key, crash in mixes.items()
        if key not in ends or crash.acknowledged > ends[key].acknowledged
    ]
    return [*ends.values(), *random.Random(0).sample(others, min(sampled, len(others)))]


def check_restart(root, run, crash):
    with Rig(root, crash.moment) as rig:
        found = outcome(rig.start())
        if crash.acknowledged or found != run.before:
            assert found == run.after, crash.where
        assert not [path for path in rig.disk.state.names if path.endswith(".new")], crash.where
        if has_key(run.write) or found == run.before:
            reply = perform(rig, run.write)
            assert reply["text"] == run.reply["text"] and outcome(rig) == run.after, crash.where
        check_agreement(rig)
        state, honcho = rig.moment
    # What was found or repeated has now been shown to a client, so it must last, synced before or not.
    with Rig(root, (state.synced_only(), honcho)) as rig:
        assert outcome(rig.start()) == run.after, f"{crash.where}, and the power lost after the restart"
        check_agreement(rig)


@pytest.mark.parametrize("name", WRITES)
def test_a_write_is_whole_or_absent_and_there_once_acknowledged(root, furnished, name):
    run = record(root, furnished, name)
    for crash in aftermaths(run.crashes):
        check_restart(root, run, crash)


@pytest.mark.parametrize("name", effort(["consolidate", "forget"], WRITES))
def test_recovery_can_itself_be_stopped_anywhere(root, furnished, name):
    run, again = record(root, furnished, name), []
    for crash in aftermaths(run.crashes, effort(0, 10)):
        with Rig(root, crash.moment) as rig:
            watch(
                rig, again, lambda crash=crash: crash.acknowledged, f"in the recovery from ({crash.where}) "
            )
            rig.start()
    crashes = aftermaths(again)
    for crash in random.Random(0).sample(crashes, min(len(crashes), effort(10, 60))):
        check_restart(root, run, crash)


@pytest.mark.parametrize("name", effort(["note", "consolidate"], [n for n in WRITES if "hand" not in n]))
def test_a_hand_edit_between_the_crash_and_the_restart_is_kept(root, furnished, name):
    run = record(root, furnished, name)

    def as_edited(found):
        entries = {
            file: {*texts, "Typed by hand"} - {"Avoids cobalt dust"}
            for file, texts in found["entries"].items()
        }
        return entries, sorted([("", "Jotted by hand"), *found["notes"]])

    for crash in aftermaths(run.crashes, effort(4, 40)):
        with Rig(root, crash.moment) as rig:
            for file in ("memory.md", "user.md"):
                kept = [entry for entry in rig.entries(file) if entry != "Avoids cobalt dust"]
                rig.save(file, "\n§\n".join(["Typed by hand", *kept]))
            rig.disk.save(
                "memory/notes.md", "§\nJotted by hand\n".encode() + (root / "memory/notes.md").read_bytes()
            )
            found = outcome(rig.start())
            allowed = [run.after] if crash.acknowledged else [run.before, run.after]
            entries = {file: set(texts) for file, texts in found["entries"].items()}
            assert (entries, sorted(found["notes"])) in map(as_edited, allowed), crash.where
            check_agreement(rig)


def test_the_first_start_can_be_stopped_anywhere(root, furnished):
    crashes = []
    with Rig(root) as rig:
        watch(rig, crashes, lambda: False)
        before = outcome(rig.start())
        rig.disk.before_call = lambda call, path: None
        write = WRITES["turn"](None)
        reply = perform(rig, write)
        run = Run(write, before, outcome(rig), reply, crashes)
    for crash in aftermaths(crashes):
        check_restart(root, run, crash)


@pytest.mark.parametrize("name", effort(["consolidate", "forget"], WRITES))
def test_the_index_follows_the_logs_whether_it_was_left_behind_or_ahead(root, furnished, name):
    run, index = record(root, furnished, name), root.with_name("index")
    first, last = run.crashes[0], run.crashes[-1]
    queries = ["wheel", "cobalt", "clay", "kiln", "shop", "stamps", "figs"]
    for crash in [first, last, *(aftermaths(run.crashes, 0)[::4] if SOAK else []), first]:
        with Rig(root, crash.moment) as rig:
            if index.exists():
                shutil.move(index, rig.home.index)
            texts = [document.text.strip() for document in rig.start().index.everything()]
            for query, found in zip(queries, rig.search(queries), strict=True):
                holding = [sorted(t for t in side if query in t.lower()) for side in (found, texts)]
                assert holding[0] == holding[1], crash.where
            shutil.move(rig.home.index, index)


@pytest.mark.parametrize(
    ("name", "unsynced"),
    [
        ("add", "memory/journal.jsonl"),
        ("add", "memory/.memory.md.new"),
        ("add", "memory"),
        ("note", "memory/notes.md"),
        ("turn", "sessions/log.jsonl"),
        ("turn", "memory/honcho-ledger.jsonl"),
        ("forget", "sessions/.log.jsonl.new"),
        ("forget", "memory/recalls"),
    ],
)
def test_the_harness_fails_when_a_sync_is_taken_out(root, furnished, name, unsynced):
    run = record(root, furnished, name, lambda path: path == unsynced)
    with pytest.raises(AssertionError):
        for crash in reversed(aftermaths(run.crashes, 0)):
            check_restart(root, run, crash)
