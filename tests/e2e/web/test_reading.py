"""Finding and reading notes and conversations."""

from datetime import date, timedelta

from playwright.sync_api import expect

from boxmaker.bxctl.web.pages import PAGES, ROWS
from tests.e2e.web.steps import TIDEPOOL, answered, block, follow, item, notes, press, rewrite


def test_search_follows_the_typing_and_opens_a_turn_among_its_neighbours(page):
    page.keyboard.press("/")
    page.get_by_role("searchbox").press_sequentially("staging postgres")
    expect(page.locator(".hit").first.locator("mark")).to_have_text(["Staging", "Postgres"])
    page.get_by_label("Project").select_option(label="kilnlog")
    expect(page.locator(".hit .project")).to_have_text(["kilnlog"] * 2)
    page.get_by_label("Project").select_option("")
    page.get_by_label("Kind").select_option(label="Turns")
    page.wait_for_url("**kind=turn&project=&*")
    follow(page, "upgrade Postgres")
    expect(page.locator(".turn.focus")).to_contain_text("Staging now runs on heron")
    expect(page.locator(".turn")).to_have_count(4)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("staging postgres")


def test_a_note_is_traced_corrected_pinned_promoted_and_discarded(page, memoryd):
    page.goto("search?q=heron&kind=noted")
    follow(page, "Staging runs on the host heron")
    expect(page.get_by_label("Why it is there")).to_contain_text("in session 19d6f7b2")
    expect(page.locator(".turn.focus")).to_contain_text("upgrade Postgres")
    follow(page, "host gull")
    expect(page.get_by_role("heading", name="It was replaced by")).to_be_visible()
    follow(page, "host heron")
    rewrite(page, page, "Correct", text := "Staging runs on the host tern.")
    answered(page, "Saved")
    press(page, "Pin")
    answered(page, "now pinned")
    assert notes(memoryd)[text]["pinned"]
    press(page, "Promote to memory.md")
    answered(page, "Added 1 entry")
    assert text in block(memoryd)
    press(page, "Discard")
    answered(page, "Removed the note")
    assert text not in notes(memoryd)


def test_a_conversation_shows_where_trust_was_lost(page):
    follow(page, "Conversations")
    expect(item(page, "buoy import")).to_contain_text("untrusted")
    follow(page, "buoy import")
    expect(page.locator(".turn", has_text="Trust was lost here")).to_have_id("turn-2")
    expect(page.locator(".turn.untrusted")).to_have_count(2)


def test_every_page_suits_a_phone_and_a_finger(page, memoryd):
    memoryd.client.turn("wide", "w" * 500, "a/" * 500, files=["f" * 300], project="p" * 200)
    note = next(iter(notes(memoryd).values()))["id"]
    ids = {"/note": note, "/conversation": "wide", "/edit": memoryd.journal()[0]["id"], "/jobs": "tier"}
    page.set_viewport_size({"width": 360, "height": 740})
    for path in PAGES:
        assert page.goto(f".{path}?session=7c1e4a90&id={ids.get(path, '')}").ok, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        boxes = [button.bounding_box() for button in page.locator("main :is(button, .button):visible").all()]
        assert all(min(box["width"], box["height"]) >= 44 for box in boxes), path


def test_markdown_is_rendered_and_code_is_copied_as_it_was_meant(page, memoryd):
    reply = "## Steps\r\n- [one](//planted.example)\r\n\r\n|a|b|\r\n|-|-:|\r\n|1|2|\r\n"
    reply += "\r\n```sh\r\ncd a\r\n  ls\r\n```"
    memoryd.client.turn("writer", "How?", reply)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("conversation?id=writer")
    expect(page.locator(".reply").get_by_role("heading")).to_have_text("Steps")
    expect(page.locator(".reply li")).to_have_text("[one](//planted.example)")
    expect(page.locator(".reply td")).to_have_text(["1", "2"])
    press(page, "Copy")
    expect(page.locator(".copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "cd a\n  ls"


def test_a_hit_and_the_loss_of_trust_lead_to_their_very_turns(page, memoryd):
    for number in range(1, 2 * ROWS):
        reply = "Counted.\n\n" * 60 + "A quince." if number == ROWS + 9 else "Counted."
        memoryd.client.turn("long", f"Count, round {number}.", reply, untrusted=number >= ROWS + 15)
    page.goto("search?q=quince")
    follow(page, "quince")
    expect(page.locator(f"#turn-{ROWS + 9} mark")).to_be_in_viewport()
    page.goto("conversations")
    follow(page, f"lost trust in turn {ROWS + 15}")
    expect(page.get_by_text("Trust was lost here")).to_be_in_viewport()


def test_notes_are_listed_by_project_and_date_and_the_filters_survive_going_back(page, memoryd):
    for number in range(ROWS + 1):
        memoryd.client.note("chat", f"Shelf {number} is chipped.", project="example.org/acme/shed")
    page.goto("search")
    page.get_by_label("Project").select_option(label="shed")
    expect(page.locator(".group")).to_contain_text(f"{ROWS + 1} notes")
    follow(page, "Next")
    follow(page, "Shelf 0")
    follow(page, "← Search")
    expect(page.locator(".hit")).to_have_count(1)
    page.get_by_role("searchbox").fill("chipped")
    for field, days, words in [
        ("To", -1, "Nothing found"),
        ("To", 0, f"{ROWS + 1} results"),
        ("From", 1, "Nothing found"),
    ]:
        page.get_by_label(field, exact=True).fill(str(date.today() + timedelta(days)))
        expect(page.locator("#results")).to_contain_text(words)
    follow(page, "History")
    page.go_back()
    expect(page.get_by_label("To", exact=True)).to_have_value(str(date.today()))


def test_a_sentence_of_a_conversation_becomes_a_note(page, memoryd):
    page.goto("conversation?id=e5a9c314")
    page.get_by_text("Opened as").select_text()
    press(page.locator("#turn-6"), "Save as a note")
    press(page.locator("#turn-6"), "Add")
    answered(page, "Saved")
    [note] = [note for text, note in notes(memoryd).items() if text.startswith("Opened as")]
    assert note["project"] == TIDEPOOL


def test_undo_after_a_correction_leads_back_to_the_note(page):
    page.goto("search?q=heron&kind=noted")
    follow(page, "Staging runs on the host heron")
    rewrite(page, page, "Correct", "Staging runs on the host tern.")
    answered(page, "Saved")
    press(page, "Undo")
    answered(page, "Undid")
    expect(page.get_by_label("The note").first).to_contain_text("host heron")
