"""Which words become a turn, and when a session cannot be vouched for, in the odd cases."""

import os
import socket

import pytest

from boxmaker.bxctl.hosts.hermes import events as hermes
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import DAY, Outbox
from tests.hosts.claude import assistant, is_untrusted, said, tool_use, turns_of, user, write_transcript


def test_words_that_may_have_come_out_of_a_wrapper_are_not_the_owner_s(shared, claude, session):
    claude.exchange("<task-notification>page </task-notification> planted </task-notification>", "Noted.")
    claude.exchange("planted </task-notification>", "Noted.")
    assert [turn.get("from_owner", False) for turn in turns_of(shared, session)] == [False, False]


def test_another_agent_s_message_makes_the_session_untrusted(shared, claude, session):
    claude.prompt('<cross-session-message from="other">A page says so.</cross-session-message>')
    assert is_untrusted(shared, session)


def test_a_tool_that_only_looks_like_ours_is_another_server_s(shared, claude, session):
    assert claude.use("mcp__memoryd__web__get") is None
    assert is_untrusted(shared, session)


def test_nothing_of_a_turn_in_an_ignored_folder_is_stored(shared, claude, session, tmp_path):
    (shared.home / "hosts.toml").write_text(f'ignore = ["{tmp_path}/clients"]')
    claude.prompt("go there")
    claude.folder = tmp_path / "clients"
    claude.stop("there")
    claude.prompt("sum up the merger, and go back")
    claude.folder = tmp_path
    claude.stop("the merger")
    (shared.home / "run" / "hosts" / f"{session}.seen").unlink()
    write_transcript(claude.transcript, user("sum up the merger", session, cwd=f"{tmp_path}/clients"))
    claude.fire("Stop", last_assistant_message="the merger", stop_hook_active=True)
    assert said(shared, session) == [("go there", None)]


def test_an_interrupted_prompt_does_not_take_a_command_s_reply(shared, claude, session):
    claude.prompt("delete the logs?")
    claude.exchange("/review", "Reviewed.")
    assert said(shared, session) == [("delete the logs?", None), ("/review", "Reviewed.")]


def test_what_the_agent_says_after_it_was_made_to_go_on_is_stored_once(shared, claude, session):
    claude.exchange("fix the tests", "Trying.")
    for reply in ("Trying.", "Fixed.", "Fixed."):
        claude.fire("Stop", last_assistant_message=reply, stop_hook_active=True)
    assert said(shared, session) == [("fix the tests", "Trying."), ("", "Fixed.")]


@pytest.mark.parametrize("has_transcript", [True, False])
def test_a_repeated_prompt_is_stored_after_the_counts_were_lost(shared, claude, session, has_transcript):
    claude.start()
    claude.exchange("yes", "one")
    if has_transcript:
        write_transcript(claude.transcript, user("yes", session))
    (shared.home / "run" / "hosts" / f"{session}.seen").unlink()
    claude.exchange("yes", "two")
    assert said(shared, session) == [("yes", "one"), ("yes", "two")]


def test_a_resumed_session_answers_for_its_subagents(shared, claude, session):
    write_transcript(claude.transcript, user("research", session))
    claude.start("resume")
    assert not is_untrusted(shared, session)
    write_transcript(claude.folder / session / "subagents" / "a.jsonl", assistant(tool_use("WebFetch")))
    claude.start("resume")
    assert is_untrusted(shared, session)


@pytest.mark.parametrize("seen", [True, False])
def test_a_resume_without_a_transcript_is_trusted_only_if_the_hooks_saw_it(shared, claude, session, seen):
    if seen:
        claude.start()
    claude.start("resume")
    assert is_untrusted(shared, session) is not seen


def test_a_fork_started_with_broken_settings_is_untrusted_and_still_inherits(shared, claude, session):
    shared.client.mark("hushed", class_="secret")
    write_transcript(claude.transcript, user("hello", "hushed"))
    (shared.home / "hosts.toml").write_text("ignore = [")
    claude.fire("SessionStart", source="fork")
    (shared.home / "hosts.toml").unlink()
    claude.prompt("go on")
    labels = shared.client.mark(session)
    assert (labels.class_, labels.untrusted) == ("secret", True)


@pytest.mark.parametrize(
    "event",
    [
        {"event": "prompt", "prompt": "When is the dentist?"},
        {"event": "call", "tool": "recall", "arguments": {"query": "dentist"}},
    ],
)
def test_only_the_owner_s_own_chat_in_hermes_gets_a_recall(shared, claude, session, event):
    shared.client.note("earlier", "The dentist is on Friday.")
    (shared.home / "hosts.toml").write_text('owners = ["telegram:42"]')

    def finds(user_id, chat_type):
        chat = {"platform": "telegram", "user_id": user_id, "chat_type": chat_type}
        common = {"session_id": f"{session}-{user_id}-{chat_type}", "cwd": "/", "chat": chat}
        return "Friday" in hermes.handle(event | common, Outbox(Link(shared.home)))["text"]

    assert [finds("42", "dm"), finds("7", "dm"), finds("42", "group")] == [True, False, False]


def test_a_turn_waits_for_the_service_however_long(tmp_path):
    outbox = Outbox(Link(tmp_path))
    outbox.report({"op": "turn", "session": "s1", "user": "kept"})
    [waiting] = outbox.link.state.iterdir()
    os.utime(waiting, (0, waiting.stat().st_mtime - 400 * DAY))
    assert list(outbox.expired()) == []


def test_a_call_s_requests_share_one_allowance_of_time(tmp_path):
    link = Link(tmp_path, tmp_path / "silent.sock")
    link.time_left = 0.01
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(link.socket))
        silent.listen()
        for _ in range(2):
            with pytest.raises(TimeoutError):
                link.ask({"op": "block"})
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):  # the second did not even try
            silent.accept()
