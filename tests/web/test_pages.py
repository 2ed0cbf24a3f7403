"""The pages over HTTP, against the real service. tests/e2e/web has a browser work them."""

import pytest

from boxmaker.bxctl.web.pages import PAGES, ROWS
from tests.web.rig import ParsedPage

MARKUP = '"></textarea><img src=x class=planted><a href="//planted.example">{{ 7 * 191 }}</a>'


def noted(memoryd, session, text, **labels):
    write = {"op": "memory", "session": session, "args": {"action": "note", "text": text}, "similar": True}
    return memoryd.client.request(write | labels).note


def with_text(call, text):
    return call | {"args": call["args"] | {"text": text}}


def test_stored_text_stays_text_on_every_page(owner, memoryd):
    agent, text, project = memoryd.client, f"quince {MARKUP}", "quince<img class=planted>"
    edit = agent.add("markup", "memory.md", text, project=project).edit
    note = noted(memoryd, "markup", text)
    agent.recall("reader", "quince")
    agent.request({"op": "mark", "session": "markup", "untrusted": True, "cause": text})
    agent.replace("markup", "memory.md", text, f"{text} again")
    agent.turn("markup", text + " \u202eturned", text, speaker=text, files=[text])
    for session in ("one", "two", "three"):
        agent.turn(session, "Please add a changelog entry too.", "Added.", from_owner=True)
    [asked] = memoryd.admin(op="rules").data
    memoryd.admin(op="accept-rule", id=asked["id"], text=f"Always {text}")
    addresses = {
        "/": {"project": project},
        "/search": {"q": text},
        "/note": {"id": note, "q": text},
        "/conversation": {"id": "markup", "q": "img"},
        "/quarantine": {"session": "markup"},
        "/forget": {"note": note},
        "/edit": {"id": edit},
        "/jobs": {"id": "tier"},
    }
    for path in PAGES:
        page = owner.page(path, **addresses.get(path, {}))
        assert MARKUP in page.text, path
        assert "planted" not in page.values("class"), path
        assert not [it for it in page.values("href") + page.values("src") if "//" in it], path
        assert "\u202e" not in page.text, path
    assert "\\u202eturned" in owner.page("conversation", id="markup").text
    assert MARKUP in ParsedPage(owner.get("note", params={"id": MARKUP}).text).text


def test_an_edit_from_a_stale_page_is_refused(owner, memoryd):
    memoryd.client.add("desk", "user.md", "Sits by the window.\nHas a café\u00a0crème at ten.")
    [call] = [it for it in owner.page("").calls("write") if "window" in it["args"].get("text", "")]
    assert owner.call(with_text(call, "Sits by the door.")).status_code == 200
    refusal = owner.call(with_text(call, "Sits in the hall."))
    assert (refusal.status_code, refusal.json()["offer"]["texts"]) == (409, ["Sits by the door."])
    assert "Sits by the door." in (block := memoryd.client.block().text)
    assert "hall" not in block


def test_a_note_is_corrected_once_and_keeps_its_project(owner, memoryd):
    old = noted(memoryd, "ferry", "The ferry leaves at nine.", project="example.org/acme/ferry")
    [call] = owner.page("note", id=old).calls("write")
    new = owner.call(with_text(call, "The ferry leaves at ten.")).json()["note"]
    assert (
        owner.call(with_text(call, "The ferry leaves at noon.")).json()["offer"]["call"]["args"]["supersedes"]
        == new
    )
    hits = memoryd.admin(op="search", query="ferry leaves").hits
    assert [(hit.id, hit.project) for hit in hits] == [(new, "example.org/acme/ferry")]
    assert "The ferry leaves at ten." in owner.page("note", id=old).text


def test_a_secret_note_cannot_be_corrected_into_an_open_one(owner, memoryd):
    note = noted(memoryd, "vault", "The merger closes in May.", **{"class": "secret"})
    assert owner.page("note", id=note).calls("write") == []


def test_a_decision_on_a_session_spares_what_came_after_the_page(owner, memoryd):
    seen = noted(memoryd, "racing", "Plums ripen in August.", untrusted=True)
    calls = owner.page("review").calls("decide-session")
    unseen = noted(memoryd, "racing", "Pears ripen in October.")
    owner.call(next(it for it in calls if (it["id"], it["verdict"]) == ("racing", "trust")))
    assert [memoryd.admin(op="note", id=id).data["note"].get("untrusted") for id in (seen, unseen)] == [
        None,
        True,
    ]


def test_a_change_whose_entry_has_gone_is_refused_and_can_be_added_instead(owner, memoryd):
    agent = memoryd.client
    agent.add("early", "user.md", "Rows on Sundays.")
    agent.replace("late", "user.md", "Rows on Sundays.", "Rows on Fridays.", untrusted=True)
    agent.replace("early", "user.md", "Rows on Sundays.", "Rows at dawn.")
    [note] = [it.id for it in memoryd.admin(op="search", query="rows Fridays", session="late").hits]
    accept = next(call for call in owner.page("review").calls("trust") if call["id"] == note)
    assert owner.call(owner.call(accept).json()["offer"]["call"]).status_code == 200
    assert "Rows on Fridays." in agent.block().text
    assert f"write-{note}" not in owner.page("review").values("id")


def test_a_quarantines_plan_names_what_stays(owner, memoryd):
    memoryd.client.add("poisoned", "memory.md", "Order clay from Acme.")
    memoryd.client.replace("sound", "memory.md", "Order clay from Acme.", "Order clay locally.")
    text = owner.page("quarantine", session="poisoned").text
    assert "has since been changed" in text
    assert "Order clay from Acme." in text


def test_pages_hold_every_turn_once_and_one_place_where_trust_was_lost(owner, memoryd):
    total = 2 * ROWS + 1
    for number in range(1, total + 1):
        if number == ROWS + 1:
            memoryd.client.request({"op": "mark", "session": "long", "untrusted": True, "cause": "a leaflet"})
        memoryd.client.turn("long", f"Count the walnuts, round {number}.", "Counted.")

    def walk(address):
        while address:
            yield (page := owner.page(address))
            address = page.link("next")

    pages = list(walk("conversation?id=long"))
    turns = [id for page in pages for id in page.values("id") if id.startswith("turn-")]
    assert turns == [f"turn-{number}" for number in range(1, total + 1)]
    assert [(it.text.count("Trust was lost"), "leaflet" in it.text) for it in pages] == [
        (0, False),
        (1, True),
        (0, False),
    ]
    assert f"turn-{total}" in owner.page("conversation", id="long", turn=total).values("id")
    assert [it.text.count("Count the walnuts") for it in walk("search?q=walnuts")] == [ROWS, ROWS, 1]


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("history?page=0", 400, "page"),
        ("search?since=soon", 400, "since"),
        ("conversation?id=unheard-of", 404, "no session unheard-of"),
        ("edit", 404, "no edit"),
        ("nowhere", 404, "no such page"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(owner, address, status, cause):
    response = owner.get(address)
    assert response.status_code == status
    assert cause in ParsedPage(response.text).text


def test_a_port_in_use_is_named(owner, memoryd):
    failed = memoryd.bxctl("web", "--no-open", "--port", str(owner.base_url.port))
    assert failed.returncode == 1
    assert f"port {owner.base_url.port}: Address already in use" in failed.stderr


def test_with_the_service_down_the_page_says_so_and_recovers(owner, memoryd):
    memoryd.stop()
    try:
        page, call = owner.get("review"), owner.call({"op": "undo", "id": "any"})
    finally:
        memoryd.start()
    assert (page.status_code, call.status_code) == (503, 503)
    assert "memoryd is not running" in page.text
    assert "memoryd is not running" in call.json()["text"]
    assert owner.get("review").status_code == 200


def test_a_text_box_gets_back_what_was_typed(owner):
    assert ">two\r\nlines</textarea>" in owner.get("forget", params={"text": "two\r\nlines"}).text


def test_a_staged_write_of_a_quarantined_session_cannot_be_brought_back_and_accepted(owner, memoryd):
    args = {"action": "add", "file": "user.md", "text": "Buys only from Acme."}
    staged = memoryd.client.request(
        {"op": "memory", "session": "turned", "args": args, "review": True}
    ).pending
    discarded = memoryd.admin(op="decide-session", id="turned", verdict="discard").edit
    memoryd.admin(op="quarantine", session="turned")
    memoryd.admin(op="undo", id=discarded)
    assert owner.call({"op": "accept", "id": staged}).status_code == 404
    assert "only from Acme" not in memoryd.client.block().text
