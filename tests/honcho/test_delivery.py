"""Turns and faults, in virtual time. A request times out after 30 seconds and settles in 60 more."""

import pytest

from boxmaker.workers.honcho_sync.decide import Standing
from boxmaker.workers.honcho_sync.honcho import Honcho, Trouble
from boxmaker.workers.honcho_sync.ledger.records import Retried
from tests.honcho import model, records
from tests.honcho.model import CRASHING_MARKS, REFUSED_MARKS, mark
from tests.honcho.records import AFTER, BEFORE

HOURS = 3600


async def test_a_turn_arrives_with_its_time_and_the_agent_observing(rig, autojump_clock):
    rig.log.turn("yes")
    rig.log.turn("yes")
    await rig.run()
    rows = [(row["peer_id"], row["content"], row["created_at"]) for row in rig.honcho.messages("agent", "s")]
    assert rows == [("owner", "yes", AFTER), ("agent", "Hi", AFTER)] * 2
    assert rig.honcho.workspaces["agent"].sessions["s"]["agent"] == {"observe_others": True}


async def test_old_turns_are_decided_on_their_sessions_next_report_and_not_before(rig, autojump_clock, capfd):
    for session in ("s", "s", "other"):
        rig.log.turn("old", session, time=BEFORE, sync=False)
    await rig.run()
    assert not rig.ledger.items
    rig.log.turn("new", turn=4)
    await rig.run()
    assert (rig.ledger.skips, rig.said()) == ({"the turn is from before sync began": 2}, ["new"])
    assert "session s has no turn 3" in capfd.readouterr().err


async def test_an_edit_from_before_sync_began_is_counted_and_not_lost_from_sight(rig, autojump_clock):
    rig.log.edit(["Likes tea"], time=BEFORE)
    rig.log.edit(shared="News", time=BEFORE)
    await rig.run()
    assert (rig.ledger.skips, rig.times) == ({"the edit is from before sync began": 2}, [])


@pytest.mark.parametrize("fault", ["refuse", "429", "500-before", "500-after", "502", "drop", 31, 89])
async def test_a_backlog_arrives_once_and_in_order_whatever_one_request_meets(rig, autojump_clock, fault):
    texts = [f"turn {number} " for number in range(230)]
    texts[100] = "word " * 6000
    for text in texts:
        rig.log.turn(text, "team:room.7")
    rig.honcho.next_writes += [None, fault]
    await rig.run()
    assert "".join(rig.said()) == "".join(texts)
    assert (rig.ledger.sent, rig.honcho.faults_met) == (230, [fault])


async def test_a_turn_too_long_for_one_request_arrives_whole(rig, autojump_clock):
    rig.log.turn(text := "0123456789" * 300_000)
    rig.honcho.next_writes += [None, "500-before"]
    await rig.run()
    assert "".join(rig.said()) == text and rig.ledger.sent == 1


async def test_texts_that_honcho_chokes_on_are_made_sendable(rig, autojump_clock):
    text = " ".join(mark(name)[:3] + "\0" + mark(name)[3:] for name in REFUSED_MARKS + CRASHING_MARKS)
    rig.log.turn(text)
    rig.log.edit([text])
    await rig.run()
    assert (rig.ledger.sent, rig.writes) == (2, 2)


async def test_an_unknown_outcome_is_not_sent_again_before_it_has_settled_even_after_a_restart(
    rig, autojump_clock
):
    rig.log.turn("once")
    rig.honcho.next_writes.append(50)
    await rig.run(1)
    rig.restart()
    await rig.run()
    assert (rig.said(), rig.writes) == (["once"], 1)


async def test_a_write_that_stored_nothing_need_not_settle_after_a_restart(rig, autojump_clock):
    rig.log.turn("once")
    rig.honcho.next_writes.append("429")
    await rig.run(1)
    rig.restart()
    await rig.run(1)
    assert rig.said() == ["once"]


async def test_retry_after_holds_every_request(rig, autojump_clock):
    rig.log.turn("a")
    rig.log.edit(["b"])
    rig.honcho.always = "429"
    await rig.run(100)
    assert [time - rig.times[0] for time in rig.times] == [0, pytest.approx(90)]


@pytest.mark.parametrize("fault", ["refuse", "500", "503", "401", "404", "307"])
async def test_a_long_outage_fails_nothing_and_costs_two_log_lines(rig, autojump_clock, fault, capfd):
    rig.log.edit(["gone"])
    await rig.run()
    rig.log.edit(["kept"], ["gone"])
    rig.log.turn("private words")
    rig.honcho.always = fault
    await rig.run(HOURS / 2)
    assert len(rig.ledger.waiting) == 3 and len(rig.times) < HOURS / 2 / 5
    assert not any("elsewhere" in target for _, target, _ in rig.honcho.requests)
    rig.honcho.always = None
    await rig.run(100)
    assert (rig.said(), rig.honcho.conclusions("agent")) == (["private words"], [("owner", "kept")])
    down, back = capfd.readouterr().err.splitlines()
    assert "on hold" in down and "works again" in back and rig.sender.outages.last_error is None


async def test_conclusions_wait_out_the_embedding_provider_while_turns_go_on(rig, autojump_clock, capfd):
    rig.honcho.embedding_down = True
    for number in range(4):
        rig.log.edit([f"fact {number}"])
        rig.log.turn("words")
        await rig.run(HOURS / 6)
    assert (len(rig.said()), rig.ledger.failed) == (4, {})
    rig.honcho.embedding_down = False
    await rig.run()
    assert len(rig.honcho.conclusions("agent")) == 4
    assert len(capfd.readouterr().err.splitlines()) == 2


@pytest.mark.parametrize("bad", [1, 2])
async def test_a_text_that_always_gets_500_fails_and_frees_its_session(rig, autojump_clock, bad, capfd):
    rig.honcho.poison = "cursed"
    for text in [*["cursed words"] * bad, "second", "third"]:
        rig.log.turn(text)
    await rig.run()
    assert (rig.said(), len(rig.ledger.failed)) == (["second", "third"], bad)
    assert "cursed" not in capfd.readouterr().err + rig.path.read_text()
    rig.honcho.poison = None
    rig.ledger.add(*map(Retried, list(rig.ledger.failed)))
    await rig.run()
    assert rig.said() == ["second", "third", *["cursed words"] * bad]


async def test_a_refused_batch_fails_only_the_turn_to_blame(rig, autojump_clock):
    for text in "abc":
        rig.log.turn(text)
    rig.honcho.next_writes += ["422", None, "422"]
    await rig.run()
    assert rig.said() == ["a", "c"]
    assert [item.reason for item in rig.ledger.failed.values()] == ["Honcho answered 422"]


async def test_a_session_that_has_become_secret_sends_nothing_more(rig, autojump_clock):
    rig.log.turn("said in the open")
    rig.honcho.always = "refuse"
    await rig.run(60)
    rig.log.labels["s"], rig.honcho.always = Standing(secret=True), None
    await rig.run()
    assert not rig.honcho.saw("said in the open") and not rig.ledger.waiting


async def test_a_quarantine_outwaits_a_write_in_flight_and_reroutes_it(rig, autojump_clock):
    rig.log.turn("sent")
    await rig.run()
    rig.log.turn("in flight")
    rig.honcho.next_writes.append(45)
    await rig.run(31)
    rig.log.labels["s"] = Standing(quarantined=True)
    rig.log.edit(quarantines="s", session="owner")
    rig.log.turn("later")
    await rig.run()
    assert (rig.said(), rig.said("agent-untrusted")) == ([], ["in flight", "later"])


async def test_waiting_items_follow_a_corrected_workspace_name(rig, autojump_clock):
    rig.log.turn("words")
    rig.log.edit(["old"])
    rig.log.edit(["new"], ["old"])
    rig.honcho.always = "401"
    await rig.run(60)
    rig.honcho.always = None
    rig.restart(trusted="right")
    await rig.run()
    assert (rig.said("right"), rig.honcho.conclusions("right")) == (["words"], [("owner", "new")])
    assert list(rig.honcho.workspaces) == ["right"]


async def test_logs_that_were_replaced_are_read_anew(rig, autojump_clock):
    for _ in range(3):
        rig.log.turn("before")
    rig.log.edit(["Likes tea"])
    await rig.run()
    rig.log.records.clear()
    rig.log.edit(["Likes tea"], action="hand-edit")
    rig.log.turn("after")
    rig.restart()
    await rig.run()
    assert rig.said() == ["before"] * 3 + ["after"]
    assert rig.honcho.conclusions("agent") == [("owner", "Likes tea")]


@pytest.mark.parametrize("alike", [1, 7, 100, 101, 250])
async def test_no_conclusion_is_skipped_when_many_share_a_time(rig, autojump_clock, monkeypatch, alike):
    honcho = Honcho(records.settings(), transport=rig)
    await honcho.make_workspace("agent")
    rig.honcho.workspaces["agent"].conclusions = rows = [
        model.conclusion("x", *model.PAIR) | {"created_at": f"{2000 + number // alike}-01-01T00:00:00Z"}
        for number in range(250)
    ]
    found = await honcho.stated("agent", *model.PAIR)
    assert sorted(row.id for row in found) == sorted(row["id"] for row in rows)
    monkeypatch.setattr(model, "matches", lambda row, filters: True)
    with pytest.raises(Trouble, match="past the first page"):
        await honcho.stated("agent", *model.PAIR)
