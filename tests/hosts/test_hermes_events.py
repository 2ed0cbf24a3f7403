"""Hermes's events and history, on payloads of our own."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.hosts.claude import said, turns_of
from tests.hosts.plugin import Plugin, adds_nothing, conversations

TIME = "2026-01-05T09:00:00.123456+00:00"
ATTACHED = "Sum up\n\n--- Attached Context ---\n\n"
FILE = ATTACHED + "\N{PAGE FACING UP} @file:a.md (3 tokens)\n```\nWhat it holds\n```"
PAGE = ATTACHED + "\N{GLOBE WITH MERIDIANS} @url:https://example.org (3 tokens)\nA page"


def user(content):
    return {"role": "user", "content": content}


def assistant(content, tool=None, **arguments):
    calls = tool and [{"id": tool, "function": {"name": tool, "arguments": json.dumps(arguments)}}]
    return {"role": "assistant", "content": content, "tool_calls": calls}


def result(tool, **value):
    return {"role": "tool", "tool_call_id": tool, "content": json.dumps(value)}


def write_database(path, *sessions):
    """Each session is its row and its messages."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TABLE sessions (id, source, user_id, chat_type, parent_session_id, cwd, started_at);"
            "CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_call_id,"
            " tool_calls, timestamp DEFAULT 1790000000.5, active DEFAULT 1, compacted DEFAULT 0)"
        )

        def insert(table, row):
            marks = ", ".join("?" * len(row))
            database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values()))

        for number, (session, messages) in enumerate(sessions):
            insert("sessions", {"source": "cli", "started_at": number} | session)
            for each in messages:
                insert(
                    "messages",
                    each | {"session_id": session["id"], "tool_calls": json.dumps(each.get("tool_calls"))},
                )
    return path


@pytest.fixture(scope="module", autouse=True)
def memory(shared):
    shared.file("soul.md").write_text("Speaks plainly.")
    shared.client.add("earlier", "user.md", "Likes tea.")
    shared.client.note("earlier", "The glaze kiln is fired on Mondays.")
    (shared.home / "hosts.toml").write_text('owners = ["telegram:42"]')


@pytest.fixture
def host(shared, tmp_path, session):
    return Plugin("hermes", shared, tmp_path, session, chat={"platform": "cli"})


def test_each_event_of_the_provider_is_served(host, shared):
    offered = host.send("tools", session_id="", chat={})["tools"]
    assert [tool["name"] for tool in offered] == ["memory", "recall", "read"]
    assert "on Mondays" in host.send("prompt", prompt="When is the glaze kiln fired?")["text"]
    assert "Likes tea." in host.send("start")["text"]
    assert host.send("read", calls=[["terminal", {"command": "ls"}], ["memoryd_recall", {}]])["ok"]
    assert host.send("call", tool="memory", arguments={"action": "add", "file": "user.md", "text": "Rows."})[
        "ok"
    ]
    for key in ("one", "two", "two"):
        assert host.send("turn", prompt="Again.", reply="Done.", time=TIME, key=key)["ok"]
    assert said(shared, host.session) == [("Again.", "Done.")] * 2
    assert "Rows." in shared.file("user.md").read_text()
    assert host.send("read", calls=[["web_search", {}]])["ok"]
    assert host.send("fork", session_id="its-branch", parent=host.session)["ok"]
    assert shared.client.mark("its-branch").untrusted


@pytest.mark.parametrize(("prompt", "outside"), [(FILE, False), (PAGE, True)], ids=["file", "url"])
def test_attached_text_is_not_the_owners_and_a_page_marks_at_once(host, shared, prompt, outside):
    host.send("prompt", prompt=prompt)
    assert host.is_untrusted() == outside
    host.send("turn", prompt=prompt, reply="Short.", time=TIME, key=TIME)
    assert said(shared, host.session) == [("Sum up", "Short.")]


def test_a_page_in_a_resumed_past_counts(host):
    host.send("read", messages=[user([{"type": "text", "text": PAGE}]), assistant("Short.")])
    assert host.is_untrusted()


@pytest.mark.parametrize(("sender", "kind"), [("7", "dm"), ("42", "group")])
def test_a_stranger_gets_the_soul_alone(host, sender, kind):
    host.always["chat"] = {"platform": "telegram", "user_id": sender, "chat_type": kind}
    note = {"action": "note", "text": "The glaze kiln is fired on Tuesdays."}
    answers = [
        host.send("start"),
        host.send("prompt", prompt="When is the glaze kiln fired?"),
        host.send("call", tool="recall", arguments={"query": "glaze kiln"}),
        host.send("call", tool="memory", arguments=note),
    ]
    given = "\n".join(answer["text"] for answer in answers)
    assert [text in given for text in ("Speaks plainly.", "Likes tea.", "Mondays")] == [True, False, False]


def test_a_whole_turn_is_stored_and_an_import_adds_nothing(host, shared, tmp_path):
    messages = [
        *(user(FILE), assistant("Asking.", "clarify"), result("clarify", user_response="In a list")),
        *(assistant("", "write_file", path="a.md"), result("write_file", bytes_written=3)),
        *(assistant("", "patch", path="b.md"), result("patch", error="no such file")),
        *(user("[System: Continue now.]"), assistant("Done.")),
    ]
    host.send("turn", prompt=FILE, reply="Done.", time=TIME, key=TIME, messages=messages)
    assert said(shared, host.session) == [("Sum up\n\nIn a list", "Asking.\n\nDone.")]
    assert turns_of(shared, host.session)[0]["files"] == ["a.md"]
    [past] = conversations(
        "hermes", write_database(tmp_path / "state.db", ({"id": host.session}, messages)), shared
    )
    assert adds_nothing(past, shared)


def test_the_same_exchange_twice_is_two_turns(host, shared):
    for times in (1, 2, 2):
        host.send(
            "turn",
            prompt="On.",
            reply="Done.",
            time=TIME,
            key=TIME,
            messages=[user("On."), assistant("Done.")] * times,
        )
    assert said(shared, host.session) == [("On.", "Done.")] * 2


def test_the_history_has_each_turn_once_and_knows_strangers(shared, tmp_path):
    turn, chat = (
        [user("Look."), assistant("Looking.", "web_search"), assistant("Found.")],
        {"source": "telegram"},
    )
    write_database(
        tmp_path / "state.db",
        ({"id": "a"}, [*turn, user("Undone.") | {"active": 0}]),
        ({"id": "b", "parent_session_id": "a"}, [*turn[:2], user("[CONTEXT SUMMARY]: x"), user("More.")]),
        ({"id": "c", "source": "cron"}, turn),
        ({"id": "d", "user_id": "42", "chat_type": "dm"} | chat, [user("Mine.")]),
        ({"id": "e", "user_id": "7", "chat_type": "dm"} | chat, [user("Theirs.")]),
    )
    past = conversations("hermes", tmp_path, shared)
    assert [(turn["user"], turn["from_owner"]) for each in past for _, turn in each.turns()] == [
        ("Look.", True),
        ("More.", True),
        ("Mine.", True),
        ("Theirs.", False),
    ]
    assert [(each.session, bool(each.cause)) for each in past] == [
        ("a", True),
        ("b", True),
        ("d", False),
        ("e", True),
    ]
