import random
from collections import defaultdict

from tests.faults.effort import effort
from tests.honcho.double import FAULTS, Double, wait_until_drained
from tests.service import wait_for

ITEMS = 1000
KILLS = effort(2, 5)
WITHHELD = [{"speaker": "not a name"}, {"reply": None}, {"session": "hush", "class_": "secret"}]


def test_a_thousand_items_arrive_once_through_faults_and_kills(stopped):
    chance = random.Random(7)
    kills, outage = chance.sample(range(100, ITEMS), KILLS), chance.randrange(200, 800)
    said, shared, entries = defaultdict(list), [], set()
    with Double(flaky=0.08) as honcho:
        stopped.configure(honcho.settings(settle=0.5) + "[memory]\nuser_limit = 100000\n")
        client = stopped.start().client
        for number in range(ITEMS):
            text, roll = f"item {number}", chance.random()
            if number == outage:
                honcho.down()
            if roll < 0.75:
                session = f"s{chance.randrange(25)}"
                assert client.turn(session, text, "Hi", from_owner=True).ok
                said[session] += [text, "Hi"]
            elif roll < 0.78:
                assert client.share("s", text).ok
                shared.append(text)
            elif roll < 0.85 and entries:
                entries.remove(old := chance.choice(sorted(entries)))
                assert client.remove("s", "user.md", old).ok
            else:
                assert client.add("s", "user.md", text).ok
                entries.add(text)
            if number % 20 == 0:
                turn = {"session": "s0", "user": "withheld", "reply": "Hi", "speaker": "owner"}
                assert client.turn(**turn | chance.choice(WITHHELD)).ok
            if number in kills:
                due = len(honcho.requests) + chance.randrange(1, 15)  # so that it dies at work
                wait_for(
                    lambda due=due: len(honcho.requests) >= due or not stopped.status()["sync"]["waiting"]
                )
                stopped.kill_worker("honcho_sync")
            if number == outage:
                wait_for(lambda: "cannot connect" in (stopped.status()["sync"]["last_error"] or ""))
                honcho.up()
        report = wait_until_drained(stopped)

        assert (report["sent"], report["skipped"], report["failed"]) == (ITEMS, ITEMS // 20, 0)
        assert {session: honcho.texts("agent", session) for session in said} == said
        assert honcho.texts("fleet") == shared
        assert sorted(text for _, text in honcho.conclusions("agent")) == sorted(entries)
        assert not honcho.saw("withheld") and set(honcho.faults_met) == set(FAULTS)
    assert "internal error" not in stopped.log
