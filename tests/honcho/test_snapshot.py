"""A ledger that opens from its snapshot is the ledger that its lines make."""

import msgspec
import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.workers.honcho_sync.decide import digests_of
from boxmaker.workers.honcho_sync.ledger import file
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import Decided, Doubted
from boxmaker.workers.honcho_sync.ledger.state import LedgerState
from tests.honcho.records import AFTER


@pytest.fixture
async def saved(rig, autojump_clock, monkeypatch):
    """The snapshot of a ledger with items in every state."""
    monkeypatch.setattr(file, "SNAPSHOT_EVERY", 1)
    rig.ledger.add(Doubted(AFTER, 0))
    rig.honcho.next_writes += ["422", "drop"]
    forgotten = [rig.log.turn("Fails", "a"), rig.log.turn("Goes", "b"), rig.log.edit(["Likes tea"])][1:]
    rig.log.turn("Skipped", reply=None)
    rig.log.turn("Stays", "c")
    rig.log.edit(["Likes jam"])
    late = rig.log.edit(["Likes rye"])
    await rig.run()
    rig.log.forget(*forgotten, honcho_sessions=True)
    await rig.run()
    rig.honcho.always = "500"
    cancelled = rig.log.turn("Cancelled")
    rig.log.turn("Waits", "d")
    await rig.run(1)
    rig.log.forget(late, cancelled)
    await rig.intake.catch_up()
    rig.path.with_name("snapshot").unlink()
    Ledger(rig.path, rig.path.with_name("snapshot")).begin()
    return rig.path.with_name("snapshot")


def state_of(ledger):
    state = {name: getattr(ledger, name) for name in vars(LedgerState()) if name != "_rules"}
    state |= {"settled": [ledger.settled.outcomes, ledger.settled.blocks], "purged": [*ledger.purged.items()]}
    state["conclusions"] = [(digests, items) for digests, items in ledger.conclusions.items() if items]
    return msgspec.to_builtins(state | {"skips": dict(ledger.skips)})


async def test_every_part_of_the_state_is_in_it_and_only_the_rest_is_replayed(
    rig, saved, autojump_clock, monkeypatch
):
    monkeypatch.setattr(file, "SNAPSHOT_EVERY", 1000)
    ledger = Ledger(rig.path)
    ledger.add(last := Decided("last", "turn", 99, skip="why"))
    ledger.commit()
    whole, replayed, apply = state_of(Ledger(rig.path)), [], Ledger.apply
    monkeypatch.setattr(Ledger, "apply", lambda self, line: (replayed.append(line), apply(self, line)))
    assert (state_of(Ledger(rig.path, saved)), replayed) == (whole, [last])
    assert all(whole.values())


async def test_it_keeps_no_digest_that_the_ledger_has_blanked(rig, saved, autojump_clock):
    assert digests_of("Likes rye")[0].encode() in saved.read_bytes()
    rig.honcho.always = None
    await rig.run()
    kept = [
        text
        for text in ("tea", "jam", "rye")
        if digests_of(f"Likes {text}")[0].encode() in saved.read_bytes()
    ]
    assert kept == ["jam"] and Ledger(rig.path, saved)._lines_in_snapshot


async def test_it_counts_only_while_both_files_are_as_they_were(rig, saved, autojump_clock, monkeypatch):
    lines, content = rig.path.read_bytes(), saved.read_bytes()
    for damaged in (content[:-1], content.replace(b"agent", b"other"), b""):
        saved.write_bytes(damaged)
        assert state_of(Ledger(rig.path, saved)) == state_of(Ledger(rig.path))
    saved.write_bytes(content)
    for changed in (lines[: lines.index(b"\n", 900) + 1], lines.replace(b"agent", b"other")):
        rig.path.write_bytes(changed)
        assert state_of(Ledger(rig.path, saved)) == state_of(Ledger(rig.path))
    for damaged, number in (
        (lines.replace(b"doubted", b"doubtex"), 2),
        (lines + b"{\n", lines.count(b"\n") + 1),
    ):
        rig.path.write_bytes(damaged)
        with pytest.raises(Misconfigured, match=f"line {number}: "):
            Ledger(rig.path, saved)
    rig.path.unlink()
    monkeypatch.undo()
    Ledger(rig.path, saved).begin()
    assert not saved.exists()
