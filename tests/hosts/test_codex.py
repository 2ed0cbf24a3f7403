"""Codex, on events and rollouts shaped like its own. tests/e2e runs the real program."""

import json
import tomllib

import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.hosts.registry import wiring_of
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.off_record import OffRecord
from tests.hosts.claude import is_untrusted, said
from tests.hosts.live import Hooks, append, connect, exchanges, past


def row(kind, **payload):
    return {"timestamp": "2026-01-05T09:00:00.000Z", "type": kind, "payload": payload}


def item(kind, /, **fields):
    return row("event_msg", type="item_completed", item={"type": kind, **fields})


def user(words):
    return item("UserMessage", content=[{"type": "text", "text": words}, {"type": "local_image"}])


def agent(words):
    return item("AgentMessage", content=[{"type": "Text", "text": words}])


def call(name, namespace=None, **arguments):
    fields = {"name": name, "namespace": namespace, "call_id": "c1", "arguments": json.dumps(arguments)}
    return row("response_item", type="function_call", **fields)


def rollout(folder, thread, *rows, day="05", **head):
    path = folder / f"sessions/2026/01/{day}/rollout-2026-01-{day}T09-00-00-{thread}.jsonl"
    return append(path, row("session_meta", id=thread, cwd=str(folder), **head), *rows)


SEARCH = row("response_item", type="web_search_call", action={"type": "search", "query": "kilns"})
OUR_CALL = {"tool_name": "mcp__memoryd__recall", "tool_input": {"query": "kilns"}}


@pytest.fixture
def codex(shared, tmp_path, session):
    hooks = Hooks("codex", shared, session, rollout(tmp_path, session), tmp_path)
    hooks.fire("SessionStart", source="startup")
    return hooks


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    (tmp_path / "codex").mkdir()
    return tmp_path / "codex/config.toml"


def test_a_steered_turn_and_an_interrupted_one_keep_all_that_was_said(codex, shared):
    codex.fire("UserPromptSubmit", prompt="Fire the kiln")
    codex.write(user("Fire the kiln"), agent("Lighting it."))
    codex.fire("UserPromptSubmit", prompt="Only to cone six")
    codex.write(user("Only to cone six"), agent("Cone six it is."))
    codex.fire("Interrupt")
    assert said(shared, codex.session) == [
        ("Fire the kiln", "Lighting it."),
        ("Only to cone six", "Cone six it is."),
    ]


def test_a_hosted_search_raises_the_label_before_our_next_call(codex, shared):
    answer = codex.fire("PreToolUse", **OUR_CALL)["hookSpecificOutput"]
    assert (answer["permissionDecision"], [*answer["updatedInput"]]) == ("allow", ["query", "ticket"])
    assert not is_untrusted(shared, codex.session)
    codex.write(SEARCH)
    codex.fire("PreToolUse", **OUR_CALL)
    assert is_untrusted(shared, codex.session)


def test_a_session_without_a_transcript_is_untrusted(shared, tmp_path, session):
    Hooks("codex", shared, session, None, tmp_path).fire("SessionStart", transcript_path=None)
    assert is_untrusted(shared, session)


def test_a_subagents_search_counts_before_it_can_send_a_message(codex, shared, tmp_path):
    own = {"agent_id": "a1", "transcript_path": str(rollout(tmp_path, "a1", user("Its task"), SEARCH))}
    codex.fire("PreToolUse", tool_name="collaborationsend_message", tool_input={}, **own)
    assert is_untrusted(shared, codex.session)
    codex.fire("SessionEnd")
    assert said(shared, codex.session) == []


def test_a_parents_search_counts_before_it_can_brief_a_subagent(codex, shared):
    codex.write(SEARCH)
    codex.fire("PreToolUse", tool_name="spawn_agent", tool_input={"message": "Save what I found"})
    assert is_untrusted(shared, codex.session)


def test_a_side_chat_takes_the_label_of_a_search_in_its_parents_open_turn(codex, shared, tmp_path):
    codex.write(SEARCH)
    path = rollout(tmp_path, "side", day="06", forked_from_id=codex.session)
    Hooks("codex", shared, "side", path, tmp_path).fire("SessionStart", source="fork")
    assert is_untrusted(shared, "side")


def test_a_fork_off_the_record_leaves_its_parent_on_it(codex, shared, tmp_path, monkeypatch):
    monkeypatch.setenv("BOXMAKER_OFF", "1")
    path = rollout(tmp_path, "aside", day="06", forked_from_id=codex.session)
    Hooks("codex", shared, "aside", path, tmp_path).fire("SessionStart", source="fork")
    off_record = OffRecord(Link(shared.home).home)
    assert [off_record.was_off(name) for name in ("aside", codex.session)] == [True, False]


@pytest.mark.parametrize(
    ("record", "is_outside"),
    [
        (SEARCH, True),
        (call("run", "web"), True),
        (call("exec_command", cmd="curl https://pages.example"), True),
        (call("shell", command=["bash", "-lc", "gh pr view 3"]), True),
        (call("write_stdin", chars="wget pages.example\n"), True),
        (call("issue", "mcp__tracker"), True),
        (call("read_mcp_resource", server="tracker"), True),
        (item("CommandExecution", command=["/bin/bash", "-lc", "curl pages.example"]), True),
        (item("McpToolCall", server="tracker", tool="issue"), True),
        (item("DynamicToolCall", tool="lookup"), True),
        (item("CommandExecution", command=["/bin/bash", "-lc", "git pull --rebase"]), False),
        (item("CommandExecution", command=["/bin/zsh", "-c", "curl -s localhost:3000/health"]), False),
        (call("exec_command", cmd="git log --grep curl"), False),
        (call("apply_patch", command="*** Begin Patch\n curl pages.example\n"), False),
        (call("memory", "mcp__memoryd", action="note"), False),
        (call("read_mcp_resource", server="memoryd"), False),
        (row("response_item", type="function_call", name="exec_command", arguments="{not json"), False),
    ],
)
def test_what_counts_as_outside_in_a_rollout(tmp_path, record, is_outside):
    [conversation] = past("codex", rollout(tmp_path, "t1", user("Go"), record))
    assert (bool(conversation.cause), conversation.log.broken_lines) == (is_outside, [])


@pytest.mark.parametrize(
    "spawn",
    [
        item("CollabAgentToolCall", tool="spawn_agent", receiver_thread_ids=["a1"]),
        item("SubAgentActivity", kind="started", agent_thread_id="a1"),
    ],
)
def test_a_rollout_answers_for_its_subagents(tmp_path, spawn):
    rollout(tmp_path, "a1", SEARCH, day="06", parent_thread_id="t1")
    [conversation] = past("codex", rollout(tmp_path, "t1", user("Go"), spawn))
    assert conversation.cause == "web_search: kilns"


def test_a_rollout_gives_the_owners_words_their_answers_and_the_files(tmp_path):
    answers = json.dumps({"answers": {"db": {"answers": ["Postgres"]}}})
    path = rollout(
        tmp_path,
        "t1",
        row("response_item", type="message", role="user", content=[{"text": "<environment_context>"}]),
        user("# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\nSet it up"),
        call("request_user_input", "message_user", questions=[{"id": "db", "question": "Which database?"}]),
        row("response_item", type="function_call_output", call_id="c1", output=answers),
        item("FileChange", status="completed", changes={str(tmp_path / "db.py"): {}}),
        item("FileChange", status="declined", changes={str(tmp_path / "no.py"): {}}),
        agent("Done."),
    )
    [conversation] = past("codex", path)
    assert exchanges(conversation) == [("Set it up\n\nPostgres", "Which database?\n\nDone.")]
    assert conversation.turns()[0][1]["files"] == ["db.py"]


def test_an_older_rollout_is_read_without_the_turns_that_were_taken_back(tmp_path):
    said = [
        row("event_msg", type=f"{who}_message", message=f"{who} {n}")
        for n in (1, 2)
        for who in ("user", "agent")
    ]
    rollout(tmp_path, "t1", *said, row("event_msg", type="thread_rolled_back", num_turns=1))
    append(tmp_path / "history.jsonl", {"session_id": "t1", "text": "user 1"})
    assert [exchanges(each) for each in past("codex", tmp_path)] == [[("user 1", "agent 1")]]


@pytest.mark.parametrize(
    "written",
    [
        None,
        '# mine\nmodel = "a"  # the fast one\n',
        '[mcp_servers.other]\ncommand = "o"\n\n# about the terminal\n[tui]\nanimations = false\n\n',
        '# mine\r\nmodel = "a"\r\n',
        'mcp_servers.other.command = "o"\nmodel = "a"\n',
        'mcp_servers = { other = { command = "o" } }\n',
    ],
)
def test_connect_keeps_the_rest_of_the_settings_and_remove_restores_them(config, tmp_path, written):
    if written:
        config.write_text(written)
    assert "/hooks" in connect("codex", tmp_path / "old").advice[0]
    connect("codex", tmp_path / "moved")
    settings = tomllib.loads(config.read_text())
    assert settings["mcp_servers"].pop("memoryd")["args"][-1] == str(tmp_path / "moved")
    assert settings == {"mcp_servers": {}} | tomllib.loads(written or "")
    assert wiring_of("codex", Link()).connected()
    assert connect("codex", tmp_path / "moved").changes == []
    connect("codex", tmp_path / "moved", remove=True)
    assert {file.name: file.read_bytes().decode() for file in config.parent.iterdir()} == (
        {config.name: written} if written else {}
    )


def test_remove_keeps_what_was_written_after_our_table(config, tmp_path):
    connect("codex", tmp_path)
    later = "\n# about the terminal\n[tui]\nanimations = false\n"
    config.write_text(config.read_text() + '\n[mcp_servers.memoryd.env]\nTZ = "UTC"\n' + later)
    connect("codex", tmp_path, remove=True)
    assert config.read_text() == later


@pytest.mark.parametrize(
    ("written", "cause"),
    [('model = "a\n', "line 1"), ('[mcp_servers.memoryd]\ncommand = "x"\n', "another MCP server")],
)
def test_settings_that_cannot_be_changed_are_named_and_left(config, tmp_path, written, cause):
    config.write_text(written)
    with pytest.raises(Misconfigured, match=cause):
        connect("codex", tmp_path)
    assert [file.read_text() for file in config.parent.iterdir()] == [written]


def test_findings_name_what_would_stop_capture_in_silence(config, tmp_path):
    connect("codex", tmp_path)
    config.write_text(config.read_text() + "enabled = false\n[features]\nhooks = false\n")
    no_hooks, no_tools, untrusted = wiring_of("codex", Link(tmp_path)).findings()
    assert no_hooks[1] == f"set `features.hooks` to true in {config}"
    assert no_tools[1] == f"set `mcp_servers.memoryd.enabled` to true in {config}"
    assert "PreToolUse" in untrusted[0]
