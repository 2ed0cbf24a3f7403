import json
import os
import subprocess
import termios

import pytest

from boxmaker.bxcore import Client
from tests.samples import STEERING
from tests.service import BIN, wait_for


def entries(service, name="user.md"):
    return [entry for entry in service.file(name).read_text().strip().split("\n§\n") if entry]


def note_ids(service):
    return [view["note"]["id"] for view in service.admin(op="notes").data]


@pytest.fixture
def reviewed(stopped):
    stopped.configure("[memory]\nreview = true\n")
    return stopped.start()


def test_undo_keeps_later_edits_and_is_itself_an_edit(service):
    client = service.client
    client.add("s1", "user.md", "Allergic to walnuts")
    removal = client.remove("s1", "user.md", "Allergic to walnuts").edit
    client.add("s1", "user.md", "Likes pears")
    assert service.bxctl("memory", "undo", removal).stdout == f"undid {removal}\n"
    assert entries(service) == ["Allergic to walnuts", "Likes pears"]
    undo = service.journal()[-1]
    assert (undo["session"], undo["action"], undo["undoes"]) == ("owner", "undo", removal)
    assert "already undone" in service.admin(op="undo", id=removal).text
    assert service.admin(op="undo", id=undo["id"]).ok
    assert entries(service) == ["Likes pears"]
    assert service.admin(op="undo", id=removal).ok


def test_undo_fails_cleanly_when_a_later_edit_conflicts(stopped):
    stopped.configure("[memory]\nuser_limit = 12\n")
    client = stopped.start().client
    first = client.add("s1", "user.md", "floor 2").edit
    client.replace("s1", "user.md", "floor 2", "floor 3")
    assert stopped.admin(op="undo", id=first).code == "conflict"
    removal = client.remove("s1", "user.md", "floor 3").edit
    client.add("s2", "user.md", "floor 2")
    assert stopped.admin(op="undo", id=first).code == "conflict"
    assert stopped.admin(op="undo", id=removal).code == "full"
    assert (entries(stopped), len(stopped.journal())) == (["floor 2"], 4)


def test_undo_withdraws_only_the_notes_that_its_edit_made(service):
    client = service.client
    client.add("s1", "user.md", "Likes pears")
    client.note("s1", "Likes pears")
    [kept] = note_ids(service)
    move = client.consolidate("s1", "user.md", [{"action": "move", "old": "Likes pears"}]).edit
    assert service.admin(op="undo", id=move).ok
    assert (entries(service), note_ids(service)) == (["Likes pears"], [kept])


def test_a_write_is_staged_once_and_can_go_stale(reviewed):
    assert reviewed.bxctl("memory", "add", "user.md", "floor 2").returncode == 0
    [id] = {reviewed.client.replace(session, "user.md", "floor 2", "floor 3").pending for session in "aa"}
    reviewed.restart()
    assert reviewed.bxctl("memory", "pending").stdout.splitlines()[1:] == ["  - floor 2", "  + floor 3"]
    assert reviewed.client.block().text.endswith("`bxctl memory review`: 1 staged write)\n")
    reviewed.file("user.md").write_text("floor 4\n")
    assert reviewed.admin(op="accept", id=id).code == "stale"
    assert reviewed.status()["pending"] == 1
    assert reviewed.bxctl("memory", "reject", id).returncode == 0
    assert (reviewed.journal()[-1]["undoes"], reviewed.status()["pending"]) == (id, 0)
    assert reviewed.admin(op="accept", id=id).code == "not-found"


def test_accept_uses_the_labels_that_the_write_was_staged_under(reviewed):
    id = reviewed.client.add("s1", "user.md", "Likes pears").pending
    reviewed.client.mark("s1", untrusted=True)
    assert reviewed.bxctl("memory", "accept", id).returncode == 0
    assert entries(reviewed) == ["Likes pears"]
    reviewed.restart()
    assert (reviewed.status()["pending"], reviewed.client.mark("s1").untrusted) == (0, True)


def test_promote_finishes_the_write_and_trust_clears_the_mark_and_both_can_be_undone(service):
    service.client.add("s1", "user.md", "floor 2")
    service.client.replace("web", "user.md", "floor 2", "floor 3", untrusted=True)
    [id] = note_ids(service)
    assert f"{id}  " in service.bxctl("memory", "notes", "--untrusted").stdout
    promotion = json.loads(service.bxctl("memory", "promote", id[:6], "--json").stdout)["edit"]
    assert (entries(service), service.status()["unreviewed"]) == (["floor 3"], 0)
    trust = json.loads(service.bxctl("memory", "trust", id, "--json").stdout)["edit"]
    assert service.client.recall("s2", "floor", trusted_only=True).hits[0].id == id
    assert all(service.admin(op="undo", id=edit).ok for edit in (promotion, trust))
    assert (entries(service), service.client.recall("s2", "floor", trusted_only=True).hits) == (
        ["floor 2"],
        [],
    )


def test_review_takes_one_key_for_each_item(reviewed):
    client = reviewed.client
    for text in ("accepted", "rejected", "skipped"):
        client.add("s1", "user.md", text)
    for text in ("trusted", "promoted", "left", "discarded"):
        client.add("web", "user.md", text, untrusted=True)
    client.note("s1", STEERING)
    assert "waiting    3 staged writes and 5 notes, the oldest" in reviewed.bxctl("status").stdout
    assert reviewed.bxctl("memory", "review", input="accept\n?\nr\nskip\nt\np\nl\nd\nq\n").returncode == 0
    assert entries(reviewed) == ["accepted", "promoted"]
    notes = {view["note"]["text"]: "untrusted" in view["note"] for view in reviewed.admin(op="notes").data}
    assert notes == {"trusted": False, "promoted": True, "left": True, STEERING: True}
    reviewed.restart()
    assert (reviewed.status()["pending"], reviewed.status()["unreviewed"]) == (1, 1)
    assert client.block().text.endswith(": 1 staged write)\n")


def test_tiering_is_told_that_an_entry_was_removed_but_not_that_it_was_moved(service):
    def retired():
        with Client(socket=service.home / "run" / "workers.sock") as client:
            return client.request({"op": "identity"}).data["retired"]

    service.client.add("s1", "user.md", "Likes pears")
    service.client.consolidate("s1", "user.md", [{"action": "move", "old": "Likes pears"}])
    assert retired() == []
    service.client.add("s1", "user.md", "Likes pears")
    service.client.remove("s1", "user.md", "Likes pears")
    assert retired() == ["Likes pears"]


def test_an_entry_that_an_undo_brings_back_is_still_its_authors(service):
    first = service.client.add("a", "user.md", "X").edit
    service.client.remove("a", "user.md", "X")
    second = service.client.add("b", "user.md", "X").edit
    service.admin(op="undo", id=service.client.remove("b", "user.md", "X").edit)
    assert [service.admin(op="undo", id=edit).ok for edit in (first, second)] == [False, True]


def test_a_word_typed_at_the_review_prompt_is_one_answer(service):
    for text in ("first", "second"):
        service.client.add("web", "user.md", text.ljust(76) + "forged heading", untrusted=True)
    screen, terminal = os.openpty()
    command = [BIN / "bxctl", "--home", service.home, "memory", "review"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=os.environ | {"COLUMNS": "80"}):
        shown = b""
        for number, typed in enumerate((b"skip", b"q"), 1):
            while shown.count(b"[q]uit") < number:
                shown += os.read(screen, 4096)
            wait_for(lambda: not termios.tcgetattr(terminal)[3] & termios.ICANON)
            os.write(screen, typed)
    os.close(screen)
    os.close(terminal)
    assert (entries(service), service.status()["unreviewed"]) == ([], 2)
    assert b"\n  | forged heading" in shown
