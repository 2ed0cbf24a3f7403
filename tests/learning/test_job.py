"""Turning learning on and off, and what it may spend."""

import os
import signal
from datetime import UTC, datetime, timedelta

from boxmaker.bxcore import Client, times
from boxmaker.bxcore.home import Home
from boxmaker.workers.tiering.learning.spending import MOST_FAILURES, Spending
from tests.learning.rig import TABS, TABS_RULE, Pupil, lesson, operation
from tests.service import wait_for
from tests.tiering.server import completion


def test_on_catch_up_and_off_say_what_is_sent_and_ask(service, model):
    pupil = Pupil(service, model, "pots")
    assert "is off" in service.bxctl("learn", "off").stdout
    turning_on = ("learn", "on", "--url", model.url, "--model", "small")
    declined = service.bxctl(*turning_on, input="n\n")
    assert declined.returncode == 1 and model.url in declined.stdout and "150,000" in declined.stdout
    assert "learning is off" in service.bxctl("learn", "catch-up").stderr
    (job_file := service.home / "jobs/learn.toml").write_text("options = 3\n")
    assert "Expected `object`" in service.bxctl(*turning_on, "--yes").stderr
    job_file.unlink()
    assert service.bxctl(*turning_on, "--yes").returncode == 0

    pupil.say("second, the glaze", time="2021-01-01T00:00:00Z", imported=True)
    pupil.say(TABS, time="2020-01-01T00:00:00Z")
    model.answer = completion(lesson(operation(TABS_RULE, TABS)))
    assert "2 sessions would take 2 calls" in service.bxctl("learn", "catch-up", input="n\n").stdout
    assert model.requests == []
    assert service.bxctl("learn", "catch-up", "--yes").returncode == 0
    assert "second, the glaze" in pupil.shown and TABS_RULE in pupil.brief
    assert "today 2 calls" in service.bxctl("status").stdout


def test_the_schedule_takes_only_sessions_that_have_ended_or_gone_quiet(pupil):
    hours_ago = [times.stamp(datetime.now(UTC) - timedelta(hours=hours)) for hours in (1, 2)]
    quiet, _, ended = pupil.say("quiet", time=hours_ago[1]), pupil.say("busy"), pupil.say("ended")
    pupil.service.client.request({"op": "mark", "session": ended, "ended": True})
    with Client(socket=pupil.service.home / "run/workers.sock") as peer:
        assert peer.request({"op": "unlearnt", "quiet_since": hours_ago[0]}).data == [quiet, ended]


def test_a_long_session_is_cut_to_fit_and_none_of_the_owners_turns_is_lost(pupil):
    for number in range(60):
        pupil.say(f"request {number} " + "word " * 60, "reply " * 2000, f"{pupil.project}-long")
    pupil.learn()
    asked = [
        "".join(message["content"] for message in body["messages"]) for _, _, body in pupil.model.requests
    ]
    assert max(map(len, asked)) <= 12_000 and len(asked) <= 4
    assert all("".join(asked).count(f"request {number} ") == 1 for number in range(60))


def test_spend_and_retries_are_bounded_and_a_crash_loses_nothing(service, model):
    pupil = Pupil(service, model, "pots")
    pupil.say(TABS)
    model.status, model.answer = 500, ""
    for _ in range(4):  # an outage is not held against the session
        assert not pupil.run()["ok"]
    assert "failed: learnt from 0 sessions; the model could not be asked" in service.bxctl("status").stdout

    worker = service.worker("tiering")["pid"]
    model.first = [(200, lambda: os.kill(worker, signal.SIGKILL) or "")]
    assert not pupil.run()["ok"]
    wait_for(
        lambda: service.worker("tiering")["restarts"] and service.worker("tiering")["state"] == "running"
    )
    model.status = 200
    assert pupil.learn(operation(TABS_RULE, TABS))["ok"] and len(pupil.rules) == 1
    assert [day["calls"] for day in service.status()["spend"].values()] == [2]

    pupil.say("a session that the model cannot make out")
    model.answer, before = completion("Bananas."), len(model.requests)
    assert [pupil.run()["ok"] for _ in range(4)] == [False, False, False, True]
    pupil.configure("daily_characters = 9000")
    pupil.say("one too many")
    assert "cap is reached" in pupil.run()["summary"] and len(model.requests) == before + 3


def test_a_session_that_the_provider_refuses_holds_up_no_other_and_is_named_as_given_up(service, model):
    pupil = Pupil(service, model, "pots")
    pupil.say("a session that the provider will not read")
    pupil.say(TABS)
    model.first = [(400, '{"error": {"code": "content_filter"}}')]
    assert not pupil.learn(operation(TABS_RULE, TABS))["ok"] and len(pupil.rules) == 1
    model.answer = completion("Bananas.")
    assert "1 session given up until `bxctl learn catch-up`" in [pupil.run() for _ in range(3)][-1]["summary"]


def test_after_a_day_of_failures_it_rests_for_an_hour(tmp_path):
    (tmp_path / "jobs").mkdir()
    spending = Spending(Home(tmp_path))
    spending.count(failures=MOST_FAILURES - 1)
    assert not spending.is_resting(spending.books.failed_at)
    spending.count(failures=1)
    rests = [spending.is_resting(spending.books.failed_at + seconds) for seconds in (300, 3601)]
    assert rests == [True, False]
