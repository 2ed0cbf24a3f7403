"""A forget, a quarantine and a job do what their plans showed, and History tells the truth about it."""

from playwright.sync_api import expect

from boxmaker.bxctl.web.pages import ROWS
from tests.e2e.web.steps import LISBON, answered, block, follow, item, notes, press
from tests.tiering.homes import popular


def test_quarantine_and_forget_show_their_plans_first(page, memoryd):
    page.goto("conversation?id=7c1e4a90")
    follow(page, "Quarantine")
    expect(page.get_by_label("The plan")).to_contain_text("Never push to main.")
    assert "Never push to main." in block(memoryd)
    press(page, "Quarantine it")
    answered(page, "Quarantined")
    assert "Never push to main." not in block(memoryd)

    follow(page, "Forget")
    expect(page.get_by_label("The plan")).to_contain_text("Erase 4 turns")
    assert b"harbour" in (memoryd.home / "sessions/log.jsonl").read_bytes()
    press(page, "Erase for good")
    answered(page, "Forgotten")
    assert b"harbour" not in (memoryd.home / "sessions/log.jsonl").read_bytes()

    follow(page, "Search")
    follow(page, "Forget a text")
    page.get_by_label("The text to forget").fill("lisbon")
    press(page, "Show the plan")
    expect(page.get_by_label("The plan")).to_contain_text(LISBON)
    assert "lisbon" not in page.url
    press(page, "Erase for good")
    answered(page, "Forgotten")
    assert "Lisbon" not in memoryd.file("journal.jsonl").read_text()


def test_history_undoes_an_edit_and_plans_the_next_run(page, memoryd):
    follow(page, "History")
    press(item(page, "Commit subjects"), "Undo")
    answered(page, "Undid")
    assert "Commit subjects" not in block(memoryd)
    follow(page, "Tiers")
    expect(item(page, "whole millimetres")).to_contain_text("3 hits")
    follow(page, "Next run")
    follow(page.get_by_label("The job tier"), "Show its plan")
    expect(page.locator(".line.added")).to_contain_text("host heron")
    assert "heron" not in block(memoryd)
    press(page, "Run it now")
    answered(page, "Promoted 1 note")
    assert "heron" in block(memoryd)


def test_a_forget_shows_every_match_and_asks_again_about_a_late_one(page, memoryd):
    for number in range(ROWS):
        memoryd.client.note("chat", f"Met Quin on day {number}.")
    memoryd.client.note("chat", "Quince jam keeps a year.")
    page.goto("forget")
    page.get_by_label("The text to forget").fill("quin")
    press(page, "Show the plan")
    expect(page.locator(".line")).to_have_count(ROWS)
    memoryd.client.note("chat", "The mosquinet has a hole.")
    press(page, "Next →")
    line = page.locator(".line", has_text="Quince jam")
    expect(line.locator("mark")).to_have_text("Quin")
    expect(line.get_by_role("link")).to_have_attribute(
        "href", f"note?id={notes(memoryd)['Quince jam keeps a year.']['id']}"
    )
    press(page, "Erase for good")
    expect(page.get_by_role("alert").locator("blockquote")).to_contain_text(["mosquinet"])
    assert "Met Quin on day 0." in notes(memoryd)
    press(page, "Do that too")
    answered(page, "Forgotten")
    assert "quin" not in memoryd.file("notes.md").read_text().lower()


def test_a_forget_says_that_a_reworded_entry_will_be_gone(page, memoryd):
    memoryd.client.replace("editor", "user.md", LISBON, "Lives in Lisboa.")
    page.goto("forget?session=editor")
    expect(page.get_by_label("The plan")).to_contain_text("only reworded")
    expect(page.locator(".line.kept")).to_contain_text(LISBON)


def test_a_job_promotes_nothing_that_its_plan_did_not(page, memoryd):
    memoryd.client.note("chat", late := "The van is washed on Fridays.")
    page.goto("jobs?id=tier")
    popular(memoryd, late)
    press(page, "Run it now")
    expect(page.get_by_role("alert").locator("blockquote")).to_contain_text([late])
    assert "heron" not in block(memoryd) and late not in block(memoryd)
    press(page, "Do that too")
    answered(page, "Promoted 2 notes")


def test_what_was_undone_no_longer_shows_as_done(page):
    page.goto("quarantine?session=7c1e4a90")
    press(page, "Quarantine it")
    expect(page.locator(".top")).to_contain_text("quarantined")
    press(page, "Undo")
    answered(page, "Undid")
    expect(page.locator(".top")).not_to_contain_text("quarantined")
    expect(page.get_by_role("link", name="Quarantine…")).to_be_visible()

    page.goto("history")
    press(item(page, "Commit subjects"), "Undo")
    row = page.locator(".item", has_text="Commit subjects").filter(has_text="Added an entry")
    expect(row).to_contain_text("undone")
    answered(page, "Undid")
    press(page.get_by_role("status"), "Undo")
    expect(row).not_to_contain_text("undone")
    follow(page, "Tiers")
    expect(item(page, "host gull")).to_contain_text("superseded")
