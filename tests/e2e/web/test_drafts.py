"""The page never moves under the owner's hands, and loses nothing that was typed."""

import os
import signal

from playwright.sync_api import expect

from tests.e2e.web.steps import LISBON, TIDEPOOL, answered, block, item, notes, press, rewrite, served
from tests.e2e.web.tabs import Tab
from tests.service import wait_for


def test_the_page_waits_for_the_service_and_keeps_a_draft(page, memoryd):
    memoryd.stop()
    rewrite(page, item(page, "Lisbon"), "Edit", "Lives in Porto.")
    expect(page.get_by_role("alert")).to_contain_text("memoryd is not running")
    other = page.context.new_page()
    other.goto("review")
    expect(other.get_by_role("heading", name="Memory is out of reach")).to_be_visible()
    memoryd.start()
    expect(item(other, "60 requests")).to_be_visible()
    press(page.locator(".editing"), "Save")
    answered(page, "Replaced 1 entry")


def test_a_draft_in_a_hidden_tab_keeps_its_entry_and_its_project(machine, browser, memoryd):
    with served(machine, memoryd) as (base, launcher):
        (tab := Tab(browser, launcher)).press("Edit", "Lisbon")
        tab.type_over("Lives in Porto.")
        (other := Tab(browser, base)).show(instead_of=tab)
        other.press("Edit", "Lisbon")
        other.type_over("Lives in Braga.")
        other.press("Save", "Lisbon")
        wait_for(lambda: "Braga" in block(memoryd))
        tab.show(instead_of=other)
        tab.press("Save", "Lisbon")
        assert tab.until("document.querySelector('[role=alert] blockquote').textContent") == "Lives in Braga."
        assert "Porto" not in block(memoryd)
        tab.press("Save over it", "Lisbon")
        tab.until("document.querySelector('#toast').textContent.includes('Replaced')")
        assert ("Porto" in block(memoryd), "Braga" in block(memoryd)) == (True, False)

        tab.press("Correct", "Every time in the API")
        tab.type_over(text := "Every time is UTC.")
        other.show(instead_of=tab)
        memoryd.client.turn("elsewhere", "Load the kiln.", "Done.", project="github.com/acme/kilnlog")
        tab.show(instead_of=other)
        tab.press("Save", "Every time in the API")
        note = wait_for(lambda: notes(memoryd).get(text))
        assert (note["project"], "supersedes" in note) == (TIDEPOOL, True)

        # With no draft open, a tab catches up when it is shown, and stays with its project.
        other.show(instead_of=tab)
        other.until(f"document.querySelector('[aria-label=Brief]').textContent.includes({text!r})")
        for each in (tab, other):
            each.close()


def test_a_draft_outlives_a_reload_and_the_removal_of_its_entry(page, memoryd):
    press(item(page, "Lisbon"), "Edit")
    page.locator(".editing textarea").fill("Lives in Porto.")
    memoryd.client.remove("elsewhere", "user.md", LISBON)
    page.reload()
    expect(page.locator(".editing textarea")).to_have_value("Lives in Porto.")
    page.keyboard.press("Control+Enter")
    press(page, "Add it anew")
    answered(page, "Added 1 entry")
    expect(item(page, "Lives in Porto.")).to_be_focused()
    page.reload()
    expect(page.locator(".editing")).to_have_count(0)


def test_a_refused_draft_stays_while_other_rows_change(page):
    secret = "The token is gh" + "p_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"
    rewrite(page, item(page, "Lisbon"), "Edit", secret)
    expect(page.get_by_role("alert")).to_contain_text("refused")
    item(page, "Never push").hover()
    below = item(page, "Commit subjects").bounding_box()
    press(item(page, "Never push"), "Remove")
    answered(page, "Removed 1 entry")
    expect(page.locator(".editing textarea")).to_have_value(secret)
    assert item(page, "Commit subjects").bounding_box() == below


def test_a_save_that_hangs_says_so_and_ends_with_the_focus_on_its_row(page, memoryd):
    os.kill(memoryd.process.pid, signal.SIGSTOP)
    try:
        rewrite(page, item(page, "Lisbon"), "Edit", "Lives in Porto.")
        answered(page, "Still waiting")
    finally:
        os.kill(memoryd.process.pid, signal.SIGCONT)
    answered(page, "Replaced 1 entry")
    expect(item(page, "Lives in Porto.")).to_be_focused()


def test_keys_decide_nothing_in_the_search_box_or_behind_the_help(page):
    calls = []
    page.on("request", lambda request: request.method == "POST" and calls.append(request))
    page.goto("search?q=staging&kind=noted")
    page.get_by_role("searchbox").press("End")
    page.keyboard.press("Enter")
    page.keyboard.type(" database")
    expect(page.get_by_role("searchbox")).to_have_value("staging database")
    page.wait_for_url("**database*")
    for key in ("ArrowDown", "?", "d"):
        page.keyboard.press(key)
    expect(page.locator("#keys")).to_be_visible()
    for key in ("Escape", "d"):
        page.keyboard.press(key)
    answered(page, "Removed the note")
    assert len(calls) == 1
