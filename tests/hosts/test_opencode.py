"""OpenCode's events and history, on messages of our own. tests/e2e runs the real program."""

import itertools
import json
import sqlite3
from contextlib import closing

import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.hosts.registry import wiring_of
from boxmaker.bxctl.link.connection import Link
from tests.hosts.claude import said, turns_of
from tests.hosts.plugin import Plugin, adds_nothing, conversations

CLOCK = itertools.count(1_790_000_000_000)


def message(role, *parts, **info):
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"info": {"role": role, "time": {"created": next(CLOCK)}} | info, "parts": parts}


def used(tool, status="completed", metadata=None, **arguments):
    return {
        "type": "tool",
        "tool": tool,
        "state": {"status": status, "input": arguments, "metadata": metadata},
    }


class OpenCode(Plugin):
    def __init__(self, service, folder, session, past=()):
        super().__init__("opencode", service, folder, session, subagent=False, messages=list(past))
        self.messages = self.always["messages"]

    def prompt(self, *parts, command=None):
        prompt = message("user", *parts)
        answer = self.send("prompt", prompt=prompt, command=command)
        stamp = {
            "type": "text",
            "text": answer["text"],
            "synthetic": True,
            "metadata": {"memoryd": answer["stamp"]},
        }
        self.messages.append(prompt | {"parts": [*prompt["parts"], stamp]})

    def reply(self, *parts):
        self.messages.append(message("assistant", *parts))
        self.send("end")


@pytest.fixture
def host(shared, tmp_path, session):
    return OpenCode(shared, tmp_path, session)


def write_database(path, *sessions):
    """Each session is its id, its parent's, the time of its start and its messages."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TABLE session (id, parent_id, directory, time_created);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, data)"
        )
        for name, parent, start, messages in sessions:
            database.execute(
                "INSERT INTO session VALUES (?, ?, ?, ?)", (name, parent, str(path.parent), start)
            )
            for each in messages:
                row = (next(CLOCK), name, each["info"]["time"]["created"], json.dumps(each["info"]))
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
                parts = [(next(CLOCK), row[0], json.dumps(part)) for part in each["parts"]]
                database.executemany("INSERT INTO part VALUES (?, ?, ?)", parts)
    return path


def test_a_whole_turn_is_stored_once_and_an_import_adds_nothing(host, shared, tmp_path):
    attached = {"type": "text", "text": "what the file holds", "synthetic": True}
    asked = used("question", metadata={"answers": [["Blue"]]}, questions=[{"question": "Which colour?"}])
    patch = used("apply_patch", patchText="*** Begin Patch\n*** Add File: b.py\n+x\n*** End Patch")
    host.prompt("Paint it.", attached)
    host.messages.append(message("assistant", "A summary.", summary=True))
    host.reply(
        "Looking.",
        asked,
        used("edit", filePath="a.py"),
        used("write", "error", filePath="no"),
        patch,
        "Done.",
    )
    host.send("end")
    assert said(shared, host.session) == [("Paint it.\n\nBlue", "Looking.\n\nWhich colour?\n\nDone.")]
    assert turns_of(shared, host.session)[0]["files"] == ["a.py", "b.py"]
    assert not host.is_untrusted()
    [past] = conversations(
        "opencode", write_database(tmp_path / "a.db", (host.session, None, 0, host.messages)), shared
    )
    assert adds_nothing(past, shared)


def test_a_prompt_that_is_undone_and_given_again_is_a_new_turn(host, shared):
    for reply in ("First try.", "Second try."):
        host.messages.clear()
        host.prompt("Try.")
        host.reply(reply)
    assert said(shared, host.session) == [("Try.", "First try."), ("Try.", "Second try.")]


def test_turns_from_before_the_plugin_are_left_to_an_import(shared, tmp_path, session):
    host = OpenCode(shared, tmp_path, session, [message("user", "Old."), message("assistant", "Yes.")])
    host.prompt("New.")
    host.reply("Fine.")
    assert said(shared, session) == [("New.", "Fine.")]


@pytest.mark.parametrize(
    ("tool", "arguments", "outside"),
    [
        ("read", {"filePath": "a"}, False),
        ("bash", {"command": "ls"}, False),
        ("task", {"prompt": "look around"}, False),
        ("bash", {"command": "curl example.org"}, True),
        ("webfetch", {"url": "https://example.org"}, True),
        ("webfetch", {"url": "http://localhost:3000"}, False),
        ("proxy_fetch", {"url": "http://localhost:3000"}, True),
    ],
)
def test_all_but_the_harmless_tools_read_outside(host, tool, arguments, outside):
    host.send("tool", tool=tool, arguments=arguments, subagent=True)
    assert host.is_untrusted() == outside


@pytest.mark.parametrize(
    "part", [used("bash", command="curl example.org"), used("task")], ids=["shell", "task"]
)
def test_a_past_that_no_hook_saw_counts(shared, tmp_path, session, part):
    host = OpenCode(shared, tmp_path, session, [message("user", "Old."), message("assistant", part)])
    host.prompt("Go on.")
    assert host.is_untrusted()


@pytest.mark.parametrize(
    ("template", "source", "outside"),
    [
        ("Sum up !`git log -$1`", "command", False),
        ("Review !`gh pr view $1`", "command", True),
        ("Hi", "mcp", True),
    ],
    ids=["local", "fetching", "server"],
)
def test_a_slash_command_is_stored_as_typed_and_marks_what_it_fetches(
    host, shared, template, source, outside
):
    command = {"command": "look", "arguments": "12", "template": template, "source": source}
    host.prompt("the template, filled in", command=command)
    assert host.is_untrusted() == outside
    host.reply("Looked.")
    assert said(shared, host.session) == [("/look 12", "Looked.")]


def test_a_fork_takes_a_label_that_its_messages_do_not_show(host, shared, tmp_path):
    host.prompt("Ask a helper.")
    host.send("tool", tool="webfetch", arguments={"url": "https://example.org"}, subagent=True)
    host.reply(used("task"), "Asked.")
    fork = OpenCode(shared, tmp_path, "a-fork", host.messages)
    fork.prompt("Go on.")
    fork.reply("Went on.")
    assert fork.is_untrusted()
    assert said(shared, "a-fork") == [("Go on.", "Went on.")]


def test_a_plugin_that_could_not_report_a_call_makes_the_session_untrusted(host):
    host.send("call", tool="memory", arguments={"action": "note", "text": "A doubted note."}, untrusted=True)
    assert host.is_untrusted()


def test_the_history_tells_forks_and_subagents(shared, tmp_path):
    first = [message("user", "Hello."), message("assistant", "Hi.")]
    helper = [message("user", "Fetch."), message("assistant", used("webfetch", url="https://example.org"))]
    forked = next(CLOCK)
    sessions = (
        ("a", None, 0, first),
        ("b", "a", 1, helper),
        ("c", None, forked, [*first, message("user", "More.")]),
    )
    write_database(tmp_path / "opencode.db", *sessions)
    parent, child, fork = conversations("opencode", tmp_path, shared)
    assert (parent.cause, child.session, child.cause, child.turns()) == (
        None,
        "a",
        "webfetch: https://example.org",
        [],
    )
    assert [(turn["session"], turn["user"]) for _, turn in fork.turns()] == [("a", "Hello."), ("c", "More.")]
    assert list(fork.parents) == ["a"]


def test_connect_leaves_another_plugin_of_our_name_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "opencode/plugins").mkdir(parents=True)
    (tmp_path / "opencode/plugins/memoryd.js").write_text("export const Mine = () => ({});")
    assert wiring_of("opencode", Link(tmp_path)).plan(remove=True).changes == []
    with pytest.raises(Misconfigured, match="another plugin has this name"):
        wiring_of("opencode", Link(tmp_path)).plan(remove=False)
