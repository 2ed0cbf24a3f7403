"""Whatever comes over a socket or lies in a file: a faithful reading or a clear error, never a bug."""

import json
import re

import pytest
from hypothesis import HealthCheck, Phase, assume, example, given, settings
from hypothesis import strategies as st

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Failure, Misconfigured
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import AgentRequest, Memory, ReportTurn, TakeNote
from boxmaker.bxcore.protocol.records import AnyRecord, Note
from boxmaker.workers.honcho_sync.ledger.records import AnyLine
from boxmaker.workers.memory.rules import arguments, entries, notes
from tests.faults.effort import effort
from tests.faults.rig import Rig, tool, turn
from tests.faults.writes import WRITES, perform

TIME = "2026-10-03T07:30:00.000Z"
LOGS = ["memory/journal.jsonl", "sessions/log.jsonl", "memory/honcho-ledger.jsonl"]
# Random characters seldom make structure, so texts are put together from the formats' own parts.
PARTS = [
    *"§·\n\n\r \t\\\0\x0b\x0c\x1c\x85\xa0\u2028\ufeff\u200d\u3000é図-7",
    *("\n§\n", "\r\n", "§ 12", "tea", "noted ", TIME, " in session a", " · private", " · untrusted"),
    *(
        f"\n§ noted {TIME} in session a · public\n",
        f"§ moved {TIME} in session a from user.md",
        " · project ",
    ),
]

texts = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=8).map("".join)
encodings = st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
saved = st.builds(lambda it, encoding: it.encode(encoding, "replace"), texts, encodings)
contents = st.lists(saved | st.binary(max_size=4), max_size=3).map(b"".join)
scalars = st.sampled_from(
    [None, True, False, "", "x", TIME, "owner", "secret", 0, 1, 2, -1, 99, 2**63, 1e308]
)
values = st.recursive(
    scalars | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)


def fuzzed(quick, soak):
    return settings(
        max_examples=effort(quick, soak), suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def damaged(line, how, at, noise, value, alike):
    """A line of JSON with some of its bytes changed, or one of its values changed or gone."""
    if how == "bytes":
        return line[: at % len(line)] + noise + line[at % len(line) + at % 5 :]
    whole = json.loads(line)
    holder, key = places(whole)[at % len(places(whole))]
    holder[key] = alike.get(type(holder[key]), value) if how == "alike" else value
    if how == "gone":
        del holder[key]
    return json.dumps(whole).encode()


anywhere = st.integers(0, 9999)
numbers = st.sampled_from([0, 1, 2, 5, -1, 99, 10**6, 2**63 - 1, 2**64])
damages = st.tuples(
    st.sampled_from(["alike", "other", "gone", "bytes"]),
    anywhere,
    st.binary(max_size=3),
    values,
    st.fixed_dictionaries({str: texts, int: numbers}),
)


def storable(sent):
    try:
        arguments.check([sent])
    except Failure:
        return None
    return arguments.trimmed(sent)


def assert_no_bug(replies):
    assert not [reply for reply in replies if reply.get("code") == "internal"]


@pytest.fixture(scope="module")
def busy(furnished, tmp_path_factory):
    """The files of a home that has seen most kinds of record."""
    moment, ids = furnished
    with Rig(tmp_path_factory.mktemp("busy") / "home", moment) as rig:
        rig.start()
        for name in ("share", "mark", "trust", "job", "undo", "quarantine", "forget", "reject"):
            assert perform(rig, WRITES[name](ids))["ok"]
            rig.sync()
        rig.ask_all([turn("a", "Hello"), tool("c", "remove", key="k", file="user.md", old="pears")])
        rig.ask(tool("c", "add", file="user.md", text="Hums", labels={"review": True}))
        return rig.moment


@fuzzed(50, 1000)
@given(st.lists(st.binary(max_size=6) | st.just(b"\n")))
def test_lines_are_the_same_however_the_stream_is_cut(chunks):
    buffer = wire.LineBuffer()
    *whole, rest = b"".join(chunks).split(b"\n")
    assert [line for chunk in chunks for line in buffer.feed(chunk)] == whole
    assert len(buffer) == len(rest)


@fuzzed(50, 1000)
@given(texts, st.booleans())
def test_a_request_is_one_line_and_comes_back_as_it_was_sent(said, untrusted):
    for request in (
        ReportTurn(session="a", user=said, untrusted=untrusted),
        Memory(session="a", args=TakeNote(said), untrusted=untrusted),
    ):
        [line] = wire.LineBuffer().feed(wire.encode(request))
        assert wire.decode(line, AgentRequest) == request


@fuzzed(30, 600)
@given(drawn=st.lists(st.tuples(anywhere, damages), min_size=4, max_size=4))
def test_a_damaged_request_gets_an_answer_and_the_home_still_opens(root, furnished, drawn):
    moment, ids = furnished
    requests = [request for write in WRITES.values() if not callable(request := write(ids))]
    requests += [
        turn("a", "Hello", time=TIME, speaker="kim", project="shop"),
        {"op": "recall", "session": "a", "query": "kiln", "limit": 5},
        {"op": "log", "last": 5},
        {"op": "notes", "start": 0, "limit": 5},
        {"op": "search", "query": "kiln", "since": TIME},
        {"op": "why", "text": "kiln"},
    ]
    with Rig(root, moment) as rig:
        rig.start()
        for which, damage in drawn:
            request = requests[which % len(requests)]
            assert_no_bug([rig.ask_raw(request["op"], damaged(json.dumps(request).encode(), *damage))])
        moment, journal = rig.moment, rig.records(rig.home.journal)
    with Rig(root, moment) as rig:
        assert rig.start().records(rig.home.journal) == journal


@fuzzed(80, 2000)
@given(
    st.lists(texts, max_size=4),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_entries_come_back_as_they_were_stored_however_the_file_is_saved(sent, encoding, line_end):
    stored = list(filter(None, map(storable, sent)))
    data = entries.render(stored).replace("\n", line_end).encode(encoding)
    assert entries.parse(text.decode(data)) == stored


@fuzzed(80, 2000)
@given(
    st.lists(st.tuples(texts, st.sampled_from(["public", "private", "secret"]), st.booleans()), max_size=4)
)
def test_notes_come_back_with_their_own_labels_whatever_their_texts(drawn):
    stored = [
        notes.unique(Note(id="", time=TIME, session="a", class_=class_, untrusted=untrusted, text=kept))
        for sent, class_, untrusted in drawn
        if (kept := storable(sent))
    ]
    assert notes.parse(text.decode("".join(map(notes.render, stored)).encode())) == stored


@fuzzed(80, 2000)
@given(contents)
def test_adding_and_withdrawing_a_note_leaves_the_others_as_they_were(data):
    content, new = text.decode(data), notes.unique(Note(id="", time=TIME, session="b", text="Wheel squeaks"))
    added = notes.patch(content, [], [new])
    assert notes.parse(added) == [*notes.parse(content), new]
    assert notes.parse(notes.patch(added, [new], [])) == notes.parse(content)


@fuzzed(40, 800)
@given(identity=contents, noted=contents)
@example(identity=b"", noted=f"§ noted {TIME} in session a · public\n".encode("utf-16-be") + b"\0")
def test_writes_survive_in_files_of_any_bytes_and_a_restart_finds_nothing_new(
    root, furnished, identity, noted
):
    with Rig(root, furnished[0]) as rig:
        rig.start()
        rig.disk.save("memory/user.md", identity)
        rig.disk.save("memory/notes.md", noted)
        replies = rig.ask_all(
            [
                tool("a", "add", file="user.md", text="Hums"),
                tool("a", "note", text="Wheel squeaks"),
                {"op": "log"},
            ]
        )
        assert all(reply["ok"] for reply in replies)
        moment = rig.moment
    with Rig(root, moment) as rig:
        log, found, block = rig.start().ask_all([{"op": "log"}, {"op": "notes"}, {"op": "block"}])
        kept = [view["note"]["text"] for view in found["data"]]
        assert "Wheel squeaks" in kept and ("Hums" in block["text"] or "Hums" in kept)
        # Bytes that were no UTF-16 may turn out to be UTF-8 once they are written as that.
        assert log == replies[-1] or any(text.undecoded_line(text.decode(it)) for it in (identity, noted))


def test_every_line_of_the_logs_is_written_again_as_it_was_read(busy):
    for name in LOGS:
        lines = busy[0].contents()[name].splitlines(keepends=True)
        shape = AnyLine if "ledger" in name else AnyRecord
        assert lines and [wire.encode(wire.decode(line, shape)) for line in lines] == lines


@fuzzed(100, 2000)
@given(name=st.sampled_from(LOGS), which=anywhere, damage=damages | st.none())
@example(name=LOGS[0], which=0, damage=("gone", 0, b"", None, {}))  # its `type`
def test_a_damaged_log_is_served_or_stops_the_start_with_nothing_changed(root, busy, name, which, damage):
    state, honcho = busy
    files = state.contents()
    lines = files[name].splitlines()
    at = which % len(lines)
    lines[at] = damaged(lines[at], *damage) if damage else lines[at - 1]
    files[name] = b"\n".join(lines) + b"\n"
    with Rig(root, (state.holding(files), honcho)) as rig:
        try:
            rig.start()
        except Misconfigured as error:
            assert re.search(r"\.jsonl: line \d+.*; see docs/runbook.md#", error.text, re.DOTALL)
            assert rig.disk.state.contents() == files
        else:
            reads = [{"op": op} for op in ("block", "log", "waiting", "sessions", "notes")]
            assert_no_bug(rig.ask_all([*reads, tool("a", "note", text="Wheel squeaks"), turn("a", "Hello")]))


@fuzzed(20, 400)
@given(name=st.sampled_from(LOGS), cut=anywhere)
def test_a_log_that_is_cut_anywhere_keeps_its_whole_lines_and_takes_more(root, busy, name, cut):
    state, honcho = busy
    files = state.contents()
    files[name] = files[name][: cut % len(files[name])]
    whole = files[name][: files[name].rfind(b"\n") + 1]
    assume(whole)
    with Rig(root, (state.holding(files), honcho)) as rig:
        assert all(
            it["ok"] for it in rig.start().ask_all([tool("d", "note", text="Hums"), turn("d", "Hello")])
        )
        rig.sync()
        moment = rig.moment
    with Rig(root, moment) as rig:
        written = rig.start().disk.state.contents()[name]
        assert written.count(b"\n") > whole.count(b"\n") and all(map(json.loads, written.splitlines()))
        assert written.startswith(whole) or "ledger" in name  # which blanks the digests of forgotten texts
