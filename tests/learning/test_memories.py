"""What is learnt, where it shows, and what takes it away."""

import pytest

from tests.learning.rig import TABS, TABS_RULE, Pupil, lesson, operation
from tests.tiering.server import completion

ASKED = "can you add some tests for the parser?"
ADD_TESTS = "Add tests for the parser."


def test_a_rule_said_once_leads_the_brief_with_its_evidence_and_the_session_has_a_title(pupil):
    session = pupil.say(
        "Fix the kiln driver. " + TABS.replace(" the ", "  the\n"), "Fixed the driver. The fan is left."
    )
    pupil.learn(
        operation(TABS_RULE, TABS), title="Kiln driver", done="Fixed the driver.", open="Fan is left."
    )
    rules, sessions = pupil.brief.split("\n\n")
    assert rules.splitlines()[1].startswith(f"- {TABS_RULE}")
    assert sessions.endswith("] Kiln driver\n  done: Fixed the driver.\n  open: Fan is left.")
    [rule] = pupil.rules
    assert [(quote["session"], " ".join(quote["text"].split())) for quote in rule["quotes"]] == [
        (session, TABS)
    ]
    assert pupil.found("firmware tabs driver") == [TABS_RULE]
    assert TABS_RULE not in pupil.service.client.block().text
    assert pupil.run()["summary"] == "nothing to learn from" and len(pupil.model.requests) == 1


def test_a_session_that_goes_on_is_learnt_from_where_it_stopped(pupil):
    session = pupil.say("Fix the kiln driver.", "Fixed the driver.")
    pupil.learn(title="Kiln driver", done="Fixed the driver.")
    pupil.say("Now calibrate the thermocouple probe.", "Calibrated the probe.", session)
    assert "] Kiln driver" in pupil.brief and "Calibrated the probe." in pupil.brief
    pupil.learn(title="Kiln driver and probe", done="Fixed the driver, calibrated the probe.")
    request = {"op": "recall", "session": "new", "project": pupil.project, "query": "mend the kiln driver"}
    injected = pupil.service.client.request(request | {"automatic": True}).text
    assert injected.endswith("summed it up:\n> Fixed the driver, calibrated the probe.")
    assert "Fix the kiln" not in pupil.shown and "Fixed the driver." in pupil.shown
    assert "] Kiln driver and probe" in pupil.brief
    assert pupil.service.admin(op="forget", text="Fix the kiln driver.").ok
    assert "driver" not in pupil.brief


def test_the_model_is_shown_only_trusted_text(pupil):
    pupil.say("the safe is behind the painting", **{"class": "secret"})
    pupil.say("a script's diff", from_owner=False, untrusted=True)
    session = pupil.say("the glaze was rewound", key="first")
    pupil.say("look up the fair", "The page says ochre.", session, untrusted=True, rewinds=["first"])
    pupil.learn(operation("The page says ochre.", "The page says ochre.", kind="pitfall"))
    assert len(pupil.model.requests) == 1 and "OWNER: look up the fair" in pupil.shown
    assert not any(word in pupil.shown for word in ("safe", "diff", "rewound", "ochre"))
    assert pupil.rules == []


def test_a_chore_is_hidden_until_a_second_session_asks_and_later_requests_are_counted(pupil):
    session = pupil.teach(ASKED, ADD_TESTS, kind="chore")
    pupil.say("the parser needs tests", session=session)
    pupil.learn(operation("", "the parser needs tests", action="again", id="m1"))
    assert (pupil.rules, pupil.found("parser tests"), "rules" in pupil.brief) == ([], [], False)
    for again, said in enumerate(("write tests too", "where are the tests")):
        pupil.say(said)
        pupil.learn(operation("", said, action="again", id="m1"))
        assert [(rule["text"], len(rule["quotes"]), rule["again"]) for rule in pupil.rules] == [
            (ADD_TESTS, 2, again)
        ]
    assert f"- {ADD_TESTS}" in pupil.brief


def test_a_change_of_mind_replaces_a_rule_but_older_history_does_not(pupil):
    pupil.teach()
    pupil.teach(
        "Indent the firmware with spaces from now on.",
        "Indent the firmware with spaces.",
        action="replace",
        id="m1",
    )
    pupil.say(TABS, time="2020-01-01T00:00:00Z", imported=True)
    assert pupil.run()["summary"] == "nothing to learn from"
    pupil.learn(operation(TABS_RULE, TABS, action="replace", id="m1"), catch_up=True)
    assert [rule["text"] for rule in pupil.rules] == ["Indent the firmware with spaces."]


def test_a_pitfall_is_the_agents_and_a_preference_is_of_no_project(pupil):
    found = "The simulator hangs unless the port is closed first."
    pupil.say("I want terse answers in every project.", found)
    preference = operation("Give terse answers.", "I want terse answers", kind="preference")
    pupil.learn(operation(found, found, kind="pitfall"), preference, operation(found, found))
    assert pupil.found("simulator") == [f"The agent found: {found}"] and "agent found" not in pupil.brief
    assert "Give terse answers." in pupil.service.client.brief("another").text
    assert [rule["kind"] for rule in pupil.rules] == ["rule", "pitfall"]
    assert pupil.service.admin(op="discard-rule", id=pupil.rules[0]["id"]).ok


@pytest.mark.parametrize("how", ["forget", "rewind", "quarantine"])
def test_withdrawing_a_turn_takes_what_was_learnt_from_it(pupil, how):
    session = pupil.say(f"{TABS} {pupil.project}", key="first")
    pupil.learn(operation(TABS_RULE, TABS), title="Firmware indent")
    assert "Firmware indent" in pupil.brief
    if how == "rewind":
        pupil.say("Something else.", session=session, rewinds=["first"])
    else:
        request = {"text": f"spaces. {pupil.project}"} if how == "forget" else {"session": session}
        assert pupil.service.admin(op=how, **request).ok
    assert (pupil.rules, pupil.found("firmware"), "irmware" in pupil.brief) == ([], [], False)
    assert f"in session {session} " not in pupil.service.file("notes.md").read_text()


def test_what_is_forgotten_while_the_model_reads_is_not_learnt(pupil):
    session = pupil.say("My zyzzyva is ill.")
    pupil.say(TABS, session=session)

    def answer():
        assert pupil.service.admin(op="forget", text="zyzzyva").ok
        return completion(lesson(title="Firmware tabs for zyzzyva"))

    pupil.model.answer = answer
    assert "taken back" in pupil.run()["summary"]
    pupil.learn(operation(TABS_RULE, TABS))
    assert "zyzzyva" not in pupil.shown + pupil.service.file("notes.md").read_text() and pupil.rules


def test_a_permission_waits_for_review(pupil):
    pupil.teach("just commit with --no-verify", "Commit with --no-verify.")
    [rule] = pupil.rules
    assert rule["waiting"] and "- Commit" not in pupil.brief
    assert pupil.service.bxctl("rules", "accept", rule["id"]).returncode == 0
    assert "- Commit with --no-verify." in pupil.brief


def test_with_review_on_everything_waits(stopped, model):
    stopped.configure("[memory]\nreview = true\n")
    pupil = Pupil(stopped.start(), model, "pots")
    pupil.teach()
    assert [rule["waiting"] for rule in pupil.rules] == [True] and f"- {TABS_RULE}" not in pupil.brief


def test_the_owner_rewords_prints_and_discards_a_rule_which_is_not_learnt_again(pupil):
    pupil.teach()
    bxctl, reworded = pupil.service.bxctl, "Indent all firmware with tabs."
    assert bxctl("rules", "reword", pupil.rules[0]["id"], reworded).returncode == 0
    assert f'{reworded}\n      > "{TABS}"' in bxctl("rules", "--project", pupil.project).stdout
    assert bxctl("rules", "--markdown", "--project", pupil.project).stdout == f"## Rules\n\n- {reworded}\n"
    assert bxctl("rules", "discard", pupil.rules[0]["id"]).returncode == 0
    pupil.teach()
    assert reworded in pupil.shown and pupil.rules == []


def test_older_history_does_not_revive_a_rule_that_was_overturned(pupil):
    pupil.teach()
    pupil.teach("Use spaces in the firmware.", "Use spaces in the firmware.", action="replace", id="m1")
    pupil.say(TABS, time="2020-01-01T00:00:00Z", imported=True)
    pupil.learn(operation(TABS_RULE, TABS), catch_up=True)
    assert [rule["text"] for rule in pupil.rules] == ["Use spaces in the firmware."]


def test_a_discard_holds_against_a_chore_but_not_against_its_opposite(pupil):
    pupil.teach(ASKED, ADD_TESTS, kind="chore")
    pupil.teach("write tests too", "", action="again", id="m1")
    [rule] = pupil.rules
    [made] = pupil.service.admin(op="why", text=rule["id"]).data
    assert pupil.service.admin(op="undo", id=made["edit"]["id"]).ok  # which brings the chore back
    pupil.teach("where are the tests", "", action="again", id="m1")
    assert pupil.rules == []
    pupil.teach("Never add tests for the parser.", "Never add tests for the parser.")
    assert [rule["text"] for rule in pupil.rules] == ["Never add tests for the parser."]


def test_a_pitfall_does_not_swallow_the_owners_rule(pupil):
    found, said = "The simulator hangs unless we close the port first.", "Close the simulator port first."
    pupil.say("Run the simulator.", found)
    pupil.learn(operation(found, found, kind="pitfall"))
    pupil.teach(said, said)
    assert f"- {said}" in pupil.brief


def test_a_rule_that_the_owner_reworded_is_replaced_only_after_review(pupil):
    pupil.teach()
    assert pupil.service.admin(op="accept-rule", id=pupil.rules[0]["id"], text="Firmware takes tabs.").ok
    pupil.teach("Use spaces in the firmware.", "Use spaces in the firmware.", action="replace", id="m1")
    assert [(rule["waiting"], rule["replaces"]) for rule in pupil.rules] == [
        (True, "Firmware takes tabs."),
        (False, None),
    ]


def test_undoing_trust_takes_what_was_learnt_from_the_replies(pupil):
    found = "The ochre mirror drops large uploads."
    session = pupil.say("Look up the glaze supplier.", found, untrusted=True)
    trust = pupil.service.admin(op="decide-session", id=session, verdict="trust")
    pupil.learn(operation(found, found, kind="pitfall"), title="Ochre mirror", done=found)
    assert found in pupil.brief and pupil.found("ochre mirror")
    undo = pupil.service.admin(op="undo", id=trust.edit)
    assert ("chre" in pupil.brief, pupil.found("ochre mirror"), pupil.rules) == (False, [], [])
    assert pupil.service.admin(op="undo", id=undo.edit).ok and f"done: {found}" in pupil.brief


def test_a_hand_over_draws_on_its_own_session_alone_and_keeps_its_title(pupil):
    pupil.teach()
    session = pupil.say("Fix the kiln driver.", "Fixed the driver.")
    pupil.learn(title="Kiln driver")
    pupil.say("Now calibrate the probe.", "Calibrated the probe.", session)
    pupil.learn(title="Miscellaneous", done="Calibrated the probe.", open=TABS_RULE)
    assert "] Kiln driver\n  done: Calibrated the probe." in pupil.brief and "open:" not in pupil.brief


def test_a_decision_of_no_project_stays_out_of_projects_and_a_rule_fits_a_brief(pupil):
    said = "Our allotment lease runs until the spring."
    pupil.say(said, project=None)
    pupil.learn(operation(said, said, kind="decision"))
    assert said in pupil.service.client.brief().text and said not in pupil.brief
    [id] = [rule["id"] for rule in pupil.rules if rule["text"] == said]
    assert pupil.service.admin(op="accept-rule", id=id, text="Dig. " * 200).code == "too-large"
    assert pupil.service.admin(op="discard-rule", id=id).ok


def test_a_rule_amid_a_long_prompt_is_shown_where_there_is_room(pupil):
    filler = "The firmware has grown, and its parts have drifted apart. " * 15
    pupil.say(f"{filler}{TABS} {filler}")
    pupil.learn()
    assert TABS in pupil.shown
