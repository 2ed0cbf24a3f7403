"""OpenClaw's events and settings, on payloads of our own. tests/e2e runs the real program."""

import json
import time

import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.connect import jsonc
from boxmaker.bxctl.hosts.registry import wiring_of
from boxmaker.bxctl.link.connection import Link
from tests.hosts.claude import said, turns_of
from tests.hosts.live import connect
from tests.hosts.plugin import Plugin

REPORT = {"kind": "inter_session", "sourceTool": "subagent_announce"}
SETTINGS = """\
// my claw
{
  agents: {defaults: {workspace: '~/claw'}}, // where it works
  plugins: {
    allow: ["telegram",],
  },
}
"""


def message(role, *parts, **fields):
    content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"role": role, "content": content, "timestamp": time.time() * 1000} | fields


def call(name, **arguments):
    return {"type": "toolCall", "id": name, "name": name, "arguments": arguments}


class OpenClaw(Plugin):
    def __init__(self, service, folder, session):
        super().__init__("openclaw", service, folder, session, subagent=False, key="agent:main:main")

    def prompt(self, words="Hello.", past=(), parent=None, **run):
        self.run = {"id": words, "trigger": "user"} | run
        return self.send("prompt", prompt=words, messages=list(past), run=self.run, parent=parent)

    def end(self, *messages, failed=False):
        self.send("end", messages=messages, run=self.run, failed=failed)

    def use(self, tool, **arguments):
        return self.send("tool", tool=tool, arguments=arguments, call="c1")


@pytest.fixture(scope="module", autouse=True)
def memory(shared):
    shared.client.add("earlier", "user.md", "Likes tea.")
    (shared.home / "hosts.toml").write_text('owners = ["telegram:42"]')


@pytest.fixture
def host(shared, tmp_path, session):
    return OpenClaw(shared, tmp_path, session)


def test_a_turn_is_what_its_own_run_said_and_changed(host, shared):
    past = [message("user", "Earlier.", timestamp=1), message("assistant", "Before.", timestamp=2)]
    host.prompt("Tidy up.", past)
    host.end(*past, message("user", "Tidy up."), failed=True)
    work = message("assistant", "Starting.", call("write", path="a.md"), call("edit", path="b.md"))
    results = (
        message("toolResult", toolCallId="write"),
        message("toolResult", toolCallId="edit", isError=True),
    )
    host.end(
        *past,
        message("user", "Tidy up."),
        work,
        *results,
        message("user", "Quickly."),
        message("assistant", "Done."),
    )
    assert said(shared, host.session) == [("Tidy up.\n\nQuickly.", "Starting.\n\nDone.")]
    assert turns_of(shared, host.session)[0]["files"] == ["a.md"]


@pytest.mark.parametrize(
    ("tool", "arguments", "outside"),
    [
        ("exec", {"command": "ls"}, False),
        ("message", {"action": "send"}, False),
        ("tool_call", {"id": "openclaw:core:sessions_spawn", "args": {}}, False),
        ("message", {"action": "read"}, True),
        ("sessions_spawn", {"runtime": "acp"}, True),
        ("pdf", {"pdf": "https://example.org/a.pdf"}, True),
        ("tool_call", {"id": "web_search", "args": {"query": "kilns"}}, True),
        ("mail__inbox", {}, True),
    ],
)
def test_all_but_the_harmless_tools_read_outside(host, tool, arguments, outside):
    host.use(tool, **arguments)
    assert host.is_untrusted() == outside


@pytest.mark.parametrize(
    ("run", "outside"),
    [
        ({"provenance": REPORT}, True),
        ({"provenance": {"kind": "inter_session", "sourceTool": "sessions_send"}}, True),
        ({"words": "New mail: <<<EXTERNAL_UNTRUSTED_CONTENT>>> hello", "trigger": "cron"}, True),
        ({"past": [message("assistant", call("web_fetch", url="https://example.org"))]}, True),
        ({"past": [message("compactionSummary")], "parent": "never-seen"}, True),
    ],
)
def test_what_comes_by_no_tool_call_counts_too(host, run, outside):
    host.prompt(**run)
    assert host.is_untrusted() == outside


def test_the_report_of_its_own_subagent_leaves_a_session_clean(host):
    host.prompt()
    host.prompt("", [message("assistant", call("sessions_spawn"))], provenance=REPORT)
    assert not host.is_untrusted()


def test_a_label_ends_only_when_a_reset_has_emptied_the_chat(host, shared):
    def is_written(text, revision, past):
        host.always["revision"] = revision
        host.prompt(past=past)
        host.send("call", tool="memory", arguments={"action": "add", "file": "user.md", "text": text})
        return text in shared.file("user.md").read_text()

    assert is_written("Knits", "one", [])
    host.use("web_search", query="wool")
    assert not is_written("Weaves", "one", [])
    assert not is_written("Spins", "two", [message("user", "Kept.")])
    assert is_written("Felts", "three", [])
    host.use("web_search", query="wool")
    assert not is_written("Dyes", "three", [])


def test_a_heartbeat_goes_by_who_wrote_last_and_is_no_turn(host, shared):
    for sender, is_owner in (("42", True), ("7", False)):
        assert ("Likes tea." in host.prompt(channel="telegram", sender=sender)["opening"]) == is_owner
        assert ("Likes tea." in host.prompt(channel="telegram", trigger="heartbeat")["opening"]) == is_owner
        assert host.send("call", tool="recall", arguments={"query": "tea"})["ok"] == is_owner
        host.end(message("user", "Check."), message("assistant", "All is well."))
        assert host.is_untrusted() != is_owner
    assert said(shared, host.session) == []


def test_an_approval_holds_for_its_own_arguments_and_once(host, shared):
    def add(text):
        return {"action": "add", "file": "user.md", "text": text}

    def is_written(text, ticket):
        host.send("call", tool="memory", arguments=add(text), ticket=ticket, call="c1")
        return text in shared.file("user.md").read_text()

    host.prompt(channel="webchat")
    assert "question" not in host.use("memoryd_memory", **add("Rows"))
    host.use("web_search", query="boats")
    assert "question" not in host.use("memoryd_memory", **add("Rows far. " * 50))
    assert "question" not in host.use("memoryd_memory", **add("Rows ``` far"))
    first, second = (host.use("memoryd_memory", **add("Rows")) for _ in range(2))
    assert first["question"].endswith("```\n+ Rows\n```")
    assert not is_written("Sails", first["ticket"])
    assert not is_written("Rows", first["ticket"])
    assert is_written("Rows", second["ticket"])
    host.prompt(channel="webchat", trigger="cron")
    assert "question" not in host.use("memoryd_memory", **add("Swims"))


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path))
    return tmp_path / "openclaw.json"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_connect_allows_the_plugin_and_remove_restores_every_byte(settings, line_end):
    settings.write_text(SETTINGS, newline=line_end)
    before = settings.read_bytes()
    assert connect("openclaw", settings.parent).changes
    assert not connect("openclaw", settings.parent).changes
    entry = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    assert jsonc.parse(settings.read_text())["plugins"] == {
        "allow": ["telegram", "memoryd"],
        "entries": {"memoryd": entry},
    }
    assert (
        wiring_of("openclaw", Link()).connected(),
        list(wiring_of("openclaw", Link(settings.parent)).findings()),
    ) == (True, [])
    connect("openclaw", settings.parent, remove=True)
    assert (wiring_of("openclaw", Link()).connected(), settings.read_bytes()) == (False, before)


@pytest.mark.parametrize(("chosen", "connected"), [(None, "per-channel-peer"), ("per-peer", "per-peer")])
def test_connect_keeps_strangers_out_of_the_owners_conversation(settings, chosen, connected):
    def scope():
        return jsonc.parse(settings.read_text())["session"].get("dmScope")

    settings.write_text(
        json.dumps({"session": {"mainKey": "home"} | ({"dmScope": chosen} if chosen else {})})
    )
    connect("openclaw", settings.parent)
    assert scope() == connected
    connect("openclaw", settings.parent, remove=True)
    assert scope() == chosen


def test_the_plugin_takes_the_place_of_a_plain_server(settings):
    settings.write_text("{mcp: {servers: {memoryd: {command: '/bin/bxctl', args: ['mcp']}, theirs: {}}}}")
    connect("openclaw", settings.parent)
    assert jsonc.parse(settings.read_text())["mcp"] == {"servers": {"theirs": {}}}


def test_a_fault_in_the_settings_is_named_by_its_line(settings):
    settings.write_text(SETTINGS.replace("}}, //", "}} //"))
    with pytest.raises(Misconfigured, match=r"openclaw.json: line 4 is not valid"):
        connect("openclaw", settings.parent)


@pytest.mark.parametrize(
    ("written", "finding"),
    [
        ("{plugins: {deny: ['memoryd']}}", "hold memoryd back"),
        ("{tools: {allow: ['read']}}", "does not offer our tools"),
        ("{channels: {telegram: {}}}", "you count as a stranger"),
    ],
)
def test_doctor_finds_what_keeps_the_memory_out(settings, written, finding):
    settings.write_text(written)
    [(found, _)] = list(wiring_of("openclaw", Link(settings.parent)).findings())
    assert finding in found
