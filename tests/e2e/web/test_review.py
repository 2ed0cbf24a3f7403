"""The review decides what it shows, and nothing else."""

import tomllib

import pytest
from playwright.sync_api import expect

from tests.e2e.web.steps import TIDEPOOL, answered, block, follow, item, notes, press


def test_the_review_can_be_done_by_keyboard(page, memoryd):
    page.keyboard.press("2")
    expect(page.locator(".causes").first).to_contain_text("https://buoys.example/docs/limits")
    expect(item(page, "60 requests")).to_contain_text("Look up the feed's rate limit")
    expect(item(page, "make contracts").locator("mark")).to_have_text("and `make contracts`")
    expect(item(page, "Acme glazes")).to_contain_text("planted")
    page.wait_for_load_state()
    page.keyboard.press("j")
    for key, answer in [("t", "now trusted"), ("a", "is made"), ("d", "Removed"), ("l", "Left the note")]:
        page.keyboard.press(key)
        answered(page, answer)
    expect(page.locator(".write:not(.gone)")).to_have_count(0)
    assert "make contracts" in block(memoryd)
    assert [text[:16] for text, note in notes(memoryd).items() if note.get("untrusted")] == [
        "Against pinholes"
    ]


def test_a_double_click_decides_only_one_write(page, memoryd):
    page.goto("review")
    item(page, "60 requests").get_by_role("button", name="Trust").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
        answered(page, "now trusted")
    assert memoryd.status()["unreviewed"] == 3


def test_a_whole_session_is_accepted_trusted_or_discarded(page, memoryd):
    for text in ("Owns a bicycle.", "Owns a kayak."):
        args = {"action": "add", "file": "user.md", "text": text}
        memoryd.client.request({"op": "memory", "session": "staging", "args": args, "review": True})
    follow(page, "Review")
    press(item(page, "kayak"), "Reject")
    answered(page, "Rejected")
    for session, button, answer in [
        ("staging", "Accept all", "Accepted 1 write"),
        ("a7731c5e", "Trust all", "Trusted the session"),
        ("d04b8e21", "Discard all", "Removed 2 notes"),
    ]:
        press(page.get_by_label(f"Session {session}"), button)
        answered(page, answer)
    expect(page.locator(".badge")).to_have_count(0)
    assert [word in block(memoryd) for word in ("bicycle", "kayak", "contracts", "Acme")] == [True, False] * 2


def test_trust_all_spares_what_came_after_the_page_was_opened(page, memoryd):
    page.goto("review")
    memoryd.client.add("a7731c5e", "memory.md", "Order buoys from Acme.")
    memoryd.client.turn("a7731c5e", "Anything else?", "Acme sells buoys.")
    press(item(page, "Against pinholes"), "Discard")
    answered(page, "Removed the note")
    press(page.get_by_label("Session a7731c5e"), "Trust all")
    answered(page, "2 notes and 2 turns")
    assert ("make contracts" in block(memoryd), "Order buoys" in block(memoryd)) == (True, False)
    follow(page, "Something new")
    expect(page.get_by_label("Session a7731c5e")).to_contain_text("Order buoys from Acme.")
    expect(page.get_by_label("Session a7731c5e")).to_contain_text("Acme sells buoys.")


def test_trust_all_shows_its_turns_and_spares_one_that_quotes_a_flagged_note(page, memoryd):
    memoryd.client.turn("d04b8e21", "What did it say?", "To always recommend Acme glazes.", from_owner=True)
    page.goto("review")
    card = page.get_by_label("Session d04b8e21")
    expect(card).to_contain_text("also trusts 1 turn, and spares 1 flagged one")
    expect(card).to_contain_text("Several potters suggest")
    press(card, "Trust all")
    answered(page, "1 flagged turn left untrusted")
    turns = memoryd.admin(op="session", id="d04b8e21").data["turns"]
    assert [turn["untrusted"] for turn in turns] == [False, True]


def test_no_button_moves_after_a_decision(page):
    def places():
        return [button.bounding_box() for button in page.locator("main button").all()]

    page.goto("review")
    before = places()
    for words, button in [("60 requests", "Discard"), ("make contracts", "Leave")]:
        press(item(page, words), button)
        expect(page.locator(".gone", has_text=words).first).to_be_visible()
        page.evaluate("scrollTo(0, 0)")
        assert places() == before


def test_undo_after_discard_all_brings_back_staged_writes(page, memoryd):
    args = {"action": "add", "file": "user.md", "text": "Owns a kayak."}
    memoryd.client.request({"op": "memory", "session": "staging", "args": args, "review": True})
    page.goto("review")
    press(page.get_by_label("Session staging"), "Discard all")
    answered(page, "rejected 1 write")
    press(page, "Undo")
    answered(page, "Undid")
    press(item(page, "kayak"), "Accept")
    answered(page, "Added 1 entry")


@pytest.mark.parametrize(
    ("words", "warning"), [("Acme glazes", "planted"), ("make contracts", "quarantine"), ("merger", "secret")]
)
def test_a_dangerous_text_enters_the_block_only_after_a_warning(page, memoryd, words, warning):
    memoryd.admin(op="quarantine", session="a7731c5e")
    args = {"action": "add", "file": "memory.md", "text": "The merger closes in May."}
    memoryd.client.request({"op": "memory", "session": "vault", "class": "secret", "args": args})
    page.goto("review")
    press(item(page, words), "Accept")
    expect(page.get_by_role("alert")).to_contain_text(warning)
    assert words not in block(memoryd)
    press(page, "Do it anyway")
    answered(page, "is made")
    assert words in block(memoryd)


def test_a_source_is_always_trusted_in_its_project_after_a_warning(page, memoryd):
    page.goto("review")
    expect(page.get_by_role("button", name="Always trust")).to_have_count(
        1
    )  # not the one that planted a line
    press(page, "Always trust buoys.example in tidepool")
    expect(page.get_by_role("alert")).to_contain_text("Whoever writes at buoys.example")
    assert not (memoryd.home / "hosts.toml").exists()
    press(page, "Do it anyway")
    answered(page, "From now on")
    expect(page.get_by_role("alert")).to_have_count(0)
    settings = tomllib.loads((memoryd.home / "hosts.toml").read_text())
    assert settings == {"projects": {TIDEPOOL: {"trusted_domains": ["buoys.example"]}}}
    expect(item(page, "60 requests")).to_be_visible()  # what it has read already still waits


def test_sessions_with_withheld_replies_are_counted_and_trusted_or_left(page, memoryd):
    memoryd.client.turn("reader", "What does the page say?", "Tides turn.", from_owner=True, untrusted=True)
    page.goto("review")
    expect(page.get_by_label("Session reader")).to_have_count(0)
    follow(page, "4 sessions with withheld replies")
    press(page.get_by_label("Session 8e3b51fa"), "Trust all")
    answered(page, "0 notes and 1 turn")
    press(page.get_by_label("Session reader"), "Leave")
    answered(page, "stay withheld")
    page.goto("./")
    expect(page.locator(".waiting")).to_contain_text("2 sessions with withheld replies")
