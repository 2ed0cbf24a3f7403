import pytest

from boxmaker.bxcore.protocol.records import Entry
from boxmaker.workers.honcho_sync.decide import Standing, decide_entries, decide_share, decide_turn
from tests.honcho.records import BEFORE, BEGAN, edit, settings, turn

# In the order of the rules: what makes each hold, and its reason.
ROWS = [
    ({"time": BEFORE}, "the turn is from before sync began"),
    ({"imported": True}, "the turn was imported"),
    ({"sync": False}, "the turn was reported while sync was off"),
    ({"secret": True}, "the session is secret"),
    ({"erased": True}, "the text was forgotten"),
    ({"speaker": None}, "the turn has no single speaker"),
    ({"speaker": "Ann Lee"}, "the speaker is not a valid peer name"),
    ({"speaker": "agent"}, "the speaker has the agent's name"),
    ({"reply": None}, "the turn has no reply"),
    ({"masked": True}, "the turn held a secret"),
    ({"rewound": [1]}, "the turn was rewound"),
]


def decide(secret=False, quarantined=False, rewound=(), **fields):
    return decide_turn(turn(**fields), Standing(secret, quarantined, rewound), BEGAN, settings())


@pytest.mark.parametrize("row", range(len(ROWS)))
def test_the_first_rule_that_holds_decides(row):
    fields, reason = ROWS[row]
    with_all_later = {name: value for later, _ in reversed(ROWS[row:]) for name, value in later.items()}
    assert decide(**fields).skip == decide(**with_all_later).skip == reason


def test_a_turn_at_the_very_moment_sync_began_is_sent():
    assert decide(time=BEGAN).skip is None


@pytest.mark.parametrize(
    ("fields", "workspace"),
    [
        ({}, "agent"),
        ({"untrusted": True}, "agent-untrusted"),
        ({"untrusted": True, "from_owner": True}, "agent-untrusted"),
        ({"quarantined": True}, "agent-untrusted"),
    ],
)
def test_only_a_trusted_turn_goes_to_the_trusted_workspace(fields, workspace):
    assert decide(**fields).workspace == workspace


def test_a_replacement_unconcludes_and_then_concludes_about_the_files_peer():
    for file, peer in [("user.md", "owner"), ("memory.md", "agent")]:
        items = decide_entries(edit(["new"], ["old"], file), settings())
        assert [(item.kind, item.place, item.peer) for item in items] == [
            ("unconclude", 0, peer),
            ("conclude", 1, peer),
        ]


@pytest.mark.parametrize("fields", [{"imported": True}, {"sync": False}])
def test_a_removal_is_mirrored_where_an_addition_is_not(fields):
    removal, addition = decide_entries(edit(["new"], ["old"], **fields), settings())
    assert removal.skip is None and addition.skip


def test_an_entry_that_breaks_a_rule_is_neither_concluded_nor_digested():
    (item,) = decide_entries(edit([Entry("user.md", "bad", 0, "control-tag")]), settings())
    assert (item.skip, item.digests) == ("the entry breaks a refuse rule", ())


def test_a_share_goes_to_the_fleet_unless_its_session_was_quarantined():
    assert decide_share(edit(shared="news"), Standing(), BEGAN, settings()).workspace == "fleet"
    assert decide_share(edit(shared="news"), Standing(quarantined=True), BEGAN, settings()).skip
