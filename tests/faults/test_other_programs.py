"""git, sed, a sync tool or a restore touches the home, also while the service runs."""

import json
import os
import resource
import shutil
from contextlib import ExitStack

import pytest

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import ChangedByOthers
from boxmaker.bxcore.protocol.records import Note
from boxmaker.workers.memory.actions import forgetting
from boxmaker.workers.memory.rules import notes
from boxmaker.workers.memory.rules.entries import entry_digest
from boxmaker.workers.memory.store import commit
from tests.faults.rig import Rig, check_agreement, tool, turn
from tests.service import PATIENCE, Memoryd, needs_prlimit

CONFLICT = "<" * 7 + " HEAD\nOurs\n" + "=" * 7 + "\nTheirs\n" + ">" * 7 + " other\n"


def renamed_into_place(path, data):
    path.with_name("copy").write_bytes(data)
    os.replace(path.with_name("copy"), path)


CHANGES = {
    "longer, renamed": lambda path: renamed_into_place(path, path.read_bytes() + b'{"b":2}\n'),
    "shorter, renamed": lambda path: renamed_into_place(path, b"{}\n"),
    "longer, in place": lambda path: path.write_bytes(b'{"aaa":1}\n'),
    "emptied": lambda path: path.write_bytes(b""),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_log_that_another_has_changed_is_neither_cut_nor_written_nor_misread(tmp_path, change):
    log = durable.LineLog(tmp_path / "log")
    list(log.scan())
    log.append(b'{"a":1}\n')
    change(log.path)
    theirs = log.path.read_bytes()
    other = durable.Replacement(log.path, [b"{}\n"])
    for act in (lambda: log.append(b"{}\n"), lambda: log.read([0]), lambda: log.adopt(other)):
        with pytest.raises(ChangedByOthers):
            act()
    assert (log.path.read_bytes(), os.listdir(tmp_path)) == (theirs, ["log"])


def test_the_service_reads_changed_logs_again_and_goes_on(service):
    client, log = service.client, service.home / "sessions/log.jsonl"
    client.note("s", "The wheel is old")
    client.turn("s", "first")
    last = json.loads(log.read_bytes().splitlines()[-1])
    more = last | {"seq": last["seq"] + 1, "turn": 2, "user": "from elsewhere", "key": None}
    renamed_into_place(log, log.read_bytes() + json.dumps(more).encode() + b"\n")
    assert client.turn("s", "third").turn == 3
    renamed_into_place(
        journal := service.file("journal.jsonl"), journal.read_bytes().replace(b"saved", b"put away")
    )
    assert client.note("s", "The kiln is new").ok
    service.restart()
    assert [it["user"] for it in service.admin(op="session", id="s").data["turns"]] == [
        "first",
        "from elsewhere",
        "third",
    ]
    assert len(service.journal()) == 2 and service.log.count("runbook.md#log-changed") == 2


def test_a_service_whose_home_was_replaced_stops_and_leaves_the_new_one_alone(service, tmp_path):
    service.client.turn("s", "first")
    service.home.rename(tmp_path / "moved")
    shutil.copytree(tmp_path / "moved", service.home, ignore=shutil.ignore_patterns("run", "index"))
    with Memoryd(service.home) as second:
        assert second.client.turn("s", "second").turn == 2
        service.client.turn("s", "third")  # on the old connection, if that is still there
        assert service.process.wait(PATIENCE) == 1 and "was moved or replaced" in service.log
        assert second.status()["turns"] == 3


@pytest.mark.parametrize("inline", [0, 1 << 20], ids=["in a thread", "inline"])
def test_older_files_do_not_bring_back_what_was_quarantined(tmp_path, monkeypatch, inline):
    monkeypatch.setattr(commit, "INLINE_NOTES", inline)
    with Rig(tmp_path / "home") as rig:
        rig.start().ask_all(
            [tool("bad", "add", file="user.md", text="PLANTED entry"), tool("bad", "note", text="PLANTED")]
        )
        older = {name: rig.read(name) for name in ("user.md", "notes.md")}
        rig.ask(op="quarantine", session="bad")
        for name, content in older.items():
            rig.save(name, content)
        assert "PLANTED" not in rig.ask(op="block")["text"]
        assert [view["note"]["untrusted"] for view in rig.ask(op="waiting")["data"]["notes"]] == [True]
        assert "PLANTED entry" not in rig.ask(tool("a", "remove", file="user.md", old="PLANTED"))["text"]
        rig.sync()
        assert rig.honcho.conclusions("agent") == []
        moment = rig.moment
    with Rig(tmp_path / "home", moment) as rig:
        assert "PLANTED" not in rig.start().ask(op="block")["text"]
        for action, field in (("remove", "old"), ("add", "text")):
            rig.ask(op="write", args={"action": action, "file": "user.md", field: "PLANTED entry"})
        assert "PLANTED entry" in rig.ask(op="block")["text"]
        check_agreement(rig)


def test_older_files_do_not_bring_back_what_was_forgotten(tmp_path):
    with Rig(tmp_path / "home") as rig:
        rig.start().ask_all(
            [tool("s", "add", file="user.md", text="Had a GOITRE"), tool("s", "note", text="A GOITRE too")]
        )
        older = {name: rig.read(name) for name in ("user.md", "notes.md")}
        (tmp_path / "home" / ".git").mkdir()
        rig.ask(op="forget", text="goitre")
        for name, content in older.items():
            rig.save(name, content)
        assert "GOITRE" not in rig.ask(op="block")["text"]
        assert [view["note"]["untrusted"] for view in rig.ask(op="waiting")["data"]["notes"]] == [True]
        rig.sync()
        assert rig.honcho.conclusions("agent") == []
        moment = rig.moment
    with Rig(tmp_path / "home", moment) as rig:
        assert "GOITRE" not in rig.start().ask(op="block")["text"]
        rig.ask(op="forget", text="goitre")
        assert "GOITRE" not in rig.read("user.md") + rig.read("notes.md")
        rig.ask(tool("s", "add", file="user.md", text="Had a GOITRE"))
        assert "GOITRE" in rig.ask(op="block")["text"]
        check_agreement(rig)


def test_without_a_copy_to_return_from_a_forgotten_entry_leaves_no_digest(tmp_path):
    with Rig(tmp_path / "home") as rig:
        rig.start().ask(tool("s", "add", file="user.md", text="The PIN is 4711"))
        rig.ask(op="forget", text="4711")
        assert entry_digest("The PIN is 4711") not in rig.read("journal.jsonl")


def test_forgetting_a_session_leaves_the_same_words_of_another_in_the_block(tmp_path):
    with Rig(tmp_path / "home") as rig:
        rig.start().ask(tool("a", "add", file="user.md", text="Likes figs"))
        rig.ask(tool("b", "add", file="memory.md", text="Likes figs"))
        (tmp_path / "home" / ".git").mkdir()
        rig.ask(op="forget", session="a")
        assert rig.ask(op="block")["text"].count("Likes figs") == 1


def test_conflict_markers_are_withheld_and_shown_to_the_owner(service):
    service.file("user.md").write_text(f"Likes figs\n§\n{CONFLICT}")
    service.file("soul.md").write_text(f"Be brief.\n{CONFLICT}")
    service.file("notes.md").write_text(f"§\n{CONFLICT}")
    block = service.client.block().text
    assert "Likes figs" in block and "Be brief." in block and "Ours" not in block and "Theirs" not in block
    assert len(service.admin(op="waiting").data["notes"]) == 1 and len(service.status()["problems"]) == 2
    assert service.bxctl("doctor").stdout.count("finish the merge") == 3


def test_finding_swallowed_notes_does_not_compare_each_with_each(monkeypatch):
    def made(word):
        return [
            Note(id=f"{word}{n}", time="", session="s", untrusted=n % 3 == 0, text=f"The {word} number {n}.")
            for n in range(900)
        ]

    swallower = Note(id="x", time="", session="s", text="Mine. The  kiln\nnumber 300. And on")
    compared, comparable = [], notes.comparable
    monkeypatch.setattr(notes, "comparable", lambda text: compared.append(text) or comparable(text))
    assert notes.laundered(made("kiln"), [*made("oven"), swallower]) == [swallower]
    assert len(compared) <= 901


def test_forget_names_large_and_escaped_copies_and_a_repository(service):
    said = 'The "code" is\nZürich'
    service.client.turn("s", said)
    service.file("notes.sync-conflict.md").write_bytes(
        b"filler\n" * (17 << 20 >> 3) + b"x" * (3 << 20) + said.encode()
    )
    (service.home / "sessions/log.bak").write_text(json.dumps({"user": said}))
    (service.home / ".git").mkdir()
    remains = " ".join(service.admin(op="forget", text=said).data["remains"])
    assert all(name in remains for name in ("notes.sync-conflict.md", "log.bak", ".git"))


def test_a_prompt_forgotten_while_it_waited_is_not_taken_later(tmp_path):
    waiting = turn("s", "The door code", key="k")
    with Rig(tmp_path / "home") as rig:
        rig.start()
        durable.make_folder(rig.home.host_state)
        durable.replace(rig.home.host_state / "s.prompt", json.dumps(waiting).encode())
        assert rig.ask(op="forget", text="door code")["data"]["undelivered"] == 1
        assert rig.ask(waiting | {"imported": True})["repeat"] and rig.index.everything() == []


def test_writes_made_while_a_log_is_rewritten_are_kept(tmp_path, monkeypatch):
    with Rig(tmp_path / "home") as rig:
        rig.start().ask_all([turn("s", "cobalt " * 9), turn("s", "kept"), tool("s", "note", text="cobalt")])
        adopt = rig.store.logs._adopt

        def after_a_write(log, copy):
            rig.store.save_labels(rig.store.state.sessions["s"], cause=f"meanwhile in {log.path.name}")
            adopt(log, copy)

        monkeypatch.setattr(rig.store.logs, "_adopt", after_a_write)
        assert rig.ask(op="forget", text="cobalt")["ok"]
        conversation = rig.ask(op="session", id="s")["data"]
        assert ([it["user"] for it in conversation["turns"]], len(conversation["causes"])) == (
            ["", "kept"],
            2,
        )
        check_agreement(rig)


@needs_prlimit
def test_idle_connections_give_way_when_descriptors_run_short(service):
    for pid in (service.process.pid, service.worker("memory")["pid"]):
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (128, 128))
    with ExitStack() as stack:
        for name in ("agent", "admin") * 200:
            stack.enter_context(service.connect(name))
        service.client.close()
        assert service.client.note("s", "Still served").ok and service.status()["notes"] == 1


def test_older_files_bring_back_nothing_trusted_after_a_forget_and_a_restart(tmp_path):
    with Rig(tmp_path / "home") as rig:
        rig.start().ask_all(
            [tool("bad", "add", file="user.md", text="PLANTED"), tool("a", "note", text="PLANTED")]
        )
        older = {name: rig.read(name) for name in ("user.md", "notes.md")}
        rig.ask_all([{"op": "quarantine", "session": "bad"}, {"op": "forget", "text": "planted"}])
        moment = rig.moment
    with Rig(tmp_path / "home", moment) as rig:
        rig.start()
        for name, content in older.items():
            rig.save(name, content)
        assert "PLANTED" not in rig.ask(op="block")["text"] + rig.ask(op="brief")["text"]


def test_forgetting_a_session_reaches_what_it_writes_during_the_search(tmp_path, monkeypatch):
    with Rig(tmp_path / "home") as rig:
        rig.start().ask(turn("s", "first"))
        traced = forgetting._target

        async def then_a_write(store, request):
            target = await traced(store, request)
            await rig.agent.answer(json.dumps(tool("s", "add", file="user.md", text="Late")).encode())
            return target

        monkeypatch.setattr(forgetting, "_target", then_a_write)
        assert (
            rig.ask(op="forget", session="s")["data"]["entries"] == ["Late"] and rig.entries("user.md") == []
        )
