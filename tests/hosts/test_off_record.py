"""What is off the record, by BOXMAKER_OFF, `ignore` or `<private>`, is in no file of ours."""

import json

import pytest

from boxmaker.bxcore.home import Home
from boxmaker.bxctl.importing.items import ImportRun
from boxmaker.bxctl.importing.run import run_import
from boxmaker.bxctl.link.admin import target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.trust.policy import Policy
from tests.hosts import test_gemini as gemini
from tests.hosts import test_openclaw as openclaw
from tests.hosts import test_opencode as opencode
from tests.hosts.claude import QuickClaude, assistant, is_untrusted, said, tool_use, user
from tests.hosts.live import Hooks, append
from tests.hosts.plugin import Plugin
from tests.service import snapshot

WORD = "quillotosis"
ASKED = f"look up <private>{WORD}</private>"
TOLD = f"{WORD} is harmless."
SEARCH = tool_use("WebSearch", query=WORD)


def files_with_it(service):
    return [name for name, content in snapshot(service.home).items() if WORD.encode() in (content or b"")]


@pytest.fixture(autouse=True)
def it_is_nowhere_afterwards(shared):
    yield
    assert files_with_it(shared) == []


@pytest.fixture
def bring(shared, monkeypatch):
    monkeypatch.setattr(target, "named_home", shared.home)
    link = Link(shared.home)
    return lambda path: run_import([path], ImportRun(link, Policy(link.home)), dry_run=False)


def exchange(claude, prompt, reply, *calls):
    claude.prompt(prompt)
    append(claude.transcript, user(prompt, claude.session, cwd=str(claude.folder)))
    for call in calls:
        claude.use(call["name"], **call["input"])
    append(claude.transcript, assistant(reply, *calls))
    claude.stop(reply)


def test_a_private_turn_keeps_nothing_that_the_agent_said_or_asked(shared, claude, session):
    claude.prompt(ASKED)
    claude.use("WebSearch", query=WORD)
    append(
        claude.transcript, user(ASKED, session), assistant(TOLD, SEARCH, tool_use("Write", file_path=WORD))
    )
    answer = claude.use("mcp__memoryd__memory", action="note", text=TOLD)["hookSpecificOutput"]
    assert answer["permissionDecision"] == "deny"
    assert HostSession(Outbox(Link(shared.home)), session, None).call("recall", {"query": WORD})["ok"]
    assert files_with_it(shared) == []
    claude.stop(TOLD)
    claude.fire("Stop", last_assistant_message=f"More on {WORD}.", stop_hook_active=True)
    exchange(claude, "<task-notification>done</task-notification>", TOLD)
    exchange(claude, "thanks", "You are welcome.")
    assert said(shared, session) == [("look up", None), ("thanks", "You are welcome.")]
    assert [cause["text"] for cause in shared.admin(op="session", id=session).data["causes"]] == ["WebSearch"]
    answer = claude.use("mcp__memoryd__memory", action="note", text="Polite.")["hookSpecificOutput"]
    assert answer["permissionDecision"] == "allow"


def test_a_message_in_the_middle_of_a_private_turn_does_not_let_its_reply_in(shared, claude, session):
    claude.prompt(ASKED)
    claude.exchange("and be brief", TOLD)
    assert said(shared, session) == [("look up", None), ("and be brief", None)]


def test_an_import_keeps_no_more_of_a_private_turn(shared, claude, session, bring):
    news = user("<task-notification>done</task-notification>", session)
    append(claude.transcript, user(ASKED, session), assistant("Wait."), news, assistant(TOLD))
    append(claude.transcript.with_suffix("") / "subagents/a.jsonl", assistant(SEARCH))
    bring(claude.transcript)
    assert said(shared, session) == [("look up", None)]
    assert is_untrusted(shared, session)


def test_a_program_s_private_turn_keeps_no_reply(shared, session):
    shared.client.turn(session, ASKED, TOLD)
    assert said(shared, session) == [("look up ", None)]


def test_in_gemini(shared, tmp_path, session):
    hooks = Hooks("gemini", shared, session, path := gemini.chat(tmp_path, session), tmp_path)
    hooks.fire("BeforeAgent", prompt=ASKED)
    hooks.fire("BeforeTool", tool_name="google_web_search", tool_input={"query": WORD})
    append(path, gemini.user(ASKED), gemini.model(TOLD, gemini.tool("google_web_search", {"query": WORD})))
    hooks.fire("AfterAgent", prompt_response=TOLD)
    assert (said(shared, session), is_untrusted(shared, session)) == ([("look up", None)], True)


def test_in_hermes(shared, tmp_path, session):
    host = Plugin("hermes", shared, tmp_path, session, chat={"platform": "cli"})
    host.send("prompt", prompt=ASKED)
    host.send("read", calls=[["web_search", {"query": WORD}]])
    assert not host.send("call", tool="memory", arguments={"action": "note", "text": TOLD})["ok"]
    host.send("turn", prompt=ASKED, reply=TOLD, time="2026-01-05T09:00:00Z", key="1")
    assert (said(shared, session), host.is_untrusted()) == ([("look up", None)], True)


def test_in_openclaw(shared, tmp_path, session):
    host = openclaw.OpenClaw(shared, tmp_path, session)
    host.prompt(ASKED, id="1")
    host.use("web_search", query=WORD)
    host.end(openclaw.message("user", ASKED), openclaw.message("assistant", TOLD))
    assert (said(shared, session), host.is_untrusted()) == ([("look up", None)], True)


def test_a_run_under_the_switch_is_not_imported_and_nor_is_a_fork_s_copy(shared, claude, monkeypatch, bring):
    with monkeypatch.context() as patch:
        patch.setenv("BOXMAKER_OFF", "1")
        claude.start()
        exchange(claude, WORD, TOLD, SEARCH)
    assert "BOXMAKER_OFF" in bring(claude.transcript).left_out[0].what
    fork = claude.folder / "fork.jsonl"
    copies = user(WORD, "fork"), assistant(TOLD, SEARCH, requestSessionId=claude.session)
    bring(append(fork, *copies, user("go on", "fork"), assistant("Gone on.")))
    assert (said(shared, claude.session), said(shared, "fork")) == ([], [("go on", "Gone on.")])
    append(live := claude.folder / "live.jsonl", user(WORD, "live"), copies[1])
    QuickClaude(shared.home, live.parent, "live").start("fork")
    assert is_untrusted(shared, "live")


@pytest.mark.parametrize("switch", ["variable", "folder"])
@pytest.mark.parametrize("is_seen_first", [True, False])
def test_a_search_off_the_record_raises_the_label_alone(shared, claude, monkeypatch, switch, is_seen_first):
    (shared.home / "hosts.toml").write_text(f'ignore = ["{claude.folder}/client"]')
    if is_seen_first:
        exchange(claude, "one", "One.")
    with monkeypatch.context() as patch:
        if switch == "variable":
            patch.setenv("BOXMAKER_OFF", "1")
        else:
            patch.setattr(claude, "folder", claude.folder / "client")
        exchange(claude, WORD, TOLD, SEARCH)
    exchange(claude, "three", "Three.")
    assert said(shared, claude.session) == [("one", "One.")] * is_seen_first + [("three", "Three.")]
    assert is_untrusted(shared, claude.session)


def test_opencode_passes_over_a_turn_under_the_switch(shared, tmp_path, session, monkeypatch, bring):
    host = opencode.OpenCode(shared, tmp_path, session)
    host.prompt("one")
    host.reply("One.")
    with monkeypatch.context() as patch:
        patch.setenv("BOXMAKER_OFF", "1")
        host.send("prompt", prompt=(prompt := opencode.message("user", WORD)))
        host.messages.append(prompt)
        host.reply(opencode.used("websearch", query=WORD), TOLD)
    host.prompt("three")
    host.reply("Three.")
    bring(opencode.write_database(tmp_path / "opencode.db", (session, None, 0, host.messages)))
    assert said(shared, session) == [("one", "One."), ("three", "Three.")]
    assert host.is_untrusted()


def test_a_remote_link_heeds_the_memory_on_its_own_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Home().root.mkdir(parents=True)
    Home().hosts.write_text('ignore = ["~/clients"]')
    Outbox(Link()).off_record.add("earlier", "off")
    (tmp_path / "remote.json").write_text(json.dumps({"url": "http://127.0.0.1:9"}))
    outbox = Outbox(Link(tmp_path))
    assert HostSession(outbox, "s1", str(tmp_path / "clients/acme")).off
    assert not HostSession(outbox, "s2", str(tmp_path)).off
    assert outbox.off_record.was_off("earlier")
