"""What it has learnt, with the evidence, and the conversations as a timeline of the work."""

from playwright.sync_api import expect

from tests.e2e.web.steps import TIDEPOOL, answered, follow, item, press, rewrite


def test_a_rule_leads_to_its_turn_and_is_reworded_shared_and_discarded(page, memoryd):
    follow(page, "Learnt")
    expect(page.get_by_label("Learning")).to_contain_text("Learning is on")
    expect(page.get_by_label("Learning")).to_contain_text("5,000 characters")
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
    assert f"] {asked}" in memoryd.client.brief(TIDEPOOL).sections[0]


def test_conversations_have_their_titles_and_hand_overs(page):
    follow(page, "Conversations")
    expect(item(page, "Add the endpoint for the next tide")).to_contain_text("page in the API reference")
    follow(page, "Move staging to the new machine")
    expect(page.locator(".handover")).to_contain_text("Staging runs on heron")
