import json

import tantivy

from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.outbox import Outbox
from tests.samples import TOKEN, WITH_SECRET
from tests.service import snapshot, wait_for


def holders(service, word):
    return [name for name, data in snapshot(service.home).items() if data and word.encode() in data.lower()]


def indexed_terms(service):
    """A deleted document leaves its words here, where a search for bytes does not see them."""
    searcher = tantivy.Index.open(str(service.home / "index" / "words")).searcher()
    return [term for term, _ in searcher.terms_with_prefix("terms", "quixot")]


def test_a_forgotten_text_is_in_no_file_and_all_else_stays_valid(service):
    client = service.client
    added = client.add("s1", "user.md", "Has quixotism, mild").edit
    client.replace("s1", "user.md", "Has quixotism, mild", "Has QUIXOTISM")
    client.remove("s1", "user.md", "Has", key="quoting")
    client.replace("web", "user.md", "Has QUIXOTISM", "Is well", untrusted=True)
    staged = {"action": "add", "file": "memory.md", "text": "Ask about quixotism"}
    client.request({"op": "memory", "session": "s1", "args": staged, "review": True})
    client.note("s1", "A clinic for quixotism")
    client.turn("s1", "I have quixotism", "Sorry to hear", key="turn")
    client.note("s1", "The kiln is fired on Mondays")
    client.recall("s2", "quixotism kiln")
    kept = client.add("s1", "user.md", "Likes pears").edit

    before = holders(service, "quixot")
    wait_for(lambda: not service.status()["index"]["behind"] and indexed_terms(service))
    assert "erase 1 entry" in service.bxctl("memory", "forget", "Quixotism", "--dry-run").stdout
    assert service.bxctl("memory", "forget", "Quixotism").returncode == 1
    assert set(before) <= set(holders(service, "quixot"))
    assert service.bxctl("memory", "forget", "Quixotism", input="y\n").stdout.endswith("forgotten\n")
    assert holders(service, "quixot") == indexed_terms(service) == []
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
    assert ([turn["text"] for turn in report["turns"]], report["queries"], len(report["notes"])) == (
        ["yes zyzzyva turn"],
        1,
        2,
    )
    assert holders(service, "zyzzyva") == []
    assert service.admin(op="session", id="clean").data["turns"][0]["user"] == "yes"
    assert "(forgotten)" in service.bxctl("session", "show", "gone").stdout


def test_a_secret_in_the_owners_files_can_be_forgotten_and_what_stays_is_named(service):
    service.file("user.md").write_text(f"{WITH_SECRET}\n§\nLikes pears\n")
    service.file("notes.md").write_text(f"§\n{WITH_SECRET}\n")
    service.file("soul.md").write_text(TOKEN)
    done = service.bxctl("memory", "forget", "-", "--yes", input=f"{TOKEN}\n")
    assert ("it stays in memory/soul.md" in done.stdout, TOKEN in done.stdout) == (True, False)
    assert holders(service, TOKEN.lower()) == ["memory/soul.md"]
    assert service.file("user.md").read_text() == "Likes pears\n"


def test_forget_tells_a_sessions_words_from_the_same_words_of_the_owner(service):
    service.client.add("gone", "user.md", "Lives in Oslo")
    service.client.remove("gone", "user.md", "Lives in Oslo")
    service.bxctl("memory", "add", "user.md", "Lives in Oslo")
    assert service.admin(op="forget", session="gone").edit
    service.restart()
    assert service.file("user.md").read_text() == "Lives in Oslo\n"
    assert service.journal()[-1]["action"] == "forget"


def test_forget_reaches_a_masked_sentence_and_a_hosts_waiting_prompt_and_names_other_copies(service):
    service.client.turn("s1", WITH_SECRET)
    service.client.turn("s1", f"Another one is {TOKEN}")
    Outbox(Link(service.home)).keep("s1.prompt", {"session": "s1", "user": WITH_SECRET})
    service.file("user.md~").write_text(WITH_SECRET)
    assert "it stays in memory/user.md~" in service.bxctl("memory", "forget", WITH_SECRET, "--yes").stdout
    assert (holders(service, "deploy token"), holders(service, "another one")) == (
        ["memory/user.md~"],
        ["sessions/log.jsonl"],
    )


def test_a_replace_whose_old_text_is_forgotten_cannot_be_undone(service):
    service.client.add("s1", "user.md", "Elm St")
    edit = service.client.replace("s1", "user.md", "Elm St", "Oak St").edit
    service.admin(op="forget", text="Elm St")
    assert "forgotten" in service.admin(op="undo", id=edit).text
    assert service.file("user.md").read_text() == "Oak St\n"


def test_the_plan_names_a_note_that_would_be_recalled_again(service):
    service.client.note("s1", "The ferry leaves at nine")
    [old] = service.client.recall("s1", "ferry").hits
    service.client.note("s1", "The ferry leaves at ten", supersedes=old.id)
    plans = [service.admin(op="forget", text=text, dry_run=True).data for text in ("at ten", "ferry")]
    assert [plan["revived"] for plan in plans] == [[old.id], []]
