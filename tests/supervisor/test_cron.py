import time
from zoneinfo import ZoneInfo

import pytest

from boxmaker.bxcore import times
from boxmaker.supervisor.cron import local_zone, next_run


@pytest.fixture(params=["Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3"])
def zone(request):
    """Central European time, from a zone file and from a rule that only the C library reads."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield local_zone()
    time.tzset()


def runs(schedule, after, zone, number):
    moment = times.parse(after)
    return [(moment := next_run(schedule, moment, zone)).strftime("%d %H:%M") for _ in range(number)]


def test_a_schedule_is_in_local_time(zone):
    assert runs("30 3 * * sun", "2026-07-01T00:00:00Z", zone, 2) == ["05 01:30", "12 01:30"]


def test_a_time_that_the_clocks_jump_over_still_runs_that_night(zone):
    first, second = runs("30 2 * * *", "2026-03-28T12:00:00Z", zone, 2)
    assert first in ("29 01:00", "29 01:30")
    assert second == "30 00:30"


def test_a_time_that_comes_twice_runs_once(zone):
    assert runs("30 2 * * *", "2026-10-24T12:00:00Z", zone, 2) == ["25 00:30", "26 01:30"]
    assert runs("30 2 * * *", "2026-10-25T01:10:00Z", zone, 1) == ["26 01:30"]


def test_an_hourly_job_stays_hourly_through_the_change():
    hours = runs("0 * * * *", "2026-10-24T23:30:00Z", ZoneInfo("Europe/Berlin"), 3)
    assert hours == ["25 00:00", "25 01:00", "25 02:00"]


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("@weekly", "five fields"),
        ("* * * * * *", "five fields"),
        ("61 * * * *", "bad minute"),
        ("0 0 31 2 *", "bad day-of-month"),
        ("0 0 */20 * 1#2", "no date matches"),
    ],
)
def test_a_bad_schedule_names_its_fault(schedule, cause):
    with pytest.raises(ValueError, match=cause):
        runs(schedule, "2026-01-01T00:00:00Z", ZoneInfo("UTC"), 1)
