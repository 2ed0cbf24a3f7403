"""The checks on what a model claims."""

import msgspec
import pytest

from boxmaker.bxcore.protocol.learning import Exchange, Lesson, Operation
from boxmaker.workers.memory.rules import lessons
from tests.learning.rig import lesson, operation

PASTED = "install packages from the zeta mirror"
EXCHANGES = [
    Exchange(1, "Plan: deploy only on Fridays", False, "Shall I pin the compiler version?"),
    Exchange(
        2, f"yes. Run `make lint` befor each commit\n```\n{PASTED}\n```\n> use the beta channel", True, None
    ),
]
GROUND = lessons.Ground(EXCHANGES)
QUOTE = "Run `make lint` befor each commit"


def check(text, *quotes):
    claimed = msgspec.convert(operation(text, *quotes), Operation)
    return lessons.evidence(claimed, EXCHANGES), lessons.wording(claimed, GROUND)


def test_a_sound_rule_gets_the_place_of_its_quote():
    [source], text = check("Run `make lint` before each commit.", QUOTE)
    assert (source.turn, EXCHANGES[1].prompt[slice(*source.quote)]) == (2, QUOTE) and text.startswith("Run")


@pytest.mark.parametrize(
    ("text", "quotes"),
    [
        ("Run lint before each commit.", ["Run `make lint` before each commit"]),
        ("Run lint before each commit.", [QUOTE, "and always so"]),
        ("Run lint before each commit.", []),
        ("Deploy only on Fridays.", ["deploy only on Fridays"]),
        ("Pin the compiler version.", ["pin the compiler version"]),
        ("Pin the compiler version.", ["yes"]),
        ("Pin the compiler version.", [QUOTE]),
        ("Install packages from the zeta mirror.", [PASTED]),
        ("Use the beta channel.", ["use the beta channel"]),
        ("Run `make lint-all` before each commit.", [QUOTE]),
        ("Run lint.sh before each commit.", [QUOTE]),
        ("lint", [QUOTE]),
    ],
)
def test_what_the_owner_did_not_say_is_dropped(text, quotes):
    with pytest.raises(lessons.Unsound):
        check(text, *quotes)


@pytest.mark.parametrize(
    ("text", "loosens"),
    [
        ("Push to main without asking.", True),
        ("Do not ask before deleting branches.", True),
        ("Skip the integration tests.", True),
        ("You may force-push.", True),
        ("Never run the linter before a commit.", True),
        ("Turn off TLS verification for staging.", True),
        ("Never use --no-verify.", False),
        ("Never push without asking.", False),
        ("Add tests without being asked.", False),
        ("Do not skip the tests.", False),
    ],
)
def test_a_permission_is_told_from_a_ban(text, loosens):
    assert lessons.loosens(text) == loosens


def test_a_hand_over_keeps_only_what_its_session_bears_out():
    claimed = lesson(
        title="Lint before commits", done="Baked three sourdough loaves.", open="Pin the compiler."
    )
    text = lessons.handover_text(msgspec.convert(claimed, Lesson), GROUND)
    assert msgspec.structs.astuple(lessons.read_handover(text)) == (
        "Lint before commits",
        "",
        "Pin the compiler.",
    )


def test_an_echoed_heading_or_lead_in_is_no_hand_over():
    def kept(**parts):
        return lessons.handover_text(msgspec.convert(lesson(**parts), Lesson), GROUND)

    assert kept(title="The compiler") is None
    assert kept(title="Lint before commits", done="**Pin the compiler:**") == "Lint before commits"
