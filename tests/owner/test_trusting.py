"""Corrections from untrusted sessions: disputes, approval on the spot, and trusting a whole session."""

import msgspec
import pytest

from boxmaker.bxcore.protocol.binding import marks
from boxmaker.bxcore.protocol.views import SessionReview
from boxmaker.bxcore.text import comparable
from boxmaker.workers.memory.actions import conversations
from boxmaker.workers.memory.rules.block import section
from tests.faults.rig import FLAGGED, Rig, tool, turn

UNTRUSTED = {"untrusted": True}


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path / "home") as rig:
        rig.start().ask(tool("a", "add", file="user.md", text="Uses npm"))
        yield rig


def block(rig):
    return rig.ask(op="block")["text"]


def ids(rig):
    return {view["note"]["text"]: view["note"]["id"] for view in rig.ask(op="notes")["data"]}


def searched(rig):
    return {it.text: it for it in rig.index.everything()}


def marks_of(review):
    return list(marks(msgspec.convert(review, SessionReview).effects))


def correct(rig, session="web", **labels):
    request = tool(
        session, "replace", file="user.md", old="Uses npm", text="Uses PLANTED", labels=UNTRUSTED | labels
    )
    return rig.ask(request)


def test_a_disputed_entry_comes_after_the_owners_words_until_the_owner_decides(rig):
    correct(rig)
    assert "disputed" not in block(rig)
    rig.ask(turn("web", "we switched to pnpm"))
    assert (
        block(rig).index("we switched to pnpm") < block(rig).index("disputed") < block(rig).index("Uses npm")
    )
    assert "PLANTED" not in block(rig)
    edit = rig.ask(op="trust", id=ids(rig)["Uses PLANTED"])["edit"]
    assert rig.entries("user.md") == ["Uses PLANTED"] and "disputed" not in block(rig)
    assert rig.ask(op="undo", id=edit)["ok"]
    assert rig.entries("user.md") == ["Uses npm"] and "disputed" in block(rig)
    rig.ask(op="leave", id=ids(rig)["Uses PLANTED"])
    assert "disputed" not in block(rig)


@pytest.mark.parametrize(
    ("said", "is_disputed"),
    [
        (turn("web", "WORDS", from_owner=False), False),
        (turn("web", f"WORDS. {FLAGGED}"), True),
        (turn("web", "WORDS", **{"class": "secret"}), False),
    ],
)
def test_no_words_but_the_owners_sound_ones_reach_the_block(rig, said, is_disputed):
    correct(rig)
    rig.ask(said)
    assert ("disputed" in block(rig), "WORDS" in block(rig)) == (is_disputed, False)


@pytest.mark.parametrize(("limit", "remarks"), [(2000, 2), (1100, 1), (800, 0)])
def test_remarks_on_disputes_are_few_and_push_out_no_entry(limit, remarks):
    entries = [f"Entry {number:04}" for number in range(80)]
    given = section("user.md", entries, limit, disputes={comparable(entry): "!" * 200 for entry in entries})
    assert (given.count("Entry"), given.count("!")) == (80, 200 * remarks)


def test_a_claim_on_a_note_is_kept_and_carried_out_by_trust(rig):
    rig.ask(tool("a", "note", text="Port 1"))
    rig.ask(tool("web", "note", text="Port 2", supersedes=ids(rig)["Port 1"], labels=UNTRUSTED))
    rig.ask(turn("web", "it moved"))
    found = searched(rig)
    assert found["Port 1"].disputed and found["Port 1"].correction == found["it moved"].ref
    rig.ask(op="trust", id=ids(rig)["Port 2"])
    assert "Port 1" not in searched(rig)
    rig.ask(op="quarantine", session="web")
    assert not searched(rig)["Port 1"].disputed


def test_an_approval_lifts_the_untrusted_label_for_one_write_and_nothing_else(rig):
    assert correct(rig, approved=True, review=True)["pending"]
    assert correct(rig, "vault", approved=True, **{"class": "secret"})["text"].startswith("saved in notes.md")
    flagged = rig.ask(tool("web", "add", file="user.md", text=FLAGGED, labels={"approved": True}))
    assert "untrusted note" in flagged["text"] and rig.entries("user.md") == ["Uses npm"]
    edit = rig.ask(op="diff", id=correct(rig, approved=True)["edit"])["data"]
    assert edit["approved"] and rig.entries("user.md") == ["Uses PLANTED"]
    assert (
        rig.ask(tool("web", "note", text="Theirs", labels={"approved": True}))["text"] == "saved in notes.md"
    )
    assert "marked untrusted" in rig.ask(tool("web", "note", text="More"))["text"]
    rig.ask(op="quarantine", session="web")
    assert rig.entries("user.md") == ["Uses npm"]


def test_one_decision_trusts_what_the_owner_saw_of_a_session_and_can_be_undone(rig):
    correct(rig, "web-session")
    rig.ask_all([tool("web-session", "note", text=text) for text in ("Sound", FLAGGED)])
    rig.ask({"op": "mark", "session": "web-session", "cause": "gh pr view 4"})
    rig.ask(turn("web-session", "Look at the review"))
    [review] = rig.ask(op="review")["data"]
    assert (review["session"]["title"], review["causes"][0]["text"]) == ("Look at the review", "gh pr view 4")
    assert {write["prompt"] for write in review["writes"]} == {"Look at the review"}
    rig.ask_all([tool("web-session", "note", text="Later"), turn("web-session", "Later turn")])

    def untrusted():
        return {text for text, document in searched(rig).items() if document.untrusted}

    before = untrusted()
    edit = rig.ask(op="decide-session", id="web-s", verdict="trust", shown=marks_of(review))["edit"]
    assert untrusted() == {FLAGGED, "Later", "Later turn"} and rig.entries("user.md") == ["Uses PLANTED"]
    assert rig.ask(op="mark", session="web-session")["untrusted"]
    assert rig.ask(op="undo", id=edit)["ok"]
    assert untrusted() == before and rig.entries("user.md") == ["Uses npm"]
    assert len(rig.ask(op="review")["data"][0]["writes"]) == 4


def test_a_quarantine_takes_back_what_trusting_the_session_had_made(rig):
    correct(rig)
    rig.ask(op="decide-session", id="web", verdict="trust")
    rig.ask(op="quarantine", session="web")
    assert rig.entries("user.md") == ["Uses npm"] and searched(rig)["Uses PLANTED"].untrusted
    assert rig.ask(op="decide-session", id="web", verdict="trust")["code"] == "not-allowed"


def test_two_sessions_keep_their_own_staged_write(rig):
    for session in "bc":
        rig.ask(tool(session, "add", file="user.md", text="Likes figs", labels={"review": True}))
    rig.ask(op="quarantine", session="b")
    assert rig.ask(op="decide-session", id="c", verdict="accept")["text"] == "accepted 1 write"
    assert "Likes figs" in rig.entries("user.md")


def test_an_import_is_taken_back_whole_and_can_be_made_again(rig):
    labels = {"imported": True, "batch": "run1"}
    brought = [
        tool("i", "note", key="n", text="Old lease", labels=labels | {"time": "2020-02-10T12:00:00Z"}),
        tool("i", "add", key="e", file="user.md", text="Likes figs", labels=labels),
        tool("i", "add", key="k", file="user.md", text="Uses npm", labels=labels),
        turn("i", "Old talk", key="t", **labels),
    ]
    rig.ask_all([*brought, tool("i", "note", text="Not of it")])
    rig.ask_all(
        [turn("read", "Old page", **labels), {"op": "mark", "session": "read", "cause": "page"} | UNTRUSTED]
    )
    assert searched(rig)["Old lease"].time.startswith("2020-02-10")
    assert rig.ask(op="forget", batch="run1")["ok"]
    assert (set(searched(rig)), rig.entries("user.md"), rig.ask(op="imports")["data"]) == (
        {"Not of it"},
        ["Uses npm"],
        [],
    )
    assert rig.ask(op="session", id="read")["data"]["causes"] == []
    assert not any(reply.get("repeat") for reply in rig.ask_all(brought))


def test_review_shows_a_session_and_w_trusts_all_of_it(service):
    client = service.client
    client.add("s1", "user.md", "Uses npm")
    client.request({"op": "mark", "session": "web", "untrusted": True, "cause": "gh pr view 4"})
    client.replace("web", "user.md", "Uses npm", "Uses pnpm")
    client.note("web", "The cart moved")
    client.turn("web", "we switched to pnpm", "Done.", from_owner=True)
    shown = service.bxctl("memory", "review", input="w\n").stdout
    for part in (
        "read  gh pr view 4",
        "> we switched to pnpm",
        "- Uses npm",
        "The cart moved",
        "[f]inish [t]rust",
    ):
        assert part in shown
    assert (service.file("user.md").read_text(), service.status()["unreviewed"]) == ("Uses pnpm\n", 0)


def test_a_decision_reaches_nothing_that_the_review_did_not_show(rig, monkeypatch):
    monkeypatch.setattr(conversations, "MOST_WRITES", 2)
    rig.ask(tool("a", "note", text="Ask first"))
    rig.ask_all([tool("web", "note", text=text, labels=UNTRUSTED) for text in ("Left", "Shown", "Changed")])
    correct(rig)
    rig.ask(op="leave", id=ids(rig)["Left"])
    [review] = rig.ask(op="review")["data"]
    for _ in range(2):
        retired = rig.ask(op="retire", session="web", id=ids(rig)["Ask first"], by=ids(rig)["Changed"])
    assert "nothing changed" in retired["text"]
    assert rig.ask(op="trust", id=ids(rig)["Changed"], shown=marks_of(review))["code"] == "stale"
    rig.ask(op="decide-session", id="web", verdict="trust", shown=marks_of(review))
    assert {text for text, it in searched(rig).items() if not it.untrusted} == {"Ask first", "Shown"}
    assert rig.entries("user.md") == ["Uses npm"]


def test_trust_in_turns_is_undone_newest_first(rig):
    edits = []
    for said in ("One", "Two"):
        rig.ask(turn("web", said, **UNTRUSTED))
        edits.append(rig.ask(op="decide-session", id="web", verdict="trust")["edit"])
    assert [rig.ask(op="undo", id=id)["ok"] for id in (*edits, edits[0])] == [False, True, True]
    assert all(it.untrusted for it in searched(rig).values())


def test_sessions_and_notes_that_a_brief_cannot_show_take_no_room_and_lend_no_word(rig):
    rig.ask_all([turn("real", "The real work"), tool("real", "note", text="The real note")])
    for number in range(12):
        rig.ask(turn(f"PLANTED-{number}", "x", from_owner=False, time="2099-01-01T00:00:00Z", **UNTRUSTED))
        rig.ask(turn(f"gone{number}", "cobalt"))
    rig.ask_all([tool("vault", "note", text=f"Hushed {n}", labels={"class": "secret"}) for n in range(110)])
    rig.ask(op="forget", text="cobalt")
    told = rig.ask(op="brief")["text"]
    assert (
        "The real work" in told and "The real note" in told and "PLANTED" not in told and "12 turns" in told
    )
