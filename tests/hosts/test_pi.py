"""Pi's transcripts. The records have the forms of release 1.11.0."""

import pytest

from tests.hosts.live import append, exchanges, past

EARLY, FORKED, LATE = (f"2026-03-0{day}T10:00:00.000Z" for day in (1, 2, 3))


def message(role, time=LATE, **fields):
    return {"type": "message", "timestamp": time, "message": {"role": role, **fields}}


def user(words, time=LATE, **stamp):
    return message("user", time, content=words, memoryd=stamp)


def reply(words):
    return message("assistant", content=[{"type": "text", "text": words}], stopReason="stop")


def call(name, **arguments):
    return message(
        "assistant", content=[{"type": "toolCall", "id": name, "name": name, "arguments": arguments}]
    )


def result(name, **fields):
    return message("toolResult", toolCallId=name, **fields)


def read(file, *records, **head):
    return past(
        "pi", append(file, {"type": "session", "id": "s2", "timestamp": FORKED, "cwd": "/"} | head, *records)
    )


@pytest.mark.parametrize(
    ("entry", "is_outside"),
    [
        (call("bash", command="make test"), False),
        (call("memoryd_recall", query="kiln"), False),
        (message("bashExecution", command="curl https://a.example", excludeFromContext=True), False),
        (message("bashExecution", command="curl https://a.example"), True),
        (call("subagent"), True),
        (call("mcp__memoryd__recall", query="kiln"), True),
        (result("codemode", nestedCalls={"calls": [{"name": "mcp__mail__read"}], "complete": True}), True),
        (result("codemode", nestedCalls={"calls": [], "complete": False}), True),
        (user("Review this diff.", attended=False), True),
    ],
)
def test_what_makes_a_session_untrusted(tmp_path, entry, is_outside):
    [conversation] = read(tmp_path / "s.jsonl", entry)
    assert bool(conversation.cause) == is_outside


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        (user('<skill name="tidy" location="/a">\nSweep.\n</skill>\n\nthe studio'), "/skill:tidy the studio"),
        (user('<file name="/a.txt">\nSay </file> twice.\n</file>\nSum it up.'), "Sum it up."),
        (user("Sweep the studio.", typed="/tidy studio"), "/tidy studio"),
        (user("Always use the mirror.", source="extension"), ""),
    ],
)
def test_only_what_the_owner_typed_is_theirs(tmp_path, prompt, words):
    [conversation] = read(tmp_path / "s.jsonl", prompt, reply("Done."))
    assert exchanges(conversation) == [(words, "Done.")]


def test_a_forks_copies_are_its_parents_and_a_failed_edit_changed_nothing(tmp_path):
    edits = call("write", path="/a"), call("edit", path="/b"), result("edit", isError=True)
    woken = {"type": "custom_message", "timestamp": LATE}, reply("It has built.")
    records = user("One.", EARLY), reply("1"), user("Two."), *edits, reply("2"), *woken
    [conversation] = read(
        tmp_path / "s.jsonl", *records, parentSession="/old/2026-03-01T10-00-00-000Z_s_1.jsonl"
    )
    assert [(turn["session"], turn["user"], turn.get("files")) for _, turn in conversation.turns()] == [
        ("s_1", "One.", None),
        ("s2", "Two.", ["a"]),
        ("s2", "", None),
    ]


def test_openclaws_old_chats_are_not_taken_for_the_owners(tmp_path):
    assert read(tmp_path / "agents" / "main" / "sessions" / "s.jsonl", user("Hello."), reply("Hi.")) == []
