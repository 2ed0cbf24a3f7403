"""Gemini CLI, on events and transcripts shaped like its own. tests/e2e runs the real program."""

import json
import uuid

import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.connect import jsonc
from boxmaker.bxctl.hosts.gemini import describe
from boxmaker.bxctl.hosts.registry import wiring_of
from boxmaker.bxctl.link.connection import Link
from tests.hosts.claude import injected, is_untrusted, said, turns_of
from tests.hosts.live import Hooks, append, connect, exchanges, past


def message(kind, content, **fields):
    return {
        "id": uuid.uuid4().hex,
        "timestamp": "2026-01-05T09:00:00Z",
        "type": kind,
        "content": content,
    } | fields


def user(*texts, typed=None):
    shown = {"displayContent": [{"text": typed}]} if typed else {}
    return message("user", [{"text": text} for text in texts], **shown)


def model(words, *calls):
    return message("gemini", words, toolCalls=list(calls))


def copied(words):
    return message("gemini", [{"text": words}])


def tool(name, args=None, **fields):
    return {"id": uuid.uuid4().hex, "name": name, "args": args or {}, "status": "success"} | fields


def chat(folder, session, *records):
    path = append(
        folder / f"tmp/kiln/chats/session-{session}.jsonl",
        {"sessionId": session, "projectHash": "1"},
        *records,
    )
    (folder / "tmp/kiln/.project_root").write_text(str(folder))
    return path


def shell(command):
    return user(
        f"I ran the following shell command:\n```sh\n{command}\n```\n\nThis produced the following result:"
    )


@pytest.fixture
def gemini(shared, tmp_path, session):
    hooks = Hooks("gemini", shared, session, chat(tmp_path, session), tmp_path)
    assert hooks.fire("SessionStart", source="startup") is None
    return hooks


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    (tmp_path / ".gemini").mkdir()
    return tmp_path / ".gemini/settings.json"


def test_the_block_comes_with_the_first_prompt_and_again_when_it_has_left_the_context(gemini):
    def brings_block():
        return "lasts across sessions" in (injected(gemini.fire("BeforeAgent", prompt="Hello")) or "")

    assert [brings_block(), brings_block()] == [True, False]
    gemini.write(user("A summary"), copied("Got it. Thanks for the additional context!"))
    assert [brings_block(), brings_block()] == [True, False]
    gemini.fire("SessionStart", source="resume")
    assert brings_block()


def test_a_turn_is_stored_once_though_its_messages_repeat_and_a_hook_makes_it_go_on(gemini, shared):
    gemini.fire("BeforeAgent", prompt="Fire the kiln")
    first = model("Lighting it.")
    gemini.write(
        user("Fire the kiln", "<hook_context>the block</hook_context>", typed="Fire the kiln"), first
    )
    gemini.fire(
        "BeforeTool",
        tool_name="mcp_memoryd_recall",
        mcp_context={"server_name": "memoryd", "tool_name": "recall"},
    )
    gemini.write(first | {"toolCalls": [tool("mcp_memoryd_recall")]}, model("It is lit."))
    gemini.fire("AfterAgent", prompt_response="Lighting it.\nIt is lit.")
    gemini.fire("BeforeAgent", prompt="Run the tests first")
    gemini.write(user("Run the tests first", typed="Fire the kiln"), model("They pass."))
    gemini.fire("AfterAgent", stop_hook_active=True)
    gemini.fire("SessionEnd")
    assert said(shared, gemini.session) == [
        ("Fire the kiln", "Lighting it.\n\nIt is lit."),
        ("", "They pass."),
    ]
    assert not is_untrusted(shared, gemini.session)


def test_the_turn_after_a_rewind_names_the_one_that_was_taken_back(gemini, shared):
    for words in ("Drop it all", "Keep it all"):
        gemini.fire("BeforeAgent", prompt=words)
        gemini.write(prompt := user(words), model("Done."))
        gemini.fire("AfterAgent")
        gemini.write({"$rewindTo": prompt["id"]})
    assert [bool(turn.get("rewinds")) for turn in turns_of(shared, gemini.session)] == [False, True]


def test_without_a_transcript_a_turn_is_still_stored_but_as_untrusted(shared, tmp_path, session):
    gemini = Hooks("gemini", shared, session, "", tmp_path)
    gemini.fire("BeforeAgent", prompt="Hello")
    gemini.fire("AfterAgent", prompt_response="Hi.")
    assert said(shared, session) == [("Hello", "Hi.")]
    assert is_untrusted(shared, session)


def test_our_tools_get_a_ticket_beside_all_their_arguments_and_others_of_that_name_do_not(gemini, shared):
    def use(server):
        mcp = {"server_name": server, "tool_name": "recall"}
        return gemini.fire(
            "BeforeTool", tool_name=f"mcp_{server}_recall", tool_input={"query": "a"}, mcp_context=mcp
        )

    assert [*use("memoryd")["hookSpecificOutput"]["tool_input"]] == ["query", "ticket"]
    assert not is_untrusted(shared, gemini.session)
    assert use("other") is None
    assert is_untrusted(shared, gemini.session)


@pytest.mark.parametrize(
    ("record", "is_outside"),
    [
        (model("", tool("google_web_search")), True),
        (
            model("", tool("web_fetch", {"prompt": "Compare http://localhost/a and https://pages.example"})),
            True,
        ),
        (model("", tool("mcp_memoryd_x_recall", displayName="recall (memoryd_x MCP Server)")), True),
        (model("", tool("invoke_agent", {"agent_name": "remote"})), True),
        (model("", tool("invoke_agent", agentId="reader")), True),
        (shell("curl pages.example"), True),
        (user("See it", "\n--- Content from referenced files ---", "\nContent from @wiki:doc://1:\n"), True),
        (user("<session_context>Today</session_context>", "A saved chat's first prompt"), True),
        (user("The text of pull request 3", typed="/pr:show 3"), True),
        (user("An MCP server's prompt", typed="/unknown"), True),
        (model("", tool("mcp_memoryd_recall", displayName="recall (memoryd MCP Server)")), False),
        (model("", tool("invoke_agent", agentId="thinker")), False),
        (shell("git status"), False),
        (user("See it", "\n--- Content from referenced files ---", "\nContent from @a.txt:\n"), False),
        (user("The diff", typed="/diff"), False),
    ],
)
def test_what_counts_as_outside_in_a_transcript(tmp_path, record, is_outside):
    path = chat(tmp_path, "s1", record)
    append(path.parent / "s1/reader.jsonl", model("", tool("web_fetch")))
    append(path.parent / "s1/thinker.jsonl", model("", tool("read_file")))
    (tmp_path / ".gemini/commands/pr").mkdir(parents=True)
    (tmp_path / ".gemini/commands/pr/show.toml").write_text('prompt = "Explain !{gh pr view {{args}}}"')
    (tmp_path / ".gemini/commands/diff.toml").write_text('prompt = "Explain !{git diff}, and do not curl"')
    [conversation] = past("gemini", path)
    assert (bool(conversation.cause), conversation.log.broken_lines) == (is_outside, [])


def test_a_transcript_gives_only_what_the_owner_typed_and_a_model_answered(tmp_path):
    asked = {"questions": [{"question": "Which database?"}]}
    result = [{"functionResponse": {"response": {"output": json.dumps({"answers": {"0": "Postgres"}})}}}]
    taken_back = user("Drop it all")
    path = chat(
        tmp_path,
        "s1",
        user("<session_context>Today</session_context>"),
        user(
            "<hook_context>another's</hook_context>\n\nSet up @a.py",
            "\n--- Content from referenced files ---",
            "x = 1",
        ),
        model("", tool("ask_user", asked, result=result)),
        message("user", result),
        model(
            "",
            tool("write_file", {"file_path": "db.py"}),
            tool("replace", {"file_path": "no.py"}, status="error"),
        ),
        user("Please continue."),
        model("Done."),
        user("A copy of an old prompt"),
        copied("A copy of its answer"),
        taken_back,
        model("Dropped."),
        {"$rewindTo": taken_back["id"]},
    )
    [conversation] = past("gemini", path)
    assert exchanges(conversation) == [("Set up @a.py\n\nPostgres", "Which database?\n\nDone.")]
    assert conversation.turns()[0][1]["files"] == ["db.py"]


def test_an_older_transcript_is_one_document(tmp_path):
    older = {"sessionId": "s1", "projectHash": "1", "messages": [message("user", "Hello"), model("Hi.")]}
    (tmp_path / "session-1.json").write_text(json.dumps(older, indent=2))
    (tmp_path / "logs.json").write_text("[]")
    assert [exchanges(each) for each in past("gemini", tmp_path)] == [[("Hello", "Hi.")]]


WITH_HOOKS = """\
{
    // mine
    "hooks": {
        "BeforeTool": [
            { "matcher": "replace", "hooks": [{ "type": "command", "command": "lint" }] } // keep
        ]
    },
    "mcpServers": { /* theirs */ "other": { "httpUrl": "http://localhost/mcp" } }
}
"""


@pytest.mark.parametrize(
    "written",
    [None, '{\n  "ui": { "theme": "ANSI" } // dark\n}\n', WITH_HOOKS, WITH_HOOKS.replace("\n", "\r\n")],
)
def test_connect_keeps_comments_and_remove_restores_the_file(settings, tmp_path, written):
    if written:
        settings.write_text(written)
    connect("gemini", tmp_path / "old")
    connect("gemini", tmp_path / "moved")
    connected = jsonc.parse(settings.read_text())
    assert connected["mcpServers"]["memoryd"]["args"][-1] == str(tmp_path / "moved")
    assert settings.read_text().count(str(tmp_path / "moved")) == len(describe().hooks.timeouts) + 1
    assert wiring_of("gemini", Link()).connected()
    assert connect("gemini", tmp_path / "moved").changes == []
    connect("gemini", tmp_path / "moved", remove=True)
    assert (settings.read_bytes().decode() if settings.exists() else None) == written


def test_broken_settings_are_named_and_left(settings, tmp_path):
    settings.write_text('{\n"ui": }')
    with pytest.raises(Misconfigured, match="line 2"):
        connect("gemini", tmp_path)


@pytest.mark.parametrize(
    ("table", "key", "value"),
    [
        ("hooksConfig", "enabled", False),
        ("hooksConfig", "disabled", ["memoryd"]),
        ("mcp", "excluded", ["memoryd"]),
        ("mcp", "allowed", ["other"]),
    ],
)
def test_findings_name_the_setting_that_switches_us_off(settings, tmp_path, table, key, value):
    settings.write_text(json.dumps({table: {key: value}}))
    [(_, remedy)] = list(wiring_of("gemini", Link(tmp_path)).findings())
    assert f"`{table}.{key}`" in remedy
