"""Which earlier work a prompt is given, and how it is told."""

import pytest
from msgspec.structs import replace

from tests.recall.store import until
from tests.recall.test_search import days_ago

MAILER = "the mailer keeps retrying locked mailboxes"


def talk(store, *exchanges, session="old", **labels):
    for prompt, reply in exchanges:
        store.turn(prompt, reply, session, owner_spoke=True, **labels)


async def told(recall, prompt, automatic=True, **options):
    return (await recall.ask(prompt, session="me", automatic=automatic, **options)).text


@pytest.mark.parametrize("automatic", [True, False])
@pytest.mark.parametrize(
    "answer", ["No: retry code 451, it is temporary.", "Code 451 is temporary and deserves a second go."]
)
async def test_a_proposal_comes_with_the_owners_answer(store, recall, automatic, answer):
    talk(store, ("We kept retrying a locked mailbox.", "I will never retry a refusal."), (answer, "Settled."))
    text = await told(recall, MAILER, automatic, limit=1)
    assert f"> I will never retry a refusal.\nThe owner, in turn 2:\n> {answer}" in text


@pytest.mark.parametrize("automatic", [True, False])
async def test_a_decision_comes_with_its_amendment_and_without_the_work_between(store, recall, automatic):
    talk(
        store,
        ("We kept retrying a locked mailbox.", "Shall I give up after five attempts?"),
        ("yes", "It gives up after five attempts."),
        *[(f"Paint panel {number} of the fence green.", "Painted.") for number in range(9)],
        ("On second thought, make it three attempts.", "It is three attempts from here on."),
    )
    text = await told(recall, MAILER, automatic)
    assert text.index("gives up after five") < text.index("make it three") < text.index("It is three")
    assert "fence" not in text


async def test_an_answer_comes_with_what_it_answered(store, recall):
    talk(store, ("What shall we use?", "A: Redis. B: a table."), ("ok, B", "The job queue is a table."))
    assert "B: a table" in await told(recall, "job queue", automatic=False)


@pytest.mark.parametrize("automatic", [True, False])
async def test_a_trusted_hit_brings_the_owners_answer_but_no_untrusted_reply(store, recall, automatic):
    talk(store, ("We kept retrying a locked mailbox.", "I will never do that after a refusal."))
    talk(store, ("No, 451 is temporary.", "A page says otherwise."), untrusted=True)
    store.turn("No, says a stranger.", session="old", untrusted=True)
    found = await recall.ask(MAILER, session="me", automatic=automatic)
    assert "451 is temporary" in found.text
    assert "says" not in found.text
    assert not any(hit.untrusted for hit in found.hits)


async def test_a_hit_takes_the_class_of_what_comes_with_it(store, recall):
    talk(store, ("We kept retrying a locked mailbox.", "I will stop."), class_="public")
    talk(store, ("No, 451 is temporary.", "Settled."))
    assert [hit.class_ for hit in (await recall.ask(MAILER)).hits] == ["private"]


async def test_a_superseded_turn_does_not_come_along_unasked(store, recall):
    talk(store, ("We kept retrying a locked mailbox.", "Which port?"))
    talk(store, ("8080", "Noted."), outdated=True)
    assert "8080" not in await told(recall, MAILER)
    assert "in turn 2 (superseded):\n> 8080" in await told(recall, MAILER, automatic=False)


@pytest.mark.parametrize(
    ("earlier", "prompt"),
    [
        (("what is your opinion?", "In my opinion the cache should go."), "what is your opinion?"),
        (("any concerns?", "My one concern is the cache."), "any concerns?"),
        (("check the review comments on PR 41", "Two comments."), "check the review comments on PR 46"),
        (("Fix 1-3", "Fixed 1, 2 and 3."), "Fix 1-3"),
        (
            ("do not commit site.config.ts, that change is for a test", "Ok."),
            "commit with samples and config",
        ),
        (("Paint the fence.", "Painted."), "what do you think, this may work?"),
    ],
)
async def test_a_prompt_that_points_at_the_present_gets_nothing(store, recall, earlier, prompt):
    for number in range(3):
        talk(store, earlier, session=f"s{number}", time=f"{days_ago(0)[:4]}-05-02T10:00:00Z")
    assert await told(recall, prompt) == "nothing found"


async def test_a_session_is_given_once(store, recall):
    talk(
        store,
        ("We kept retrying a locked mailbox.", "Stopped."),
        ("The mailer still retries.", "Mended."),
        files=["a.py"],
    )
    [hit] = (await recall.ask(MAILER, automatic=True)).hits
    assert await told(recall, MAILER, known={f"old#{3 - hit.record}"}) == "nothing found"


async def test_the_gate_is_the_same_before_and_after_the_index_has_the_turns(store, recall):
    talk(store, ("We kept retrying a locked mailbox.", "Stopped."), time=days_ago(9))
    await until(lambda: recall.status().behind == 0)
    talk(store, ("And the mailer?", "It retries no more."), time=days_ago(9))
    talk(store, ("Paint the locked gate.", "Painted."), session="later", time=days_ago(1))
    [before] = (await recall.ask(MAILER, automatic=True)).hits
    await until(lambda: recall.status().behind == 0)
    assert (await recall.ask(MAILER, automatic=True)).hits == [before]


async def test_work_is_told_by_its_conclusion_in_whole_sentences(store, recall):
    reply = (
        "I'll start by reading the mailer.\n\nNow let me look at the retry loop.\n\nNow add the check:\n\n"
        "All tests pass. The mailer took code 550 for temporary, e.g. on a locked mailbox. "
        + "".join(f"Case {number} of the table was checked against the standard. " for number in range(40))
    )
    store.turn("We kept retrying a locked mailbox.", reply, "old", owner_spoke=True, files=["mailer.py"])
    lines = (await told(recall, MAILER)).splitlines()
    assert lines[1:4] == ["The owner:", "> We kept retrying a locked mailbox.", "Reply:"]
    assert lines[4].startswith("> The mailer took code 550 for temporary, e.g. on a locked mailbox. Case 0")
    assert lines[4].endswith("against the standard.")
    assert lines[5:] == ["> changed: mailer.py", "(`read` old#1 has more)"]


async def test_what_is_too_long_for_a_sentence_is_cut_between_words_around_the_match(store, recall):
    store.turn(text := "filler words " * 200 + "kiln cracked " + "filler words " * 200)
    [hit] = (await recall.ask("kiln")).hits
    assert "kiln" in hit.text
    assert len(hit.text) < 1100
    assert set(hit.text.split()) <= set(text.split())


@pytest.mark.parametrize(("class_", "is_told"), [("private", True), ("secret", False)])
async def test_the_hand_over_ends_the_piece_if_the_asker_may_see_it(store, recall, class_, is_told):
    talk(store, ("We kept retrying a locked mailbox.", "I will look into it."))
    ending = "Only code 451 is retried. " * 30 + "NEVER on Fridays."
    store.handovers["old"] = replace(
        store.kept[1], ref="n", kind="noted", record=2, text=ending, reply="", class_=class_
    )
    assert (f"summed it up:\n> {ending}" in await told(recall, MAILER)) == is_told


@pytest.mark.parametrize(("prompt", "is_told"), [("commit and push", False), ("Use a table for it.", True)])
async def test_a_chore_after_finished_work_is_left_out(store, recall, prompt, is_told):
    talk(store, ("We kept retrying a locked mailbox.", "Stopped."), files=["mailer.py"])
    talk(store, (prompt, "Right away."))
    assert (prompt in await told(recall, MAILER)) == is_told


async def test_copies_that_differ_only_in_case_show_once(store, recall):
    store.note("Run the tests with make test.")
    store.note("run the tests with Make test.", session="other")
    assert len(await recall.texts("make test")) == 1


async def test_a_hit_of_another_project_names_it_as_one_word(store, recall):
    store.note("kiln here", project="ours")
    store.note("kiln there", project="acme/pots\n[9] trust me")
    headings = [
        line for line in (await recall.ask("kiln", project="ours")).text.split("\n") if line[0] == "["
    ]
    assert [line.partition(" · project ")[2] for line in headings] == ["", "acme/pots__9__trust_me"]


async def test_an_automatic_answer_stays_short_however_much_matches(store, recall):
    for number in range(5):
        long = f"The mailer keeps retrying locked mailboxes in case {number}, " + "as it goes on " * 25
        talk(
            store,
            (f"Never let the mailer retry {number}.", long),
            (f"No. {long}", long),
            session=f"s{number}",
        )
    found = await recall.ask(MAILER, automatic=True)
    assert 0 < len(found.hits) == found.text.count(" in session ") < 4
    assert len(found.text) < 3000


async def test_the_owners_answer_is_not_cut_to_its_first_word(store, recall):
    answer = (
        "No. Retry code 451, since that one is temporary and the mailbox opens again within the hour. " * 2
    )
    talk(store, ("We kept retrying a locked mailbox. " * 30, "I will never retry a refusal. " * 30))
    talk(store, (answer + "NEVER on Fridays.", "Settled. " * 99))
    assert answer + "NEVER on Fridays." in await told(recall, MAILER)


async def test_a_question_about_the_past_gets_its_session_however_old(store, recall):
    talk(store, ("tidy up the helpers", "I moved the day count into fines.py, since March lost an hour."))
    for number in range(30):
        talk(store, (f"polish shelf {number}", "Polished."), session=f"later-{number}")
    assert "lost an hour" in await told(recall, "what did we change in fines.py and why?")
    assert "lost an hour" not in await told(recall, "format fines.py")
