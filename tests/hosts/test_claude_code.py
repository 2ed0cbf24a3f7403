"""The hook against a real service."""

import os
import socket

import pytest

from boxmaker.bxcore import times
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.link.outbox import DAY
from tests.hosts.claude import (
    Claude,
    QuickClaude,
    assistant,
    is_untrusted,
    make_repository,
    run_hook,
    said,
    stopping_what_starts,
    tool_use,
    turns_of,
    user,
    write_transcript,
)
from tests.service import Memoryd, snapshot


def texts_kept(home):
    return b"".join(filter(None, snapshot(home / "run" / "hosts").values()))


def test_the_first_session_starts_the_service_with_its_last_settings_and_gets_the_block(stopped, tmp_path):
    config = tmp_path / "mine.toml"
    config.write_text("[memory]\nuser_limit = 77\n")
    stopped.start("--config", config.name, cwd=tmp_path).stop()
    with stopping_what_starts(stopped):
        assert "# user.md (0 of 77 characters)" in Claude(stopped.home, tmp_path).start()
        assert stopped.fail_to_start() == 1
        config.write_text("[memory]\nreveiw = true\n")
        assert "reveiw" in stopped.bxctl("doctor").stdout
        assert stopped.bxctl("service", "stop").stdout == "stopped memoryd\n"
    assert stopped.bxctl("service", "stop").stdout == "memoryd is not running\n"
    assert Home(stopped.home).last_config() == config
    stopped.start()
    assert Home(stopped.home).last_config() is None


def test_the_person_is_told_what_was_recalled_and_the_agent_to_check_it(service, tmp_path):
    service.client.note("studio", "The kiln is fired on Mondays")
    answer = Claude(service.home, tmp_path).fire("UserPromptSubmit", prompt="when is the kiln fired?")
    assert answer["systemMessage"] == "memoryd recalled “The kiln is fired on Mondays”"
    assert "still exists" in answer["hookSpecificOutput"]["additionalContext"]


def test_a_service_that_cannot_start_is_explained_to_the_owner(stopped, tmp_path):
    stopped.configure("[memory]\nreveiw = true\n")
    assert (
        "memory.review"
        in Claude(stopped.home, tmp_path).fire("SessionStart", source="startup")["systemMessage"]
    )


def test_a_prompt_brings_its_project_s_notes_and_they_are_not_stored_again(shared, tmp_path, session):
    shared.client.note("earlier", "The glaze kiln is fired on Mondays.", project="pottery")
    shared.client.note("elsewhere", "The glaze kiln is fired on Fridays.", project="bakery")
    claude = Claude(shared.home, make_repository(tmp_path / "pottery"), session)
    found = claude.prompt("When is the glaze kiln fired?")
    assert "Mondays" in found
    assert "Fridays" not in found
    claude.stop(f"Soon.\n{found}")
    assert said(shared, session) == [("When is the glaze kiln fired?", "Soon.")]
    assert claude.prompt("Explain zebras") is None


def test_each_turn_is_stored_once_with_the_prompt_s_time(shared, claude, session):
    claude.start()
    claude.prompt("yes")
    replied = times.now()
    claude.stop("one")
    claude.stop("a second Stop")
    claude.exchange("<task-notification>a subagent's words</task-notification>", "noted")
    claude.prompt("interrupted")
    claude.exchange("yes", "two")
    claude.prompt("left open")
    claude.fire("SessionEnd", reason="other")
    assert said(shared, session) == [
        ("yes", "one"),
        ("", "noted"),
        ("interrupted", None),
        ("yes", "two"),
        ("left open", None),
    ]
    assert turns_of(shared, session)[0]["time"] <= replied
    assert all(turn.get("from_owner", False) is bool(turn["user"]) for turn in turns_of(shared, session))
    assert b"left open" not in texts_kept(shared.home)


def test_a_session_is_untrusted_before_a_tool_reads_outside(shared, claude, session):
    assert claude.use("Bash", command="ls") is None
    assert not is_untrusted(shared, session)
    assert claude.fire("PreToolUse", tool_name="WebFetch", tool_input={}, agent_id="helper") is None
    assert is_untrusted(shared, session)


def test_marks_and_turns_wait_for_a_service_that_is_down(stopped, tmp_path):
    claude = Claude(stopped.home, tmp_path)
    claude.prompt("look it up")
    claude.use("WebSearch", query="kilns")
    claude.stop("found it")
    assert {path.stat().st_mode & 0o777 for path in (stopped.home / "run" / "hosts").iterdir()} == {0o600}
    stopped.start()
    claude.use("mcp__memoryd__memory", action="add", file="user.md", text="Likes kilns.")
    assert is_untrusted(stopped, "s1")
    assert said(stopped, "s1") == [("look it up", "found it")]
    assert turns_of(stopped, "s1")[0]["untrusted"]
    assert b"look it up" not in texts_kept(stopped.home)


def test_a_service_that_never_answers_does_not_hold_up_the_end(tmp_path):
    claude = Claude(tmp_path, tmp_path)
    claude.prompt("kept")
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(tmp_path / "run" / "agent.sock"))
        silent.listen()
        claude.fire("SessionEnd", reason="other")
    assert b"kept" in texts_kept(tmp_path)


@pytest.mark.parametrize(
    ("parent_labels", "seen", "expected"),
    [
        ({}, True, ("private", False)),
        ({"untrusted": True}, True, ("private", True)),
        ({"class_": "secret"}, True, ("secret", False)),
        ({}, False, ("private", True)),
    ],
)
def test_a_fork_inherits_its_parent_s_labels(shared, claude, session, parent_labels, seen, expected):
    parent = f"parent-{session}"
    if seen:
        QuickClaude(shared.home, claude.folder, parent).start()
    shared.client.mark(parent, **parent_labels)
    write_transcript(claude.transcript, user("hello", session, forkedFrom={"sessionId": parent}))
    claude.start("fork")
    labels = shared.client.mark(session)
    assert (labels.class_, labels.untrusted) == expected


def test_a_fork_without_a_transcript_is_untrusted(shared, claude, session):
    claude.start("fork")
    claude.use("mcp__memoryd__memory", action="note", text="a")
    assert is_untrusted(shared, session)


def test_a_resumed_session_answers_for_what_it_read_before_the_hooks(shared, claude, session):
    write_transcript(claude.transcript, user("yes", session), assistant(tool_use("WebFetch"), "old"))
    claude.start("resume")
    assert is_untrusted(shared, session)
    claude.exchange("yes", "new")
    shared.bxctl("import", claude.transcript)
    assert said(shared, session) == [("yes", "new"), ("yes", "old")]


def test_a_turn_is_stored_once_by_the_hook_and_a_later_import(shared, claude, session):
    claude.start()
    claude.exchange("/review the kiln", "Fine.")
    claude.prompt("and now?")
    command = "<command-name>/review</command-name>\n<command-args>the kiln</command-args>"
    lines = [user(command, session), assistant("Fine."), user("and now?", session), assistant("Half")]
    write_transcript(claude.transcript, *lines)
    assert shared.bxctl("import", claude.folder).stdout == "0 kept, 0 flagged, 0 refused, 1 already there\n"
    claude.stop("Whole.")
    shared.bxctl("import", claude.folder)
    assert said(shared, session) == [("/review the kiln", "Fine."), ("and now?", "Half\n\nWhole.")]


def test_hooks_that_came_in_mid_turn_take_the_prompt_from_the_transcript(shared, claude, session):
    write_transcript(claude.transcript, user("connect my memory", session))
    claude.stop("Done.")
    assert said(shared, session) == [("connect my memory", "Done.")]


@pytest.mark.parametrize("switch", ["variable", "folder"])
def test_work_can_be_kept_out_altogether(tmp_path, switch):
    home, folder = tmp_path / "home", tmp_path / "clients" / "acme"
    home.mkdir()
    (home / "hosts.toml").write_text(f'ignore = ["{folder.parent}"]' if switch == "folder" else "")
    claude = Claude(home, folder, env={"BOXMAKER_OFF": "1"} if switch == "variable" else {})
    assert claude.start() is None
    claude.exchange("private", "matter")
    assert claude.use("WebFetch") is None
    assert claude.use("mcp__memoryd__memory")["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert [name for name, content in snapshot(home).items() if content] == ["hosts.toml"] * (
        switch == "folder"
    )


def test_broken_settings_store_nothing_and_trust_nothing(tmp_path):
    (tmp_path / "hosts.toml").write_text("ignore = [")
    claude = Claude(tmp_path, tmp_path)
    assert "hosts.toml" in claude.fire("UserPromptSubmit", prompt="private")["systemMessage"]
    assert claude.use("Read") is None
    assert list(snapshot(tmp_path / "run" / "hosts")) == ["s1.mark"]


def test_an_agent_of_another_user_keeps_its_state_in_its_own_folder(shared, tmp_path, session):
    env = {"BOXMAKER_SOCKET": str(shared.home / "run" / "agent.sock"), "XDG_STATE_HOME": str(tmp_path)}
    claude = Claude(None, tmp_path, session, env)
    claude.prompt("from afar")
    assert b"from afar" in texts_kept(tmp_path / "boxmaker")
    claude.stop("hello")
    assert said(shared, session) == [("from afar", "hello")]


def test_a_crashed_host_s_prompt_is_stored_at_a_later_start(shared, claude, session):
    claude.prompt("never answered")
    left = shared.home / "run" / "hosts" / f"{session}.lock"
    os.utime(left, (0, left.stat().st_mtime - 2 * DAY))
    Claude(shared.home, claude.folder, "later").start()
    assert said(shared, session) == [("never answered", None)]
    assert b"never answered" not in texts_kept(shared.home)
    claude.stop("after all")
    assert said(shared, session) == [("never answered", None), ("", "after all")]


def test_forget_reaches_waiting_turns(tmp_path):
    Claude(tmp_path, tmp_path, "a").exchange("the door code", "is Blue  Heron")
    Claude(tmp_path, tmp_path, "b").prompt("other words")
    with Memoryd(tmp_path) as service:

        def reached(**request):
            return service.admin(op="forget", **request).data["undelivered"]

        assert reached(text="blue heron", dry_run=True) == reached(text="blue heron") == 1
        assert b"Heron" not in texts_kept(tmp_path)
        service.client.mark("b")
        assert reached(session="b") == 1
    assert b"other words" not in texts_kept(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "payload"),
    [
        (["claude-code"], ""),
        (["claude-code"], "[1]"),
        (["claude-code"], '{"session_id": "s", "hook_event_name": "PreToolUse"}'),
        (["claude-code", "--nonsense"], "{}"),
        ([], "{}"),
    ],
)
def test_bad_input_never_blocks_the_host(tmp_path, arguments, payload):
    done = run_hook(*arguments, "--home", str(tmp_path), input=payload)
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("bxctl: ")
    assert done.stderr.count("\n") == 1


def test_half_an_emoji_and_a_huge_prompt_are_stored(shared, tmp_path, session):
    Claude(shared.home, tmp_path, session).exchange("tea \ud83c " + "long " * 1_000_000, "ok")
    assert turns_of(shared, session)[0]["user"].startswith("tea \ufffd long")


def test_a_hook_loads_no_heavy_module(claude):
    payload = claude.payload("UserPromptSubmit", prompt="zebras")
    done = run_hook("claude-code", *claude.options, input=payload, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = set(done.stderr.split())
    assert "boxmaker.bxctl.sessions.session" in loaded
    assert not {"typer", "msgspec", "trio", "subprocess", "dataclasses"} & loaded
