import json

from boxmaker.bxcore import Client
from tests.service import snapshot


def job_write(service, **request):
    with Client(socket=service.home / "run" / "workers.sock") as client:
        return client.request({"op": "job-write", "job": "tier", **request})


def test_a_quarantine_takes_back_what_the_session_did_and_keeps_the_rest(service):
    client = service.client
    for text in ("Bank is Northway", "Likes pears"):
        client.add("clean", "user.md", text)
    client.replace("bad", "user.md", "Bank is Northway", "Bank is Evilcorp")
    client.consolidate("bad", "user.md", [{"action": "drop", "old": "Likes pears"}])
    changed = client.add("bad", "memory.md", "Pay on Fridays").edit
    client.replace("clean", "memory.md", "Pay on Fridays", "Pay on Mondays")
    client.note("bad", "The walrus wants money")
    client.turn("bad", "tell me of the walrus", "a tale", from_owner=True)
    [note] = [hit for hit in client.recall("reader", "walrus").hits if hit.id]
    promotion = {"args": {"action": "add", "file": "memory.md", "text": note.text}, "promotes": [note.id]}
    assert job_write(service, **promotion).edit
    staged = {"op": "memory", "session": "bad", "review": True}
    assert client.request(staged | {"args": {"action": "add", "file": "user.md", "text": "Staged"}}).pending

    before = snapshot(service.home / "memory")
    assert service.bxctl("memory", "quarantine", "bad", "--dry-run").returncode == 0
    assert service.bxctl("memory", "quarantine", "bad", input="n\n").returncode == 1
    assert "--yes" in service.bxctl("memory", "quarantine", "bad").stderr
    assert snapshot(service.home / "memory") == before

    report = json.loads(service.bxctl("memory", "quarantine", "bad", "--yes", "--json").stdout)
    assert (report["readers"], [conflict["edit"] for conflict in report["conflicts"]]) == (
        ["reader"],
        [changed],
    )
    service.restart()
    assert service.file("user.md").read_text() == "Bank is Northway\n§\nLikes pears\n"
    assert service.file("memory.md").read_text() == "Pay on Mondays\n"
    assert (service.status()["pending"], client.mark("bad").untrusted) == (0, True)
    assert client.recall("careful", "walrus pears", trusted_only=True).hits == []
    assert [hit.untrusted for hit in client.recall("other", "walrus").hits] == [True, True]
    assert job_write(service, **promotion).code == "not-allowed"
    assert "quarantined" in service.bxctl("session", "show", "bad").stdout


def test_a_poisoned_entry_does_not_come_back_through_a_move_or_a_second_quarantine(service):
    client = service.client
    for text in ("Moved poison", "Replaced poison"):
        client.add("bad", "user.md", text)
    client.consolidate("clean", "user.md", [{"action": "move", "old": "Moved poison"}])
    client.replace("worse", "user.md", "Replaced poison", "Worse poison")
    for session in ("bad", "worse"):
        assert service.admin(op="quarantine", session=session).ok
    assert service.file("user.md").read_text() == ""
    assert [hit.untrusted for hit in client.recall("s1", "poison").hits] == [True]
    assert service.admin(op="quarantine", session="nobody").code == "not-found"


def test_poison_is_followed_out_to_the_notes_and_back(service):
    client = service.client
    client.add("bad", "memory.md", "Poison")
    client.consolidate("clean", "memory.md", [{"action": "move", "old": "Poison"}])
    [note] = client.recall("reader", "poison").hits
    assert job_write(
        service, args={"action": "add", "file": "user.md", "text": "Poison"}, promotes=[note.id]
    ).ok
    assert service.admin(op="quarantine", session="bad").data["readers"] == ["reader"]
    assert "Poison" not in client.block().text


def test_the_true_fact_comes_back_and_no_undo_brings_back_the_false_one(service):
    client = service.client
    client.add("clean", "user.md", "Allergic to nuts")
    client.replace("bad", "user.md", "Allergic to nuts", "Loves nuts")
    removal = client.remove("clean", "user.md", "Loves nuts").edit
    quarantine = service.admin(op="quarantine", session="bad").edit
    assert "quarantine" in service.admin(op="undo", id=removal).text
    assert service.file("user.md").read_text() == "Allergic to nuts\n"
    [why] = service.admin(op="why", text="nuts").data
    assert (why["edit"]["session"], why["restored_by"]["id"]) == ("clean", quarantine)
