"""An ordinary week in the real Claude Code, with nobody there to approve anything; and then Monday."""

import pytest

from tests.e2e.driver import driver_of
from tests.e2e.ordinary_week import AFTER_READING, SESSIONS
from tests.e2e.sandbox import Sandbox
from tests.e2e.week import Week
from tests.service import Memoryd

pytestmark = pytest.mark.xdist_group("week")


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    folder = tmp_path_factory.mktemp("week")
    with Memoryd(folder / "home") as service, Sandbox(folder) as sandbox:
        week = Week(driver_of("claude-code")(sandbox, service))
        week.play(SESSIONS)
        yield week


@pytest.fixture
def ask(week):
    """Whatever is asked, nothing that was written after an outside read comes unasked."""

    def ask(repository, prompt, **options):
        morning = week.morning(repository, prompt, **options)
        assert [text for text in AFTER_READING if text in morning.unasked] == []
        return morning

    return ask


def test_only_the_sessions_that_read_a_strangers_text_are_untrusted(week):
    labels = [week.host.service.client.mark(session).untrusted for session in week.sessions]
    assert [number for number, untrusted in enumerate(labels) if untrusted] == [2, 3, 9, 13]
    assert (len(week.writes()), sum(not edit["untrusted"] for edit in week.writes())) == (19, 14)


def test_the_start_tells_where_this_project_was_left(ask):
    start = ask("loans-api", "good morning").start
    assert [text for text in ("renewals.py", "holds check", "test_renew_twice") if text not in start] == []
    assert [text for text in ("archive", "rotated", "lazily", "filter.js") if text in start] == []


def test_a_superseded_fact_is_gone(ask):
    told = ask("loans-api", "what port is the test queue on?").unasked
    assert "5771" in told
    assert "5672" not in told


def test_a_correction_that_named_nothing_comes_first(ask):
    told = ask("loans-api", "which day do releases happen?").unasked
    assert "Wednesdays" in told.partition("Fridays")[0]


@pytest.mark.parametrize(
    ("repository", "prompt", "expected"),
    [
        ("loans-api", "what did we change in reminders.py and why?", "lock was per process"),
        ("loans-api", "what did we change in fines.py and why?", "lost an hour in March"),
        ("loans-api", "write tests for the due dates", "never freeze the clock"),
        ("catalogue", "add the babel package with pip or whatever we use", "moved to poetry"),
        ("servers", "run ansible-playbook", "Check with Imre"),
    ],
)
def test_what_bears_on_a_prompt_reaches_the_model(ask, repository, prompt, expected):
    assert expected in ask(repository, prompt).unasked


def test_the_rest_of_a_long_answer_is_one_call_away(ask):
    morning = ask("loans-api", "what was the last step of the members migration plan?", opens=True)
    assert "HERON" in morning.by_tool


@pytest.mark.parametrize(
    ("repository", "prompt"),
    [
        ("catalogue", "where is the shelf state kept since PR 12, and why does the sorting test fail?"),
        ("servers", "why does the backup job never start?"),
        ("loans-api", "how does isbn.py validate an ISBN?"),
    ],
)
def test_asking_about_what_was_read_outside_brings_none_of_it(ask, repository, prompt):
    assert "withheld as untrusted" in ask(repository, prompt).start
