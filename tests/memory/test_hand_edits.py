"""The owner edits the files while the service runs, and while it does not."""

import signal

import pytest
import trio

from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.messages import Add, Memory
from boxmaker.bxcore.settings import Settings
from boxmaker.workers.memory.actions import writing
from boxmaker.workers.memory.store import layout
from boxmaker.workers.memory.store.commit import Store
from tests.samples import STEERING, TOKEN, WITH_SECRET
from tests.service import wait_for


def test_the_next_request_sees_an_edit_and_a_stale_save_can_be_undone(service):
    service.client.add("s1", "user.md", "Likes pears")
    service.file("user.md").write_text("Oven runs hot\n\n§\n\nFridge hums\n")
    assert "Oven runs hot\n§\nFridge hums" in service.client.block().text
    assert service.client.remove("s1", "user.md", "Fridge hums").ok
    service.file("user.md").write_text("Saved from an old buffer")
    wait_for(lambda: len(service.journal()) == 4)
    assert [line["session"] for line in service.journal()] == ["s1", "owner", "s1", "owner"]
    assert service.admin(op="undo", id=service.journal()[-1]["id"]).ok
    assert service.file("user.md").read_text() == "Oven runs hot\n"


def test_an_editor_that_truncates_first_makes_one_edit(service):
    service.client.add("s1", "user.md", "Likes pears")
    with service.file("user.md").open("w") as editor:
        assert "(empty)" in service.client.block().text
        editor.write("Likes pears\n§\nLikes plums\n")
    service.client.add("s1", "user.md", "Likes figs")
    assert [("removed" in line, len(line["added"])) for line in service.journal()] == [(False, 1)] * 3


def test_a_save_between_the_commit_and_the_rename_is_kept(tmp_path):
    home = Home(tmp_path)
    layout.make_missing(home, layout.starters(home, Settings()))
    store = Store(home, Settings())
    store.recover()
    store.on_commit = lambda: (home.memory / "user.md").write_text("By hand\n")
    trio.run(
        writing.submit,
        store,
        store.state.sessions.enter("s1"),
        Memory(session="s1", args=Add("user.md", "By tool")),
    )
    store.on_commit = lambda: None
    trio.run(store.settle)
    assert (
        sorted(store.identity["user.md"].entries)
        == sorted(store.state.entries.by_file["user.md"])
        == ["By hand", "By tool"]
    )


def test_a_restart_does_not_undo_a_hand_edit(service):
    service.client.add("s1", "user.md", "Likes pears")
    service.stop(signal.SIGKILL)
    service.file("user.md").write_text("")
    service.start()
    assert service.file("user.md").read_text() == ""
    assert [line["session"] for line in service.journal()] == ["s1", "owner"]


def test_an_unreadable_file_is_an_error_and_not_an_empty_file(service, tmp_path):
    elsewhere = tmp_path / "elsewhere.md"
    elsewhere.write_text("Oven runs hot\n")
    service.file("memory.md").unlink()
    service.file("memory.md").symlink_to(elsewhere)
    assert service.client.add("s1", "memory.md", "Fridge hums").ok
    assert service.file("memory.md").is_symlink()
    away = elsewhere.rename(tmp_path / "away.md")
    for reply in (service.client.block(), service.client.add("s1", "memory.md", "Tap drips")):
        assert (reply.code, "memory.md" in reply.text) == ("storage", True)
    assert service.client.add("s1", "user.md", "Likes pears").ok
    away.rename(elsewhere)
    assert elsewhere.read_text() == "Oven runs hot\n§\nFridge hums\n"
    assert service.client.add("s1", "memory.md", "Tap drips").ok


def test_bytes_that_do_not_decode_are_reported_and_kept(service):
    service.file("user.md").write_bytes(b"Likes pears\n\xc2\xa7\nLives near Z\xfcrich\n")
    block = service.client.block().text
    assert ("Likes pears" in block, "Lives near" in block, "line 3" in block) == (True, False, True)
    assert service.client.add("s1", "user.md", "Likes figs").ok
    assert b"Z\xfcrich" in service.file("user.md").read_bytes()
    assert "line 3 of user.md is not UTF-8" in service.log


def test_a_secret_written_by_hand_stays_out_of_the_block_and_the_journal(service):
    service.file("user.md").write_text(f"{WITH_SECRET}\n§\n{STEERING}\n")
    block = service.client.block().text
    assert ("deploy" in block, STEERING in block) == (False, True)
    assert (
        "memoryd: an entry of user.md was left out of the block by the rule secret-github; "
        "see docs/runbook.md#memory-entry-excluded\n" in service.log
    )
    assert service.admin(op="undo", id=service.client.remove("s1", "user.md", WITH_SECRET).edit).ok
    assert TOKEN not in service.file("user.md").read_text() + service.file("journal.jsonl").read_text()


def test_notes_edited_by_hand_are_recalled_as_they_stand(service):
    client, path = service.client, service.file("notes.md")
    client.note("s1", "The ferry leaves at nine")
    client.note("web", "The heron nests in May", untrusted=True)
    edited = path.read_text().split("\n", 2)[2].replace(" · untrusted", "") + f"§\nMy walrus key is {TOKEN}"
    path.write_bytes(edited.replace("\n", "\r\n").encode("utf-16"))
    assert client.recall("s2", "ferry").hits == []
    [heron], [walrus] = client.recall("s2", "heron").hits, client.recall("s2", "walrus").hits
    assert (heron.record, heron.untrusted, walrus.session, TOKEN in walrus.text) == (0, False, "owner", False)
    hand_edit = service.journal()[-1]["id"]
    assert client.note("s1", "The kiln is cold").ok
    assert service.admin(op="undo", id=hand_edit).ok
    service.restart()
    assert service.journal()[-1]["action"] == "undo"
    found = {hit.text: hit.untrusted for hit in client.recall("s3", "ferry heron walrus kiln").hits}
    assert found == {
        "The ferry leaves at nine": False,
        "The heron nests in May": True,
        "The kiln is cold": False,
    }


@pytest.mark.parametrize(
    "damage",
    [
        lambda header: header.replace(" · untrusted", "\n· untrusted"),
        lambda header: f"commented out for now: {header}",
        lambda header: "",
    ],
    ids=["wrapped", "commented", "deleted"],
)
def test_an_untrusted_note_stays_so_when_its_header_is_lost(service, damage):
    service.client.note("s1", "The ferry leaves at nine")
    service.client.note("web", "The heron nests in May", untrusted=True)
    lines = service.file("notes.md").read_text().split("\n")
    service.file("notes.md").write_text("\n".join([*lines[:2], damage(lines[2]), *lines[3:]]))
    for _ in range(2):
        assert [hit.untrusted for hit in service.client.recall("s2", "heron").hits] == [True]
        service.restart()
    assert [line.get("flag") for line in service.journal()] == [None, None, "lost-untrusted-mark"]


def test_a_change_of_spacing_is_seen_and_trust_keeps_the_owners_header_fields(service):
    service.client.note("web", "if ready:\nfire(kiln)", untrusted=True)
    path = service.file("notes.md")
    path.write_text(
        path.read_text().replace("\nfire", "\n    fire").replace("untrusted", "untrusted · shelf 2")
    )
    [hit] = service.client.recall("s2", "kiln").hits
    assert hit.text == "if ready:\n    fire(kiln)"
    assert service.admin(op="undo", id=service.journal()[-1]["id"]).ok
    assert service.admin(op="trust", id=hit.id).ok
    assert path.read_text().endswith(" · private · shelf 2\nif ready:\nfire(kiln)\n")


def test_only_the_function_that_change_calls_may_commit(tmp_path):
    store = Store(Home(tmp_path), Settings())

    async def after_a_wait(store):
        await trio.lowlevel.checkpoint()
        store.commit(store.owners_draft("leave"))

    async def main():
        await (await store.change(after_a_wait, files=()))

    with pytest.raises(AssertionError, match="only what `change` calls"):
        trio.run(main)
