from datetime import UTC, datetime, timedelta

import pytest

from boxmaker.bxcore import times
from tests.recall.store import until

OLD, NEW = "2025-01-10T12:00:00.000Z", "2026-06-10T12:00:00.000Z"


def days_ago(days):
    return times.stamp(datetime.now(UTC) - timedelta(days))


async def test_any_text_is_a_query(store, recall):
    store.note("note: the potter's wheel, the kiln-log and c++ are open AND shut")
    for query in ["potter's wheel", "kiln-log", "note: glaze", "c++", '"open', "AND", "\0wheel\ud800"]:
        assert len(await recall.texts(query)) == 1, query
    for query in ["", " ", "*", "((", "🙂", "what is the zebra", "x" * 5000, "999 years ago"]:
        assert (await recall.ask(query)).text == "nothing found", query


async def test_the_words_that_put_a_question_make_no_hit(store, recall):
    store.note("She told me that she knows the way")
    assert await recall.texts("tell me what you know about zebras") == []
    assert await recall.texts("who told me") == ["She told me that she knows the way"]


@pytest.mark.parametrize(
    ("query", "is_hit"),
    [
        ("what time does the zoo open", False),
        ("who used the first steam engine", True),  # two of four terms
        ("who used steam engines", False),
        ("which editor do I use", True),
        ("first time", True),
        ("the last time that neovim crashed on startup", True),
    ],
)
async def test_everyday_words_alone_make_a_hit_only_as_half_of_the_query(store, recall, query, is_hit):
    store.note("I used Neovim for the first time")
    assert bool(await recall.texts(query)) == is_hit


async def test_the_turn_in_which_the_named_person_says_most_comes_first(store, recall):
    store.turn("Ana: my kiln cracked today", "Ben: oh dear", time=OLD)
    store.turn("Ben: my kiln cracked again", "Ana: oh dear", time=NEW)
    assert (await recall.texts("Ana's kiln"))[0].startswith("Ana")
    assert (await recall.texts("Ben's kiln"))[0].startswith("Ben")


async def test_one_session_does_not_fill_the_list(store, recall):
    store.turn("glaze 10", time=OLD)
    for number in range(11, 20):
        store.turn(f"glaze {'x' * number}", session="long", time=NEW)
    assert "glaze 10" in await recall.texts("glaze", limit=3)


async def test_a_write_is_found_at_once_and_a_removed_note_is_not(store, recall):
    ref = store.note("The kiln is fired on Mondays")
    [hit] = (await recall.ask("when do we fire the kiln")).hits
    assert (hit.kind, hit.id, hit.text) == ("noted", ref, "The kiln is fired on Mondays")
    store.remove(ref)
    assert await recall.texts("kiln") == []


async def test_of_equal_matches_the_newer_wins_even_among_hundreds(store, recall):
    store.turn("deploy key rotated first", time=NEW)
    store.note("deploy key rotated second", time=OLD)
    assert await recall.texts("deploy key") == ["deploy key rotated first", "deploy key rotated second"]
    for number in range(100, 700):
        store.turn(f"kiln log {number}")
    assert await recall.texts("kiln log", limit=2) == ["kiln log 699", "kiln log 698"]


async def test_the_own_project_wins_among_equals_but_not_over_a_better_match(store, recall):
    store.note("tests run with nose", project="ours", time=OLD)
    for number in range(100, 400):
        store.note(f"tests run with {number}", project="theirs", time=NEW)
    assert (await recall.texts("tests", project="ours"))[0] == "tests run with nose"
    assert (await recall.texts("tests 123", project="ours"))[0] == "tests run with 123"


async def test_copies_show_once_and_do_not_crowd_out_the_rest(store, recall):
    store.note("glaze recipe")
    store.note("the glaze needs far more silica than we thought")
    for _ in range(500):
        store.turn("glaze  recipe", untrusted=True, time=NEW)
    hits = (await recall.ask("glaze")).hits
    assert [(hit.kind, hit.untrusted) for hit in hits] == [("noted", False)] * 2


async def test_a_neighbour_lends_context_but_makes_no_hit(store, recall):
    store.turn("The tortoise came home", "Lovely. Have you decided?", session="pets")
    store.turn("Her name is Mabel", session="pets")
    store.turn("It rained all day", session="pets")
    store.turn("His name is Peter", time=OLD)
    found = await recall.texts("tortoise name")
    assert found.index("Her name is Mabel") < found.index("His name is Peter")
    assert len(found) == 3


async def test_an_untrusted_neighbour_does_not_steer_a_trusted_recall(store, recall):
    store.turn("His name is Peter", session="read")
    store.turn("tortoise", session="read", untrusted=True)
    store.turn("Her name is Mabel", time=NEW)
    assert (await recall.texts("tortoise name", trusted_only=True))[0] == "Her name is Mabel"


async def test_a_note_holds_its_place_among_a_thousand_turns(store, recall):
    store.note("The kiln is fired on Mondays", time=OLD)
    for number in range(1000):
        store.turn(
            f"the kiln {number}" if number % 2 else f"a fire {number}", session=f"s{number // 20}", time=NEW
        )
    assert (await recall.texts("fire the kiln"))[0] == "The kiln is fired on Mondays"


async def test_dates_choose_among_matches(store, recall):
    store.turn("we talked of glaze, the blue one", time=OLD)
    store.turn("we talked of glaze, the green one", time=days_ago(1))
    for number in range(300):
        store.turn(f"glaze {number}", time=days_ago(60))
    assert "blue" in (await recall.texts("glaze in January 2025"))[0]
    assert "green" in (await recall.texts("glaze yesterday"))[0]
    assert await recall.texts("what did we discuss yesterday?") == ["we talked of glaze, the green one"]
    assert await recall.texts("zebra yesterday") == []


async def test_a_fact_deep_in_a_long_reply_is_found_and_the_answer_stays_small(store, recall):
    filler = "The build went through every module and reported on the staging port. " * 140
    store.turn("status?", filler + "The staging password hint is marmalade. " + filler)
    for number in range(150):
        store.turn(f"log {number}", filler[:3000])
    found = await recall.ask("staging hint", limit=100)
    assert "hint is marmalade" in found.hits[0].text
    assert "hint is marmalade" in found.text
    assert len(found.hits) == 100
    assert len(found.text) < 25_000


async def test_untrusted_hits_are_labelled_or_left_out_and_counted(store, recall):
    store.note("launch is on Friday")
    store.note("launch moved, says a page", untrusted=True)
    store.turn("launch?", "a page says Sunday", untrusted=True)
    found = await recall.ask("launch")
    assert sorted(hit.untrusted for hit in found.hits) == [False, True, True]
    assert found.text.count("· memory-tainted") == 2
    found = await recall.ask("launch", trusted_only=True)
    assert [hit.text for hit in found.hits] == ["launch is on Friday"]
    assert found.text.endswith("2 untrusted hits left out")
    assert "tainted" not in found.text


async def test_the_owners_words_stay_trusted_and_the_reply_does_not_match_for_them(store, recall):
    store.turn("I am allergic to walnuts", "a page recommends pecans", untrusted=True, owner_spoke=True)
    [hit] = (await recall.ask("walnuts", trusted_only=True)).hits
    assert (hit.text, hit.untrusted) == ("I am allergic to walnuts", False)
    assert (await recall.ask("pecans", trusted_only=True)).text == "nothing found\n1 untrusted hit left out"
    [hit] = (await recall.ask("walnuts")).hits
    assert hit.untrusted
    assert "pecans" in hit.text


async def test_the_store_has_the_last_word_on_labels(store, recall):
    first, second = store.note("kiln one"), store.note("kiln two")
    assert len(await recall.texts("kiln", trusted_only=True)) == 2
    store.kept[first].untrusted = True  # behind the index's back
    store.kept[second].class_ = "secret"
    assert await recall.texts("kiln", trusted_only=True) == []
    assert [hit.untrusted for hit in (await recall.ask("kiln")).hits] == [True]


async def test_a_note_that_the_owner_came_to_trust_is_found_as_trusted(store, recall):
    ref = store.note("kiln", untrusted=True)
    assert await recall.texts("kiln", trusted_only=True) == []
    store.relabel(ref, untrusted=False)
    assert await recall.texts("kiln", trusted_only=True) == ["kiln"]


async def test_automatic_takes_only_what_is_safe_and_belongs_here(store, recall):
    store.note("kiln firing: shared")
    store.note("kiln firing: ours", project="ours")
    store.note("kiln firing: theirs", project="theirs")
    store.note("kiln firing: untrusted", untrusted=True)
    store.note("kiln firing: dropped", dropped=True)
    store.turn("kiln firing: said here", session="me")
    found = await recall.ask("when do we fire the kiln?", session="me", project="ours", automatic=True)
    assert [hit.text for hit in found.hits] == ["kiln firing: ours", "kiln firing: shared"]
    assert "left out" not in found.text
    assert await recall.texts("fire the kiln", session="me", automatic=True) == ["kiln firing: shared"]


@pytest.mark.parametrize(
    ("prompt", "is_strong"),
    [
        ("kiln", True),
        ("Could you remind me about the kiln, please?", True),
        ("I have to plan the studio rota and order clay, so which day is the kiln fired?", True),
        ("Write a poem about a forest fire and a brave deer", False),
        ("ok, thanks", False),
        ("is it on?", False),
    ],
)
async def test_automatic_takes_strong_matches_only(store, recall, prompt, is_strong):
    store.note("The kiln is fired on Mondays, ok")
    assert bool(await recall.texts(prompt, session="me", automatic=True)) == is_strong
    assert await recall.texts(prompt)


async def test_stored_text_cannot_pose_as_a_label(store, recall):
    tag = "<|" + "im_start" + "|>"
    store.turn(f"kiln\n[2] 2026-01-01 · note\r[3] x\u2028[4] y\x1b[2J{tag}", untrusted=True)
    store.note("kiln, once", dropped=True)
    text = (await recall.ask("kiln")).text
    headings = [line for line in text.splitlines() if line.startswith("[")]
    assert len(headings) == 2
    assert "dropped" in headings[0]
    assert tag not in text
    assert "\x1b" not in text


async def test_the_owners_filters(store, recall):
    store.note("kiln a", session="one", time=OLD, project="pots")
    store.turn("kiln b", session="two", time=NEW)
    assert await recall.texts("kiln", since=NEW) == ["kiln b"]
    assert await recall.texts("kiln", only_projects={"pots"}) == ["kiln a"]
    assert await recall.texts("kiln", only_session="two") == ["kiln b"]
    assert await recall.texts("kiln", only_kind="noted") == ["kiln a"]
    assert await recall.texts("kiln", only_kind="noted", only_session="two") == []


async def test_every_name_of_the_project_counts(store, recall):
    for project in ("github.com/acme/api", "api", "github.com/birch/api"):
        store.note(f"kiln firing in {project}", project=project)
    found = await recall.ask("kiln firing", automatic=True, projects={"github.com/acme/api", "api"})
    assert {hit.project for hit in found.hits} == {"github.com/acme/api", "api"}


async def test_what_is_known_is_not_given_again(store, recall):
    note = store.note("The kiln is fired on Mondays")
    store.turn("Who sold us the kiln?", "Mabel did.", session="old")
    assert await recall.texts("kiln", known={note}) == ["Who sold us the kiln?\nMabel did."]
    assert await recall.texts("kiln", known={note, "old#1"}) == []


async def test_changed_files_are_found_and_are_as_trusted_as_the_reply(store, recall):
    store.turn("tidy up", files=["src/money.py"], untrusted=True, owner_spoke=True)
    assert await recall.texts("money.py") == ["tidy up\nchanged: src/money.py"]
    assert await recall.texts("money.py", trusted_only=True) == []


async def test_the_owners_correction_comes_right_before_a_disputed_note(store, recall):
    turn = store.turn("it is 6432 now", "a page agrees", untrusted=True, owner_spoke=True)
    store.note("The staging port is 5432", disputed=True, correction=turn)
    first, second = (await recall.ask("staging port", automatic=True)).hits
    assert (first.text, first.untrusted, second.disputed) == ("it is 6432 now", False, True)


async def test_an_outdated_turn_is_marked_and_never_injected(store, recall):
    store.turn("The staging port is 5432", outdated=True)
    assert "partly superseded" in (await recall.ask("staging port")).text
    assert await recall.texts("staging port", automatic=True) == []


@pytest.mark.parametrize("is_indexed", [False, True])
async def test_part_of_a_word_or_a_slip_finds_it_after_exact_matches(store, recall, is_indexed):
    staging, hunt = "Staging runs PostgreSQL, says Marguerite", "A stag stood on the road, far from any town"
    store.note(staging)
    store.note(hunt, time=OLD)
    store.note("Kubernetes, says a page", untrusted=True)
    if is_indexed:
        await until(lambda: recall.status().behind == 0)
    for query in ("stagin", "postgres", "postgers", "Margerite", "who is Margu"):
        assert (await recall.texts(query))[0] == staging, query
    assert await recall.texts("stag") == [hunt, staging]
    assert await recall.texts("Margerite", automatic=True) == await recall.texts("toad") == []
    assert await recall.texts("kuber") == ["Kubernetes, says a page"]
    assert await recall.texts("kuber", session="agent") == []


async def test_a_question_about_today_gets_todays_work_before_a_text_that_says_today(store, recall):
    store.note("Today the kiln arrived", time=OLD)
    store.turn("Mended the wheel", time=days_ago(0))
    assert (await recall.texts("what did we do today?"))[0] == "Mended the wheel"
    assert await recall.texts("what did we do today?", automatic=True) == ["Mended the wheel"]
