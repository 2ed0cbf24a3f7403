"""Entries as conclusions, in virtual time."""

import pytest

from boxmaker.bxcore.protocol.sync import HonchoSession
from boxmaker.workers.honcho_sync.decide import digests_of
from tests.honcho.records import BEFORE

TEA = "Likes tea"


def held(rig, workspace="agent"):
    return rig.honcho.conclusions(workspace)


async def test_a_removal_deletes_the_conclusion_about_its_own_peer(rig, autojump_clock):
    rig.log.edit([TEA], file="user.md")
    rig.log.edit([TEA], file="memory.md")
    rig.log.edit(removed=[TEA], file="user.md")
    await rig.run()
    assert held(rig) == [("agent", TEA)]


async def test_a_removal_deletes_nothing_in_a_former_workspace(rig, autojump_clock):
    rig.log.edit([TEA])
    await rig.run()
    rig.restart(trusted="other")
    rig.log.edit(removed=[TEA])
    asked = len(rig.times)
    await rig.run()
    assert (held(rig), len(rig.times), rig.ledger.waiting) == ([("owner", TEA)], asked, {})


async def test_a_removal_deletes_the_latest_of_two_alike(rig, autojump_clock):
    rig.log.edit([TEA, TEA])
    await rig.run()
    first, _ = rows = rig.honcho.workspaces["agent"].conclusions
    rig.log.edit(removed=[TEA], sync=False, time=BEFORE)
    await rig.run()
    assert rows == [first]


@pytest.mark.parametrize("fault", ["500-before", "500-after", "drop", 80, 150])
async def test_an_entry_that_comes_goes_and_returns_is_there_once(rig, autojump_clock, fault):
    rig.honcho.next_writes += [fault, fault, fault]
    rig.log.edit([TEA, "*"])
    rig.log.edit(removed=[TEA])
    rig.log.edit([TEA])
    await rig.run()
    assert sorted(held(rig)) == [("owner", "*"), ("owner", TEA)] and not rig.ledger.waiting


async def test_an_unknown_outcome_is_found_beyond_the_first_page(rig, autojump_clock):
    rig.honcho.next_writes.append("drop")
    rig.log.edit([TEA])
    await rig.run(0.001)
    rows = rig.honcho.workspaces["agent"].conclusions
    rows += [rows[0] | {"id": str(number), "content": str(number)} for number in range(150)]
    await rig.run()
    assert held(rig).count(("owner", TEA)) == rig.ledger.sent == 1


async def test_a_removal_finds_a_conclusion_whose_id_the_ledger_has_wrong(rig, autojump_clock):
    rig.log.edit([TEA])
    await rig.run()
    rig.honcho.workspaces["agent"].conclusions[0]["id"] = "sent-again-after-the-backup"
    rig.log.edit(removed=[TEA])
    await rig.run()
    assert held(rig) == []


async def test_a_long_entry_is_split_and_all_its_parts_are_deleted(rig, autojump_clock):
    rig.honcho.next_writes.append("drop")
    rig.log.edit([text := "図" * 9000])
    await rig.run()
    assert "".join(part for _, part in held(rig)) == text
    rig.log.edit(removed=[text])
    await rig.run()
    assert held(rig) == []


async def test_an_entry_beyond_all_reason_fails_clearly(rig, autojump_clock):
    rig.log.edit(["x" * 900_000])
    await rig.run()
    assert [item.reason for item in rig.ledger.failed.values()] == [
        "the entry would make over 100 conclusions"
    ]


async def test_a_failed_entry_that_was_removed_cannot_be_retried(rig, autojump_clock):
    rig.honcho.next_writes.append("422")
    rig.log.edit([TEA])
    await rig.run()
    assert rig.ledger.failed
    rig.log.edit(removed=[TEA])
    await rig.run()
    rig.restart()
    assert not rig.ledger.failed


@pytest.mark.parametrize("fault", [None, "drop", "500-before", "429", 80])
@pytest.mark.parametrize("removed", [False, True])
async def test_a_forget_during_an_outage_deletes_the_conclusion_and_then_its_digest(
    rig, autojump_clock, fault, removed
):
    rig.log.edit(["Stays"])
    await rig.run()
    rig.honcho.next_writes.append(fault)
    erased = [rig.log.edit([TEA])]
    await rig.run(0.001)
    rig.honcho.always = "refuse"
    erased += [rig.log.edit(removed=[TEA])] if removed else []
    await rig.run(1)
    rig.log.forget(*erased)
    await rig.run(1)
    rig.restart()
    rig.honcho.always = None
    await rig.run()
    assert held(rig) == [("owner", "Stays")]
    assert digests_of(TEA)[0] not in rig.path.read_text() and digests_of("Stays")[0] in rig.path.read_text()
    rig.restart()
    assert not rig.ledger.waiting and not rig.ledger.unscrubbed


async def test_a_forgotten_turn_is_cancelled_and_says_whether_honcho_may_have_it(rig, autojump_clock):
    rig.honcho.next_writes.append("drop")
    turns = [rig.log.turn("attempted")]
    await rig.run(0.001)
    rig.honcho.always = "refuse"
    turns.append(rig.log.turn("never left"))
    await rig.run(1)
    rig.log.forget(*turns)
    await rig.intake.catch_up()
    holders = [rig.ledger.sessions_holding({turn.seq}) for turn in turns]
    assert (rig.ledger.cancelled, holders) == (2, [[HonchoSession("agent", "s")], []])
