"""Today shows what the agent is told, and the owner changes it in place."""

from playwright.sync_api import expect

from tests.e2e.web.steps import TIDEPOOL, answered, block, follow, item, opened, press, rewrite
from tests.honcho.double import Double, wait_until_drained
from tests.service import wait_for


def test_entries_are_added_edited_and_removed_in_place(page, memoryd):
    rewrite(page, page.get_by_label("user.md"), "Add an entry", "Drinks tea.\nNever coffee.")
    answered(page, "Added 1 entry")
    rewrite(page, item(page, "Lisbon"), "Edit", "Lives in Porto.")
    answered(page, "Replaced 1 entry")
    press(item(page, "Never coffee"), "Remove")
    answered(page, "Removed 1 entry")
    assert "coffee" not in block(memoryd)
    press(page, "Undo")
    answered(page, "Undid")
    assert "Drinks tea.\nNever coffee." in block(memoryd)
    assert "Lives in Porto." in block(memoryd)
    size = memoryd.status()["files"][1]["size"]
    expect(page.get_by_label("user.md").locator("meter")).to_have_attribute("value", str(size))


def test_the_brief_follows_the_project_and_is_corrected_in_place(page, memoryd):
    expect(page.get_by_label("Brief")).to_contain_text("Every time in the API is UTC")
    page.get_by_label("Project").select_option(label="kilnlog")
    rewrite(page, item(page, "probe reads"), "Correct", "The new probe reads true.")
    answered(page, "Saved")
    brief = memoryd.client.brief("github.com/acme/kilnlog").text
    assert ("The new probe reads true." in brief, "Raw readings are kept" in brief) == (True, False)
    expect(page.get_by_label("Brief")).to_contain_text("The new probe reads true.")


def test_an_empty_home_says_what_to_do(machine, browser, service):
    with opened(machine, browser, service) as page:
        for section, advice in [
            ("Today", "Add the first entry"),
            ("Review", "the write waits here"),
            ("Search", "bxctl import"),
            ("Conversations", "bxctl setup"),
            ("History", "Make the first one"),
        ]:
            follow(page, section)
            expect(page.get_by_role("main")).to_contain_text(advice)


def test_today_shows_hosts_sync_and_trouble_and_forget_reaches_honcho(machine, browser, stopped):
    with Double() as honcho:
        stopped.configure(honcho.settings())
        service = stopped.start()
        (service.home / "jobs/broken.toml").write_text("schedule = 'never'")
        machine.bxctl(service, "connect", "claude-code", "--yes")
        service.client.turn("chat", "I sold the kayak.", "Noted.", from_owner=True)
        wait_until_drained(service)
        with opened(machine, browser, service) as page:
            expect(page.get_by_label("Hosts")).to_contain_text("Claude Code")
            expect(page.get_by_label("Service")).to_contain_text("1 sent, 0 waiting")
            follow(page, "broken failed")
            expect(page.get_by_label("The job broken")).to_contain_text("Problem")
            page.goto("forget?session=chat")
            page.get_by_role("checkbox", name="Honcho can delete only whole sessions").check()
            assert "I sold the kayak." in honcho.texts("agent")
            press(page, "Erase for good")
            answered(page, "Forgotten")
        wait_for(lambda: not honcho.texts("agent"))


def test_today_marks_what_is_disputed_or_left_out_and_shows_no_more_than_is_told(page, memoryd):
    memoryd.client.note("long", "Moorings are numbered from the east. " * 30, project=TIDEPOOL)
    with memoryd.file("user.md").open("a") as file:
        file.write("§\n" + "Hums at work. " * 200 + "\n")
    page.reload()
    expect(item(page, "make check")).to_contain_text("disputed")
    expect(item(page, "Hums at work")).to_contain_text("left out")
    expect(item(page, "Lisbon")).not_to_contain_text("left out")
    told = memoryd.client.brief(TIDEPOOL).text
    shown = page.get_by_label("Brief").locator(".prose").all_inner_texts()
    assert shown and all(text in told.replace("`", "") for text in shown)


def test_a_full_file_is_explained_to_the_owner(page):
    rewrite(page, item(page, "Lisbon"), "Edit", "Hums at work. " * 200)
    expect(page.get_by_role("alert")).to_contain_text("shorten or remove an entry of user.md")
