"""A reply and a mark outlast a huge paste, a backlog and a full disk."""

import errno
import time

from boxmaker.bxcore import durable
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from tests.hosts.claude import said
from tests.hosts.test_session import Reluctant


def turn(session, number):
    return {"op": "turn", "session": session, "user": str(number), "key": str(number)}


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
        Outbox(Reluctant(shared.home, lambda _: "busy")).report(turn(session, number))
    Outbox(Reluctant(shared.home, far_away)).report(turn(session, 20))
    assert 0 < len(said(shared, session)) < 20
    busy_once = iter(["busy"])
    Outbox(Reluctant(shared.home, lambda _: next(busy_once, None))).report(turn(session, 21))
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
