"""Deleting sessions and what Honcho derived, in virtual time."""

import random

import pytest

from boxmaker.workers.honcho_sync.decide import Standing
from tests.honcho.model import PAIR, conclusion


@pytest.fixture
async def told(rig, autojump_clock):
    """A turn and an entry that will go. Honcho has dreamt of them, and of two that stay."""
    records = rig.log.turn("bad turn", "bad"), rig.log.edit(["bad entry"])
    rig.log.turn("good turn", "good")
    rig.log.edit(["good entry"])
    await rig.run()
    rig.honcho.answer("GET", "/v3/workspaces/agent/peers/agent/card", "", b"")  # which caches "no card"
    rig.honcho.dream("agent")
    return records


def known(rig):
    return sorted(rig.honcho.knowledge("agent"))


def waiting(rig):
    return [item.kind for item in rig.ledger.deletions()]


def quarantine(rig):
    rig.log.labels["bad"] = Standing(quarantined=True)
    rig.log.edit(removed=["bad entry"], quarantines="bad")


@pytest.mark.parametrize("dreams_off", [False, True])
async def test_a_forget_takes_the_deductions_and_the_card_along(rig, told, autojump_clock, dreams_off):
    rig.honcho.dreams_off = dreams_off
    rig.log.forget(*told, honcho_sessions=True)
    await rig.run()
    assert known(rig) == ["good entry", "good turn"] and not (rig.ledger.waiting or rig.ledger.failed)
    assert rig.honcho.workspaces["agent"].cards[PAIR] == ([] if dreams_off else ["good entry"])


async def test_deductions_go_though_the_entry_had_left_before(rig, told, autojump_clock):
    removal = rig.log.edit(removed=["bad entry"])
    await rig.run()
    assert "bad entry" in known(rig)
    rig.log.forget(told[1], removal)
    await rig.run()
    assert "bad entry" not in known(rig)


async def test_forgets_that_wait_together_cost_one_run_of_honchos_model(rig, told, autojump_clock):
    for record in told:
        rig.log.forget(record, honcho_sessions=True)
    await rig.run()
    assert sum(target.endswith("schedule_dream") for _, target, _ in rig.honcho.requests) == 1
    assert (known(rig), waiting(rig)) == (["good entry", "good turn"], [])


async def test_what_others_deduced_about_the_owner_stays(rig, told, autojump_clock):
    space = rig.honcho.workspaces["agent"]
    space.peers.add("other")
    space.conclusions.append(theirs := conclusion("theirs", "other", "owner", level="deductive"))
    quarantine(rig)
    await rig.run()
    assert [row for row in space.conclusions if row["level"] == "deductive"] == [theirs]


async def test_kept_sessions_go_with_a_later_forget(rig, told, autojump_clock):
    rig.log.forget(told[0])
    asked = len(rig.times)
    await rig.run()
    assert len(rig.times) == asked
    rig.log.forget(honcho_sessions=True, earlier=[told[0].seq])
    await rig.run()
    assert known(rig) == ["bad entry", "good entry", "good turn"]


async def test_a_deletion_waits_for_the_deriver_and_holds_up_nothing_else(rig, told, autojump_clock):
    rig.honcho.slow_deletion = True
    quarantine(rig)
    await rig.run(600)
    rig.restart()
    rig.log.edit(["new entry"])
    await rig.run(600)
    assert (waiting(rig), rig.sender.outages.last_error) == (["purge", "rebuild"], None)
    assert "new entry" in known(rig)
    rig.honcho.dream("agent")
    rig.honcho.finish_deletions()
    await rig.run(60)
    assert (known(rig), waiting(rig)) == (["good entry", "good turn", "new entry"], [])


async def test_a_dream_that_is_under_way_is_waited_for(rig, told, autojump_clock):
    rig.honcho.start_dream("agent")
    quarantine(rig)
    await rig.run(600)
    assert (known(rig), waiting(rig)) == (["good entry", "good turn"], ["rebuild"])
    rig.honcho.finish_dreams("agent")
    await rig.run(60)
    assert (known(rig), waiting(rig)) == (["good entry", "good turn"], [])


async def test_a_session_that_another_agent_makes_anew_is_not_deleted_twice(rig, autojump_clock):
    share = rig.log.edit(shared="ours")
    await rig.run()
    rig.honcho.slow_deletion, share.shared = True, ""
    rig.log.forget(share, honcho_sessions=True)
    await rig.run(600)
    rig.restart()
    rig.honcho.finish_deletions()
    theirs = b'{"messages": [{"content": "theirs", "peer_id": "other"}]}'
    rig.honcho.answer("POST", "/v3/workspaces/fleet/sessions/fleet/messages", "", theirs)
    await rig.run()
    assert (rig.said("fleet"), waiting(rig)) == (["theirs"], [])


def rewind(rig, *numbers):
    rig.log.labels["s"] = Standing(rewound=[*rig.log.labels.get("s", Standing()).rewound, *numbers])
    rig.log.turn(f"in place of {numbers[0]}", rewinds=list(numbers))


async def test_a_session_is_sent_anew_without_its_rewound_turns(rig, autojump_clock):
    for text in ("one", "two"):
        rig.log.turn(text)
    rig.log.turn("elsewhere", "other")
    await rig.run()
    rig.honcho.slow_deletion = True
    rewind(rig, 2)
    await rig.run(60)
    rig.log.turn("four")
    rewind(rig, 4)
    rig.restart()
    await rig.run(60)
    rig.honcho.slow_deletion = False
    rig.honcho.finish_deletions()
    await rig.run()
    assert rig.said(session="s") == ["one", "in place of 2", "in place of 4"]
    assert rig.said(session="other") == ["elsewhere"] and not (rig.ledger.waiting or rig.ledger.failed)
    asked = len(rig.times)
    rig.restart()
    await rig.run()
    assert len(rig.times) == asked


@pytest.mark.parametrize(("fault", "deletes"), [("refuse", False), (45, True)])
async def test_a_rewind_deletes_a_session_only_if_the_turn_may_be_there(rig, autojump_clock, fault, deletes):
    rig.log.turn("one")
    await rig.run()
    rig.honcho.next_writes.append(fault)
    rig.log.turn("two")
    await rig.run(0.001)
    rewind(rig, 2)
    await rig.run()
    assert rig.said() == ["one", "in place of 2"]
    assert any(method == "DELETE" for method, _, _ in rig.honcho.requests) == deletes


@pytest.mark.parametrize("seed", range(8))
async def test_nothing_is_left_whatever_fails_dreams_or_restarts(
    rig, told, autojump_clock, monkeypatch, seed
):
    chance, honcho = random.Random(seed), rig.honcho
    honcho.slow_deletion = True
    faults = [None] * 15 + ["refuse", "drop", "500-before", "500-after", "429"]
    monkeypatch.setattr(honcho, "fault_for", lambda *request: chance.choice(faults))
    quarantine(rig) if seed % 2 else rig.log.forget(*told, honcho_sessions=True)
    events = [
        rig.restart,
        honcho.finish_deletions,
        lambda: honcho.start_dream("agent"),
        lambda: honcho.finish_dreams("agent"),
    ]
    for _ in range(15):
        chance.choice(events)()
        await rig.run(chance.choice([0.1, 5, 100]))
        assert waiting(rig) or not [text for text in known(rig) if "bad" in text]
    honcho.finish_dreams("agent")
    faults[:], honcho.slow_deletion = [None], False
    honcho.finish_deletions()
    await rig.run()
    assert (known(rig), waiting(rig)) == (["good entry", "good turn"], [])
