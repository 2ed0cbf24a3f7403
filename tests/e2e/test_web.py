"""Each of the owner's jobs in headless Chromium, on the made-up week of examples/."""

import shlex
import shutil
import subprocess
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from boxmaker.bxctl.web.site import PAGES
from examples import week
from tests.e2e.sandbox import Sandbox
from tests.honcho.double import Double, wait_until_drained
from tests.service import PATIENCE, Memoryd, wait_for
from tests.web.rig import printed_link, web_command

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LISBON = "Lives in Lisbon. Uses metric units and the 24-hour clock."

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("web")) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def browser(machine):
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on PATH"
    wrapper = machine.write(
        "chromium", f'#!/bin/sh\nexec {shlex.join(machine.network.inside(chromium))} "$@"\n'
    )
    wrapper.chmod(0o700)
    # Not the sandbox's TMPDIR, which is too long for Chromium's socket.
    env = machine.env | {"TMPDIR": "/tmp"}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=wrapper, args=FLAGS, env=env)


@pytest.fixture(scope="module")
def a_week(tmp_path_factory):
    week.fill(home := tmp_path_factory.mktemp("week"))
    return home


@pytest.fixture
def memoryd(a_week, tmp_path):
    with Memoryd(shutil.copytree(a_week, tmp_path / "home")) as service:
        yield service


@contextmanager
def opened(machine, browser, service):
    """Today, reached as an owner reaches it. No script may fail, and the policy may have nothing to block."""
    (opener := machine.write("open", '#!/bin/sh\necho "$1"\n')).chmod(0o700)
    command = web_command(service)
    with machine.running(*command, env={"BROWSER": str(opener)}, stdout=subprocess.PIPE) as web:
        base = printed_link(web).partition("enter?")[0]
        with browser.new_context(base_url=base) as context:
            context.set_default_timeout(PATIENCE * 1000)
            page, faults = context.new_page(), []
            page.on("pageerror", lambda error: faults.append(error))
            page.on(
                "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
            )
            page.goto(web.stdout.readline().strip(), wait_until="commit")
            page.wait_for_url(base)
            yield page
            assert faults == []


@pytest.fixture
def page(machine, browser, memoryd):
    with opened(machine, browser, memoryd) as page:
        yield page


def item(page, text):
    return page.locator(".item", has_text=text).first


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def answered(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)


def rewrite(page, row, button, text):
    press(row, button)
    page.locator(".editing textarea").fill(text)
    page.locator(".editing .primary").click()


def block(service):
    return service.client.block().text


def notes(service):
    return {view["note"]["text"]: view["note"] for view in service.admin(op="notes").data}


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


def test_a_stale_or_refused_edit_keeps_what_was_typed(page, memoryd):
    memoryd.client.replace("elsewhere", "user.md", LISBON, "Lives in Braga.")
    rewrite(page, item(page, "Lisbon"), "Edit", "Lives in Porto.")
    expect(item(page, "Lives in Braga.")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("has changed since this page was loaded")
    expect(page.locator(".editing textarea")).to_have_value("Lives in Porto.")
    assert "Porto" not in block(memoryd)

    secret = "The token is gh" + "p_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"
    page.locator(".editing textarea").fill(secret)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("refused")
    press(item(page, "Never push"), "Remove")
    answered(page, "Removed 1 entry")
    expect(page.locator(".editing textarea")).to_have_value(secret)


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
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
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
    expect(page.locator(".turn")).to_have_count(3)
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
    follow(page, "Show its plan")
    expect(page.locator(".line.added")).to_contain_text("host heron")
    assert "heron" not in block(memoryd)
    press(page, "Run it now")
    answered(page, "Promoted 1 note")
    assert "heron" in block(memoryd)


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


def test_stored_markup_neither_runs_nor_loads(page, memoryd):
    text = "quince </textarea><img src=planted><script>document.title='ran'</script> ![x](planted)"
    memoryd.client.add("markup", "memory.md", text)
    memoryd.client.turn("markup", text, text)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    for address in ("", "history", "conversations", "conversation?id=markup", "search"):
        page.goto(address)
        if address == "search":
            page.get_by_role("searchbox").fill("quince")
        expect(page.locator(".stored", has_text=text).first).to_be_visible()
        assert page.title() != "ran"
    assert [url for url in requested if "planted" in url] == []


def test_another_port_of_this_host_gets_no_cookie_and_cannot_act(machine, page, memoryd):
    call, heard = page.url + "call", []
    with machine.network.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()

        def answer():
            with listener.accept()[0] as connection:
                heard.append(connection.recv(1 << 16))
                connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nA neighbour")

        threading.Thread(target=answer, daemon=True).start()
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
    assert b"cookie:" not in heard[0].lower()
    write = {"op": "write", "args": {"action": "add", "file": "user.md", "text": "From next door."}}
    page.evaluate(
        "([url, write]) => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include',"
        " body: JSON.stringify(write)}).catch(() => {})",
        [call, write],
    )
    assert "next door" not in block(memoryd)


def test_no_page_is_wider_than_a_phone(page, memoryd):
    memoryd.client.turn("wide", "w" * 500, "a/" * 500, files=["f" * 300], project="p" * 200)
    note = next(iter(notes(memoryd).values()))["id"]
    ids = {"/note": note, "/conversation": "wide", "/edit": memoryd.journal()[0]["id"], "/jobs": "tier"}
    page.set_viewport_size({"width": 360, "height": 740})
    for path in PAGES:
        assert page.goto(f".{path}?session=7c1e4a90&id={ids.get(path, '')}").ok, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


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
