"""The agent socket of a real service."""

import json
import re
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from boxmaker.bxcore import Client, formats
from tests.samples import STEERING, TOKEN, WITH_SECRET
from tests.service import snapshot


def exchange(service, *lines):
    with service.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(
            b"".join((json.dumps(x).encode() if isinstance(x, dict) else x) + b"\n" for x in lines)
        )
        return [json.loads(replies.readline()) for _ in lines]


def recalls(service):
    paths = sorted(service.file("recalls").iterdir())
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def test_a_new_home_is_private_and_its_block_is_exact(service):
    service.client.add("s1", "memory.md", "I like tea.")
    soul = service.file("soul.md").read_text()
    assert service.client.block().text == (
        f"{soul}\n# memory.md (11 of 4000 characters)\nI like tea.\n\n"
        "# user.md (0 of 2000 characters)\n(empty)\n"
    )
    service.client.recall("s1", "tea")
    for path in (service.home, *service.home.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    assert f"the home is {service.home}" in service.log


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"not json", "JSON"),
        (b"", "bad request"),
        (b"[]", "object"),
        (b'{"op":"mark","session":"\xff"}', "UTF-8"),
        ({"op": "undo", "id": "x"}, "undo"),
        ({"op": "mark", "session": "s", "untrustd": True}, "untrustd"),
        ({"op": "mark", "session": "s\n"}, "session"),
        ({"op": "mark", "session": "owner"}, "owner"),
        ({"op": "mark", "session": "job:tier"}, "job:"),
        ({"op": "mark", "session": "s", "project": "a · untrusted"}, "project"),
        ({"op": "turn", "session": "s", "user": "hi", "time": "2026-01-01"}, "time"),
        ({"op": "recall", "session": "s", "query": "x", "limit": 0}, "limit"),
        (
            {"op": "memory", "session": "s", "args": {"action": "add", "file": "soul.md", "text": "x"}},
            "must be memory.md or user.md",
        ),
    ],
)
def test_a_bad_line_names_its_cause_and_the_connection_goes_on(shared, line, cause):
    bad, good = exchange(shared, line, {"op": "block"})
    assert (bad["ok"], bad["code"], good["ok"]) == (False, "bad-request", True)
    assert cause in bad["text"]


def test_limits(shared):
    replies = exchange(
        shared,
        {"op": "turn", "session": "big", "user": "x " * (2 << 20)},
        {"op": "recall", "session": "big", "query": "x", "limit": 101},
        {"op": "recall", "session": "big", "query": "word " * 100_000, "limit": 100},
    )
    assert [reply.get("code") for reply in replies] == ["too-large", "too-large", None]


def test_labels_apply_first_and_only_rise_and_outlast_a_kill(service):
    client = service.client
    assert client.mark("open", class_="public").class_ == "public"
    client.mark("plain")
    assert client.mark("plain", class_="public").class_ == "private"
    assert client.note("refused", WITH_SECRET, untrusted=True).code == "refused"
    exchange(service, {"op": "memory", "session": "typo", "class": "secret", "untrusted": True, "args": {}})
    client.note("repeat", "once", key="k")
    client.note("repeat", "once", key="k", untrusted=True)
    service.restart(signal.SIGKILL)
    marks = {
        name: client.mark(name, class_="public") for name in ("open", "plain", "refused", "typo", "repeat")
    }
    assert {name: (mark.class_, mark.untrusted) for name, mark in marks.items()} == {
        "open": ("public", False),
        "plain": ("private", False),
        "refused": ("private", True),
        "typo": ("secret", True),
        "repeat": ("private", True),
    }


def test_a_repeat_gets_its_first_answer_also_after_a_restart(service):
    client = service.client

    def requests():
        return [
            client.remove("s1", "user.md", "Likes pears", key="stale"),
            client.add("s1", "user.md", "Likes pears", key="add"),
            client.add("s1", "user.md", "Likes pears", key="there"),
            client.turn("s1", "hello", "hi", key="turn"),
        ]

    first = requests()
    assert [reply.code for reply in first] == ["stale", None, None, None]
    service.restart(signal.SIGKILL)
    before = snapshot(service.home / "memory"), snapshot(service.home / "sessions")
    assert requests() == first
    assert (snapshot(service.home / "memory"), snapshot(service.home / "sessions")) == before
    assert client.turn("s2", "hello", key="turn").turn == 1
    assert client.turn("s1", "hello").turn == 2


def test_refusals_and_flags_are_logged_without_their_text(service):
    service.client.add("s1", "user.md", WITH_SECRET)
    assert service.journal() == []
    edit = service.client.add("s1", "user.md", STEERING).edit
    assert service.log.splitlines()[-2:] == [
        "memoryd: a memory write from session s1 was refused by the rule secret-github; "
        "see docs/runbook.md#memory-write-refused",
        "memoryd: a memory write from session s1 matches the rule instruction-phrase; "
        "it was saved in notes.md "
        f"as an untrusted note (edit {edit}); see docs/runbook.md#memory-write-flagged",
    ]
    assert re.fullmatch(
        rf"§ noted \S+Z in session s1 · private · untrusted\n{STEERING}\n",
        service.file("notes.md").read_text(),
    )
    assert re.fullmatch(
        r"\d{4}-\d\d-\d\d-0001  \S+Z  s1  add  notes.md  flagged instruction-phrase\n",
        service.bxctl("memory", "log").stdout,
    )
    assert service.client.mark("s1").untrusted is False


def test_a_secret_in_a_turn_or_a_query_reaches_no_file(service):
    service.client.turn("s1", WITH_SECRET, f"{'long ' * 20_000}{TOKEN}", speaker=TOKEN)
    [hit] = service.client.recall("s2", f"deploy {'x' * 1970} {TOKEN}").hits
    assert "[masked secret-github]" in hit.text
    service.stop()
    assert not [name for name, data in snapshot(service.home).items() if data and TOKEN[:16].encode() in data]


def test_what_a_session_recalls_raises_its_labels(shared):
    client = shared.client
    client.note("web", "The walrus launch moved", untrusted=True)
    careful = client.recall("careful", "walrus", trusted_only=True)
    assert (careful.hits, careful.untrusted) == ([], False)
    tainted = client.recall("reader", "walrus", class_="public")
    assert (tainted.untrusted, tainted.class_, "memory-tainted" in tainted.text) == (True, "private", True)
    assert client.add("reader", "user.md", "Walrus").text.endswith("this session has read untrusted content")
    client.note("vault", "The narwhal plan", class_="secret")
    assert client.recall("careful", "narwhal").hits == []


def test_recalls_are_logged_but_for_the_owners_and_idle_automatic_ones(service):
    client = service.client
    client.note("s1", "The kiln is fired on Mondays", project="pots")
    [hit] = client.recall("s2", "kiln", project="pots").hits
    client.recall("s2", "nothing of the sort", automatic=True, project="other")
    client.recall("s2", "when is the kiln fired", automatic=True, project="pots")
    assert service.admin(op="search", query="kiln").hits
    asked, automatic = recalls(service)
    assert asked | {"time": ""} == {
        "time": "",
        "session": "s2",
        "query": "kiln",
        "hits": [{"kind": "noted", "session": "s1", "record": 0, "id": hit.id}],
        "project": "pots",
    }
    assert (automatic["automatic"], "query" in automatic) == (True, False)


def test_a_superseded_note_is_not_recalled_until_that_is_undone(shared):
    client = shared.client
    client.note("s1", "The ferry leaves at nine")
    [old] = client.recall("s1", "ferry").hits
    edit = client.note("s1", "The ferry leaves at ten", supersedes=old.id).edit
    assert [hit.text for hit in client.recall("s1", "ferry").hits] == ["The ferry leaves at ten"]
    shared.admin(op="undo", id=edit)
    assert [hit.text for hit in client.recall("s1", "ferry").hits] == [old.text]


def test_a_turn_keeps_its_time_in_utc(shared):
    shared.client.turn("dated", "about the heron", time="2026-10-03t09:30:00.5+02:00")
    assert shared.client.recall("s1", "heron").hits[0].time == "2026-10-03T07:30:00.500Z"


def test_share_needs_a_fleet(shared):
    assert shared.client.share("s1", "hello").code == "not-allowed"


def test_two_clients_adding_at_once_lose_nothing(service):
    def add_25(name):
        with Client(service.home) as client:
            return [client.add(name, "memory.md", f"{name} fact {number}").edit for number in range(25)]

    with ThreadPoolExecutor() as pool:
        edits = {edit for done in pool.map(add_25, "ab") for edit in done}
    assert len(edits) == len(service.file("memory.md").read_text().split("\n§\n")) == 50


def test_a_newer_format_or_a_damaged_journal_is_refused_untouched(service):
    service.client.note("s1", "one")
    service.stop()
    journal = service.file("journal.jsonl")
    for path, content, cause in [
        (journal, journal.read_text().replace('"action"', '"extra":1,"action"'), "line 1 is damaged"),
        (service.file("VERSION"), f"{formats.CURRENT + 1}\n", "newer memoryd"),
    ]:
        path.write_text(content)
        before = snapshot(service.home)
        assert service.fail_to_start() == 78
        assert cause in service.log.splitlines()[-1]
        assert snapshot(service.home) == before


@pytest.mark.parametrize(
    "rest",
    [
        b'true,"user":"half \\ud83d emoji"}',
        b'"true","user":"x"}',
        b'true,"user":"cut',
        b'true,"user":"%s"}' % (b"x" * (5 << 20)),
    ],
    ids=["surrogate", "ill-typed", "cut", "too-large"],
)
def test_a_request_that_cannot_be_read_still_marks_its_session(shared, rest):
    session = f"broken{len(rest)}"
    [reply] = exchange(shared, b'{"op":"turn","session":"%s","untrusted":%s' % (session.encode(), rest))
    assert (reply["ok"], shared.client.mark(session).untrusted) == (False, True)


def test_a_secret_is_no_name_and_is_not_echoed(shared):
    replies = exchange(shared, {"op": "mark", "session": TOKEN}, {"op": TOKEN})
    assert [(reply["code"], TOKEN in reply["text"]) for reply in replies] == [("bad-request", False)] * 2
