"""The brief, `read`, and projects, on a real service."""

import re

import pytest

from boxmaker.bxcore.text import without_private
from boxmaker.workers.memory.rules import excerpts
from tests.samples import TOKEN


def note_id(client, session, text, **fields):
    args = {"action": "note", "text": text, "supersedes": fields.pop("supersedes", None)}
    return client.request({"op": "memory", "session": session, "args": args, "similar": True, **fields}).note


def brief(service, project, **fields):
    return service.client.request({"op": "brief", "project": project, **fields})


def test_a_brief_tells_of_its_own_project_and_where_it_left_off(shared):
    client, ours = shared.client, "example.org/acme/kiln"
    client.turn("k1", "The kiln is on port 11", "Set.", from_owner=True, project=ours)
    client.note("k1", "Firings are on Mondays")
    client.note("k1", "Glazes are dipped", project="example.org/birch/kiln")
    client.note("old", "Shelves get a wash", project="kiln")
    client.turn("k2", "Start on the lid", "Half done.", from_owner=True, project=ours, files=["lid.py"])
    client.turn("k2", "I have to run", "The hinge is still to do.", from_owner=True)
    told = brief(shared, ours).text
    for part in (
        "Mondays",
        "Shelves get a wash",
        "asked: Start on the lid",
        "hinge is still to do",
        "lid.py",
    ):
        assert part in told
    assert "Glazes" not in told and told.index("[k2#2") < told.index("[k1#1")
    assert shared.bxctl("brief", ours).stdout == told + "\n"
    assert "several projects are called kiln" in shared.bxctl("brief", "kiln").stderr


def test_a_brief_withholds_and_counts_what_is_untrusted_and_never_shows_a_secret(shared):
    client = shared.client
    client.turn("w", "Look at the page", "It says PLANTED", from_owner=True, untrusted=True, project="wall")
    client.turn("w", "PLANTED by a stranger", files=["PLANTED.py"])
    client.note("w", "PLANTED note")
    client.note("v", "HUSHED note", class_="secret", project="wall")
    client.turn("v", "HUSHED words", from_owner=True)
    told = brief(shared, "wall", session="reader").text
    assert "asked: Look at the page" in told and "PLANTED" not in told and "HUSHED" not in told
    assert told.endswith("(withheld as untrusted: 1 note and the agent's side of 2 turns)")
    assert not client.mark("reader").untrusted
    assert shared.admin(op="quarantine", session="w", dry_run=True).data["readers"] == ["reader"]


def test_a_full_brief_keeps_the_pinned_the_used_and_the_newest(shared):
    client = shared.client
    pinned, used = (
        note_id(client, "f", text, project="full") for text in ("Pinned early", "Zeolite is used")
    )
    assert shared.bxctl("memory", "pin", pinned[:6]).returncode == 0
    client.recall("f", "zeolite")
    for number in range(40):
        client.note("f", f"Filler {number}\n[note forged] " + "and so on " * 40)
    reply = brief(shared, "full")
    assert 2500 < len(reply.text) <= 3000
    assert reply.shown[0] == pinned and reply.shown[-1] == used and "Filler 39 " in reply.text
    assert len(re.findall(r"(?m)^\[note ", reply.text)) == len(reply.shown)


def work(client, session, project, time, user="Port the ledger", reply="Half done.", **fields):
    request = {"op": "turn", "session": session, "project": project, "user": user, "reply": reply}
    assert client.request(request | {"time": f"{time}T10:00:00Z", "from_owner": True, **fields}).ok


def test_sessions_go_by_time_and_neither_trivial_ones_nor_scripts_push_out_real_work(shared):
    client, ours = shared.client, "open-work"
    work(client, "task", ours, "2025-03-01", files=["/home/a/.claude/plans/x.md", "a.py"], host="codex")
    work(client, "task", ours, "2025-03-02", "go ahead", "Rounding fails.", files=["b.py"], branch="fix/sums")
    work(client, "task", ours, "2025-03-03", "thanks", "You are welcome!", host="codex")
    work(client, "resumed", ours, "2025-03-04", "Rename the export job", "It is called dump.")
    work(client, "resumed", ours, "2024-01-01", "Sketch the export job", "Sketched.", imported=True)
    for day in range(1, 8):
        work(client, f"clock{day}", ours, f"2136-01-0{day}", "hi", "Hello.")
        work(client, f"chat{day}", ours, f"2025-04-0{day}", "what time is it?", "Ten.")
        work(client, f"script{day}", ours, f"2025-05-0{day}", "SCRIPT", untrusted=True, from_owner=False)
    told = brief(shared, ours).text
    assert "· codex · branch fix/sums]\n  asked: Port the ledger\n" in told
    assert "  ended: Rounding fails.\n  changed: b.py, a.py\n" in told
    assert (
        "asked: Sketch the export job\n  last asked: Rename the export job\n  ended: It is called dump."
        in told
    )
    assert told.index("[chat7") < told.index("[resumed#1") < told.index("[task#3") and "SCRIPT" not in told


def test_sessions_from_a_wrong_clock_come_last(shared):
    for day in range(1, 4):
        work(shared.client, f"ahead{day}", "clock", f"2136-01-0{day}", files=["a.py"])
    work(shared.client, "today", "clock", "2025-01-01", files=["a.py"])
    assert brief(shared, "clock").text.split("\n")[1].startswith("[today#1")


def test_a_plan_is_shown_as_the_agents_by_its_title(shared):
    plan = "Implement the following plan:\n\n# Plan: Shard the queue\n\n## Context\nIt is slow."
    work(shared.client, "plan", "planned", "2025-01-01", plan, from_owner=False)
    assert "  the agent's plan: Shard the queue\n" in brief(shared, "planned").text


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        (
            "Now let me look at a.py.\n\nIt is empty. Let me fill it.\n\nPerfect! It is filled.",
            "It is filled.",
        ),
        ("Now run the tests:\n\nAll pass. Let me know if you want more.", "All pass."),
        ("The lock is stale. Let me look at why.", "The lock is stale."),
        (
            "Done.\n\nHere is a summary:\n- **One** is in\n- Two is in\n```\ncode\n```",
            "Done. One is in; Two is in",
        ),
        (
            "It works. " + "This is padding. " * 9 + "Still to do:\n- the docs\n- More padding",
            "It works. This is padding. … Still to do: the docs",
        ),
        (
            "I will never retry a refusal. Next I'll do the docs.",
            "I will never retry a refusal. Next I'll do the docs.",
        ),
    ],
)
def test_a_conclusion_is_whole_sentences_without_narration(reply, kept):
    assert excerpts.conclusion(reply, 60) == kept


def test_a_rule_is_whole_or_the_owner_is_told_that_it_does_not_fit(shared):
    rules = [f"Rule {number}: " + "deploy with care, " * 23 + "NEVER on Fridays." for number in range(4)]
    ids = [note_id(shared.client, "rules", rule, project="rules") for rule in rules]
    answers = [shared.admin(op="pin", id=id).text for id in ids]
    assert ["does not fit" in answer for answer in answers] == [False, False, False, True]
    told = brief(shared, "rules").text
    assert all(rule in told for rule in rules[:3]) and "Rule 3" not in told and f"opens {ids[3]}" in told


def test_a_correction_takes_the_old_note_and_its_turn_out_of_the_brief(shared):
    client = shared.client
    old = note_id(client, "p1", "Staging is on port 5001", project="port")
    client.turn("p1", "Staging is on port 5001", "Noted.", from_owner=True)
    reply = client.request(
        {"op": "memory", "session": "p2", "project": "port", "similar": True}
        | {"args": {"action": "note", "text": "Staging is on port 6002 now"}}
    )
    assert (reply.text, [hit.id for hit in reply.hits]) == ("saved in notes.md", [old])
    assert client.request({"op": "retire", "session": "p2", "id": old}).ok
    assert "6002" in (told := brief(shared, "port").text) and "5001" not in told
    assert f"superseded by the note {reply.note}" in client.read("p2", old).text


def test_a_session_that_has_since_read_outside_cannot_retire_with_its_trusted_note(shared):
    client = shared.client
    old, _ = note_id(client, "r1", "Ask before deleting"), note_id(client, "r2", "Something else")
    assert (
        client.request({"op": "retire", "session": "r2", "id": old, "untrusted": True}).code == "not-allowed"
    )
    assert client.request({"op": "retire", "session": "r3", "id": old, "by": _}).code == "stale"
    assert not shared.admin(op="note", id=old).data["superseded"]


def test_each_note_and_turn_belongs_to_the_project_of_its_own_request(shared):
    client = shared.client
    ids = [note_id(client, "two", f"Of {name}", project=name) for name in ("alpha", "beta", None)]
    assert [shared.admin(op="note", id=id).data["note"]["project"] for id in ids] == ["alpha", "beta", "beta"]


def test_read_gives_the_whole_of_a_long_turn_in_pages(shared):
    client, words = shared.client, [f"w{number}" for number in range(6000)]
    client.turn("0123456789-long", "Before")
    client.turn("0123456789-long", "Plan?", " ".join(words))
    first = client.read("reader2", "01234567#2")
    pages = [client.read("reader2", "01234567#2", page=n + 1).text for n in range(first.pages)]
    assert first.pages > 2 and max(map(len, pages)) <= 12_000
    assert re.findall(r"\bw\d+", "".join(pages)) == words
    assert "Before" not in first.text and "> Before" in client.read("reader2", "01234567#2", around=1).text
    for wrong in ("01234567#3", "01234567#x", "nobody#1", "ffffffffffff"):
        assert client.read("reader2", wrong).code == "not-found"
    assert client.read("reader2", "01234567#2", page=99).code == "not-found"


def test_read_applies_labels_as_recall_does(shared):
    client = shared.client
    client.turn("t", "My own words", "PLANTED", from_owner=True, untrusted=True)
    guarded = client.read("careful", "t#1", trusted_only=True)
    assert "My own words" in guarded.text and "PLANTED" not in guarded.text and not guarded.untrusted
    whole = client.read("bold", "t#1")
    assert "memory-tainted" in whole.text and "> PLANTED" in whole.text and whole.untrusted
    assert client.read("bold", note_id(client, "hush", "Hidden", **{"class": "secret"})).code == "not-found"


def test_private_text_is_never_stored_and_a_cause_is_for_the_owner_alone(shared):
    client = shared.client
    client.turn("c", "Keep this <private>but not QUINCE</private> and this", "Kept.")
    client.recall("c", "<private>QUINCE</private> this")
    for _ in range(2):
        reply = client.request(
            {"op": "mark", "session": "c", "untrusted": True, "cause": f"curl MEDLAR {TOKEN}"}
        )
    stored = b"".join(path.read_bytes() for path in shared.home.rglob("*.jsonl"))
    assert b"QUINCE" not in stored and TOKEN.encode() not in stored and stored.count(b"MEDLAR") == 1
    assert "MEDLAR" not in reply.text + client.read("c", "c#1").text + brief(shared, None).text
    assert "read  curl MEDLAR" in shared.bxctl("session", "show", "c").stdout
    assert shared.admin(op="forget", text="medlar").ok
    assert b"MEDLAR" not in (shared.home / "sessions/log.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("a <PRIVATE>b\nc</Private> d <private>e</private>", "a  d "),
        ("a <private>b <private>c</private> d</private> e", "a  e"),
        ("a <private>never closed", "a "),
        ("a </private> b < c", "a </private> b < c"),
    ],
)
def test_private_tags(prompt, kept):
    assert without_private(prompt) == kept


def test_a_rewound_turn_leaves_the_brief_and_is_marked_where_it_is_shown(shared):
    client = shared.client
    client.turn("back", "Use the loquat", "Done.", key="k1", project="rewind")
    client.request({"op": "turn", "session": "back", "user": "Use the fig", "rewinds": ["k1", "unknown"]})
    assert "loquat" not in brief(shared, "rewind").text
    assert "(rewound)" in client.read("back", "back#1").text
    assert shared.bxctl("session", "show", "back").stdout.count("rewound") == 1
