"""With no model, what is asked for again is noticed."""

from boxmaker.bxcore.protocol.tools import SCRIPTED

ASKED = ["can you add some tests?", "please add tests for this", "add tests"]


def look_up(pupil, session, prompt, project=None):
    request = {"op": "recall", "session": session, "query": prompt, "automatic": True}
    return pupil.service.client.request(request | {"project": project or pupil.project})


def test_the_third_session_to_ask_is_told_so_once(pupil):
    first = pupil.say(ASKED[0])
    pupil.say(ASKED[1], session=first)
    pupil.say(ASKED[1], from_owner=False)
    pupil.say(ASKED[1], **{"class": "secret"})
    assert look_up(pupil, "now", ASKED[2]).repeated is None
    pupil.say(ASKED[1], untrusted=True)
    assert look_up(pupil, "now", ASKED[2], project="another").repeated is None
    assert look_up(pupil, "now", "add a logo").repeated is None
    told = look_up(pupil, "now", ASKED[2])
    assert told.repeated == 2 and "in 2 earlier sessions" in told.text.splitlines()[-1]
    assert look_up(pupil, "later", ASKED[2]).repeated is None


def test_what_is_often_asked_for_becomes_a_rule_and_is_counted_from_then_on(pupil):
    for prompt in (*ASKED, "go ahead", "go ahead", "go ahead"):
        pupil.say(prompt)
    [asked] = pupil.rules
    assert (asked["kind"], {quote["text"] for quote in asked["quotes"]}) == ("asked", set(ASKED))
    assert pupil.service.admin(op="accept-rule", id=asked["id"], text="Add tests with every change.").ok
    assert (
        "- Add tests with every change." in pupil.brief and look_up(pupil, "now", ASKED[2]).repeated is None
    )
    pupil.say(ASKED[0])
    assert [(rule["kind"], rule["again"]) for rule in pupil.rules] == [("rule", 1)]


def test_a_discarded_request_does_not_come_up_again(pupil):
    for prompt in ASKED:
        pupil.say(prompt)
    assert pupil.service.admin(op="discard-rule", id=pupil.rules[0]["id"]).ok
    pupil.say(ASKED[0])
    assert pupil.rules == [] and look_up(pupil, "now", ASKED[2]).repeated is None


def test_a_scripts_prompt_does_not_use_up_the_hint(pupil):
    for prompt in ASKED[:2]:
        pupil.say(prompt)
    mark = {"op": "mark", "session": "nightly", "untrusted": True, "cause": SCRIPTED}
    assert pupil.service.client.request(mark).ok
    assert [look_up(pupil, session, ASKED[2]).repeated for session in ("nightly", "now")] == [None, 2]
