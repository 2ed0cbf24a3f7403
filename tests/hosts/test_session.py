"""What every host's session does, seen through Claude Code's events."""

import errno
import json
import time

import pytest

from boxmaker.bxcore import durable
from boxmaker.bxcore.text import digest
from boxmaker.bxctl.capture.projects import project_of
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from boxmaker.bxctl.sessions.session import HostSession
from boxmaker.bxctl.tools import calls
from boxmaker.bxctl.trust import approval
from tests.hosts.claude import (
    assistant,
    injected,
    is_untrusted,
    make_repository,
    said,
    user,
    write_transcript,
)
from tests.service import snapshot

ADD = {"action": "add", "file": "user.md", "text": "Likes tea."}


class Reluctant(Link):
    """To a service that answers some requests with a failure."""

    def __init__(self, home, code_for):
        super().__init__(home)
        self._code_for = code_for

    def ask(self, request):
        code = self._code_for(request)
        return {"ok": False, "code": code, "text": code} if code else super().ask(request)


def test_the_brief_follows_the_block_also_for_a_subagent_and_after_compaction(shared, claude):
    shared.client.note(
        "earlier", "Glazes are mixed on Mondays.", project=project_of(make_repository(claude.folder))
    )
    helper = injected(claude.fire("SubagentStart", agent_id="helper"))
    assert claude.start() == claude.start("compact") == helper
    assert helper.index("# user.md") < helper.index("Glazes are mixed")


def test_nothing_is_injected_twice_until_a_compaction(shared, claude):
    project = project_of(make_repository(claude.folder))
    shared.client.note("earlier", "The pugmill is oiled in March.", project=project)
    assert "pugmill" in claude.start()
    shared.client.note("earlier", "The slip trailer hangs by the window.", project=project)
    assert claude.prompt("When is the pugmill oiled?") is None
    assert "window" in claude.prompt("Where does the slip trailer hang?")
    assert claude.prompt("And where does the slip trailer hang now?") is None

    shared.client.turn(
        "earlier", "What does bisque cost?", "Bisque costs four pounds a shelf.", project=project
    )
    for number in range(3):  # so that the brief no longer tells of that session
        shared.client.turn(f"later-{number}", "hello", "hello", project=project)
    for _ in range(2):
        assert "four pounds" in claude.prompt("What does a shelf of bisque cost?")
        assert claude.prompt("What does a shelf of bisque cost?") is None
        claude.start("compact")


def test_private_words_never_reach_the_disk(stopped, tmp_path):
    session = HostSession(Outbox(Link(stopped.home)), "s1", str(tmp_path))
    session.prompt("Open the safe with <private>Blue Heron</private> please")
    session.mark("Bash: curl example.org/<private>Blue Heron</private>/Grey-Egret")
    kept = b"".join(filter(None, snapshot(stopped.home).values()))
    assert b"Open the safe" in kept
    assert b"Heron" not in kept
    assert b"Egret" not in kept
    assert digest("Open the safe with please").encode() in kept  # from which nothing private can be guessed


def test_a_mark_tells_the_owner_its_cause(shared, claude, session):
    claude.use("Bash", command="gh pr view 41")
    assert "Bash: gh pr view 41" in shared.home.joinpath("sessions", "log.jsonl").read_text()
    assert "gh pr" not in shared.client.mark(session).text


@pytest.mark.parametrize(
    ("attended", "reads", "arguments", "expected"),
    [
        ("1", True, ADD, "ask"),
        ("0", True, ADD, "allow"),
        ("1", False, ADD, "allow"),
        ("1", True, {"action": "note", "text": "Likes tea."}, "allow"),
        ("1", True, ADD | {"text": "tea " * 1000}, "allow"),
        ("1", True, ADD | {"text": "Likes tea.\x1b[2K"}, "allow"),
    ],
)
def test_only_a_change_that_a_person_can_see_is_put_to_them(
    claude, monkeypatch, attended, reads, arguments, expected
):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", attended)
    claude.use("WebSearch" if reads else "Read")
    answer = claude.use("mcp__memoryd__memory", **arguments)["hookSpecificOutput"]
    assert answer["permissionDecision"] == expected
    ticket = Outbox(Link(claude.options[1])).redeem(answer["updatedInput"]["ticket"])
    assert approval.is_granted(ticket, arguments, None) is (expected == "ask")


def test_a_question_shows_all_that_goes_and_comes():
    steps = [
        {"action": "keep", "old": "a"},
        {"action": "rewrite", "old": "b", "text": "c\nd"},
        {"action": "drop", "old": "e", "text": "does not apply"},
    ]
    assert (
        approval.described({"action": "consolidate", "file": "user.md", "entries": steps})
        == "- b\n+ c\n+ d\n- e"
    )


def test_a_busy_service_is_asked_again(shared, session, monkeypatch):
    busy = HostSession(Outbox(Reluctant(shared.home, lambda _: "busy")), session, None)
    busy.prompt("Mend it")
    busy.mark("WebFetch")
    busy.end_turn("Mended.")
    assert said(shared, session) == []

    monkeypatch.setattr(calls, "PAUSES_WHEN_BUSY", (0, 0))
    codes = iter(["busy"])
    link = Reluctant(shared.home, lambda request: request["op"] == "recall" and next(codes, None))
    assert HostSession(Outbox(link), session, None).call("recall", {"query": "mend"})["ok"]
    assert said(shared, session) == [("Mend it", "Mended.")]
    assert is_untrusted(shared, session)


def test_what_an_earlier_release_left_waiting_is_delivered(shared, claude, session):
    def turn(words):
        return {"op": "turn", "session": session, "user": words, "key": f"prompt-{digest(words)}-1"}

    folder = shared.home / "run" / "hosts"
    folder.mkdir(exist_ok=True)
    (folder / f"{session}.mark").touch()
    (folder / "1767603600000000000.turn").write_text(json.dumps(turn("first") | {"reply": "one"}))
    (folder / f"{session}.prompt").write_text(json.dumps(turn("yes")))
    (folder / f"{session}.seen").write_text(json.dumps({"given": {digest("first"): 1, digest("yes"): 1}}))
    claude.stop("two")
    claude.exchange("yes", "three")
    assert said(shared, session) == [("first", "one"), ("yes", "two"), ("yes", "three")]
    assert is_untrusted(shared, session)


def test_a_notes_answer_names_what_it_may_replace_and_a_short_call_retires_that(shared, session, tmp_path):
    make_repository(folder := tmp_path / "ferries")
    shared.client.note(
        "earlier", "The ferry to Hoy sails on Thursdays.", project="ferries"
    )  # its former name
    host = HostSession(Outbox(Link(shared.home)), session, str(folder))
    reply = host.call("memory", {"action": "note", "text": "The ferry to Hoy now sails on Tuesdays."})
    old = reply["hits"][0]["id"]
    assert f"[note {old}] The ferry to Hoy sails on Thursdays." in reply["text"]
    retire = json.loads(reply["text"][reply["text"].index("{") : reply["text"].index("}") + 1])
    assert host.call("memory", retire | {"id": old, "wait_for_previous": True})["ok"]
    assert "Thursdays" not in host.call("recall", {"query": "ferry to Hoy"})["text"]


def test_read_gives_untrusted_text_only_when_asked(shared, session):
    shared.client.turn(
        f"web-{session}", "What does it say?", "Ochre, it says.", untrusted=True, from_owner=True
    )
    host, id = HostSession(Outbox(Link(shared.home)), session, None), f"web-{session}#1"
    assert "Ochre" not in host.call("read", {"id": id})["text"]
    assert not is_untrusted(shared, session)
    assert "Ochre" in host.call("read", {"id": id, "include_untrusted": True})["text"]
    assert is_untrusted(shared, session)


def numbered(session, number):
    return {"op": "turn", "session": session, "user": str(number), "key": str(number)}


def test_first_turns_whose_hooks_all_died_are_stored_by_a_later_one(shared, claude, session):
    claude.start()  # before the host has written its transcript
    lines = user("one", session), assistant("First."), user("two", session), assistant("Second.")
    write_transcript(claude.transcript, *lines)
    claude.exchange("three", "Third.")
    assert said(shared, session) == [("one", "First."), ("two", "Second."), ("three", "Third.")]


def test_the_question_after_a_huge_paste_is_stored(shared, claude, session):
    claude.exchange("a line of a log\n" * 22_000 + "Why did it stop?", "The disk.")
    [(prompt, reply)] = said(shared, session)
    assert (prompt[-16:], reply) == ("Why did it stop?", "The disk.")


def test_a_new_turn_does_not_overtake_those_that_wait(shared, session, monkeypatch):
    clock = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def far_away(request):
        clock[0] += 0.1

    for number in range(20):
        Outbox(Reluctant(shared.home, lambda _: "busy")).report(numbered(session, number))
    Outbox(Reluctant(shared.home, far_away)).report(numbered(session, 20))
    assert 0 < len(said(shared, session)) < 20
    busy_once = iter(["busy"])
    Outbox(Reluctant(shared.home, lambda _: next(busy_once, None))).report(numbered(session, 21))
    Outbox(Link(shared.home)).deliver()
    assert said(shared, session) == [(str(number), None) for number in range(22)]


def test_each_mark_that_waited_keeps_its_cause(shared, session):
    away = Outbox(Reluctant(shared.home, lambda _: "busy"))
    away.mark(session, "WebSearch: kilns")
    away.mark(session, "Bash: curl example.org")
    Outbox(Link(shared.home)).deliver()
    causes = shared.admin(op="session", id=session).data["causes"]
    assert [cause["text"] for cause in causes] == ["WebSearch", "Bash"]


def test_a_session_on_a_full_disk_gets_its_block(shared, claude, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    shared.client.add("earlier", "user.md", "Likes tea.")
    monkeypatch.setattr(durable, "_write_all", full)
    assert "Likes tea." in claude.start()
    monkeypatch.setattr(durable, "make_folder", full)
    assert "Likes tea." in claude.start()
