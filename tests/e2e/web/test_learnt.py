"""What it has learnt, with the evidence, and the conversations as a timeline of the work."""

from playwright.sync_api import expect

from boxmaker.bxcore import Client
from boxmaker.bxcore.home import Home
from examples import week
from tests.e2e.web.steps import TIDEPOOL, answered, follow, item, press, rewrite


def test_a_rule_leads_to_its_turn_and_is_reworded_shared_and_discarded(page, memoryd):
    follow(page, "Learnt")
    expect(page.get_by_label("Learning")).to_contain_text("Learnt from 1 session")
    expect(page.get_by_label("Learning")).to_contain_text("45,000 characters")
    expect(item(page, "Never mock")).to_contain_text("said again 1 time")
    follow(item(page, "Never mock"), "never mock the database")
    expect(page.locator(".turn.focus")).to_contain_text("off by a factor of a thousand")
    page.go_back()
    page.get_by_label("Project").select_option(label="tidepool")
    expect(page.get_by_label("For AGENTS.md")).to_contain_text("- Never mock the database in tests.")
    rewrite(page, item(page, "Never mock"), "Reword", text := "Tests use a real database.")
    expect(item(page, text)).to_be_focused()
    shared = memoryd.bxctl("rules", "--markdown", "--project", "tidepool").stdout
    assert text in shared and page.get_by_label("For AGENTS.md").locator("pre").text_content() == shared
    press(item(page, text), "Discard")
    answered(page, "Removed")
    assert text not in memoryd.client.brief(TIDEPOOL).text


def test_what_is_often_asked_for_becomes_a_rule_with_one_key(page, memoryd):
    page.goto("learnt")
    expect(item(page, "changelog entry")).to_contain_text("asked 3 times")
    asked = item(page, "changelog entry").locator(".prose").inner_text()
    page.keyboard.press("j")
    page.keyboard.press("a")
    answered(page, "is now a rule")
    expect(page.get_by_label("Rules")).to_contain_text(asked)
    assert asked in memoryd.client.brief(TIDEPOOL).sections[0]


def test_a_request_that_was_discarded_comes_back_with_an_undo(page):
    page.goto("learnt")
    press(item(page, "changelog entry"), "Discard")
    answered(page, "Removed")
    press(page, "Undo")
    answered(page, "Undid")
    expect(item(page, "changelog entry")).to_contain_text("asked 3 times")


def test_a_rule_that_loosens_a_check_waits_until_it_is_accepted(page, memoryd):
    text = "Skip the slow tests on a draft."
    memoryd.client.turn("drafts", text, "I will.", from_owner=True, project=TIDEPOOL)
    operation = {"kind": "rule", "text": text, "quotes": [text], "loosens": True}
    with Client(socket=Home(memoryd.home).socket("workers")) as workers:
        week.learn(workers, {"id": "drafts", "lesson": {"title": "Drafts", "operation": [operation]}})
    page.goto("learnt")
    press(page.get_by_label("Waiting for you"), "Accept")
    answered(page, "now trusted")
    expect(page.get_by_label("Rules")).to_contain_text(text)


def test_conversations_have_their_titles_and_hand_overs(page):
    follow(page, "Conversations")
    expect(item(page, "Add the endpoint for the next tide")).to_contain_text("page in the API reference")
    follow(page, "Move staging to the new machine")
    expect(page.locator(".handover")).to_contain_text("Staging runs on heron")
