import json

from tests.samples import TOKEN, WITH_SECRET
from tests.service import snapshot


def holders(service, word):
    return [name for name, data in snapshot(service.home).items() if data and word.encode() in data.lower()]


def test_a_forgotten_text_is_in_no_file_and_all_else_stays_valid(service):
    client = service.client
    added = client.add("s1", "user.md", "Has quixotism, mild").edit
    client.replace("s1", "user.md", "Has quixotism, mild", "Has QUIXOTISM")
    client.remove("s1", "user.md", "Has", key="quoting")
    client.replace("web", "user.md", "Has QUIXOTISM", "Is well", untrusted=True)
    staged = {"action": "add", "file": "memory.md", "text": "Ask about quixotism"}
    client.request({"op": "memory", "session": "s1", "args": staged, "review": True})
    client.note("s1", "A clinic for quixotism")
    client.note("s1", "The kiln is fired on Mondays")
    client.turn("s1", "I have quixotism", "Sorry to hear", key="turn")
    client.recall("s2", "quixotism kiln")
    kept = client.add("s1", "user.md", "Likes pears").edit

    before = holders(service, "quixot")
    assert "erase 1 entry" in service.bxctl("memory", "forget", "Quixotism", "--dry-run").stdout
    assert service.bxctl("memory", "forget", "Quixotism").returncode == 1
    assert set(before) <= set(holders(service, "quixot"))
    assert service.bxctl("memory", "forget", "Quixotism", input="y\n").stdout.endswith("forgotten\n")
    assert holders(service, "quixot") == []
    assert service.journal()[-1]["action"] == "forget"

    for _ in range(2):
        assert client.recall("s3", "quixotism").hits == []
        assert not service.admin(op="undo", id=added).ok
        assert not service.admin(op="undo", id=service.journal()[-1]["id"]).ok
        assert client.turn("s1", "I have quixotism", key="turn").turn == 1
        assert service.status()["pending"] == 0
        service.restart()
    assert service.admin(op="why", text="kiln").data[0]["recalls"] == 1
    assert service.admin(op="undo", id=kept).ok
    assert client.turn("s1", "next").turn == 2
    assert service.file("user.md").read_text() == ""


def test_forgetting_a_session_erases_what_it_said_and_nothing_else(service):
    client = service.client
    client.add("clean", "user.md", "Likes pears")
    client.turn("clean", "yes", "good")
    client.replace("gone", "user.md", "Likes pears", "Likes zyzzyva")
    client.consolidate("clean", "user.md", [{"action": "move", "old": "Likes zyzzyva"}])
    client.note("gone", "zyzzyva note")
    client.turn("gone", "yes", "zyzzyva turn")
    client.recall("gone", "zyzzyva query")
    report = json.loads(service.bxctl("memory", "forget", "--session", "gone", "--yes", "--json").stdout)
    assert (report["turns"], report["queries"], len(report["notes"])) == (["gone turn 1"], 1, 2)
    assert holders(service, "zyzzyva") == []
    assert service.admin(op="session", id="clean").data["turns"][0]["user"] == "yes"
    assert "(forgotten)" in service.bxctl("session", "show", "gone").stdout


def test_a_secret_in_the_owners_files_can_be_forgotten_and_what_stays_is_named(service):
    service.file("user.md").write_text(f"{WITH_SECRET}\n§\nLikes pears\n")
    service.file("notes.md").write_text(f"§\n{WITH_SECRET}\n")
    service.file("soul.md").write_text(TOKEN)
    done = service.bxctl("memory", "forget", "-", "--yes", input=f"{TOKEN}\n")
    assert ("it stays in soul.md" in done.stdout, TOKEN in done.stdout) == (True, False)
    assert holders(service, TOKEN.lower()) == ["memory/soul.md"]
    assert service.file("user.md").read_text() == "Likes pears\n"
