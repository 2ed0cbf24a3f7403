"""The owner's commands that reach into Honcho, from the command line."""

import json
import signal

from tests.honcho.double import wait_until_drained
from tests.honcho.model import PAIR, conclusion
from tests.service import Memoryd, wait_for


def test_why_and_forget_say_what_honcho_has(syncing, honcho):
    syncing.client.add("s1", "user.md", "Has quixotism")
    syncing.client.turn("s1", "I have quixotism", "Sorry", from_owner=True)
    syncing.client.turn("s2", "Hello", "Hi", from_owner=True)
    wait_until_drained(syncing)
    assert json.loads(syncing.bxctl("memory", "why", "quixotism", "--json").stdout)[0]["honcho"] == "sent"
    honcho.down()
    done = syncing.bxctl("memory", "forget", "quixotism", input="y\ny\n")
    assert ("these hold it: agent/s1" in done.stdout, "will be deleted" in done.stdout) == (True, True)
    honcho.up()
    wait_until_drained(syncing)
    assert (honcho.conclusions("agent"), honcho.texts("agent")) == ([], ["Hello", "Hi"])


def tell(service, honcho, *texts):
    """One session for each text, and a dream of them all."""
    for text in texts:
        service.client.turn(f"s{len(text)}", text, "Hi", from_owner=True)
    wait_until_drained(service)
    honcho.dream("agent")


def test_a_second_run_deletes_the_sessions_that_the_first_kept(syncing, honcho):
    tell(syncing, honcho, "quixotism", "Hello")
    assert "can still use it" in syncing.bxctl("memory", "forget", "quixotism", "--yes").stdout
    again = ("memory", "forget", "quixotism", "--delete-honcho-sessions", "--yes")
    shown = syncing.bxctl(*again).stdout
    assert "all earlier forgets" in shown and "agent/s9" in shown and "will be deleted" in shown
    wait_until_drained(syncing)
    assert syncing.admin(op="ask-honcho", question="What do I have?").text == "Hello"
    assert syncing.bxctl(*again).stdout == "memory holds nothing of that\nnothing was changed\n"


def test_the_wish_to_delete_sessions_outlasts_the_command_and_a_time_without_sync(syncing, honcho):
    tell(syncing, honcho, "interrupted", "while off", "second run", "Hello")
    honcho.down()
    with syncing.connect("admin") as socket:  # as on Ctrl-C, nobody waits for the answer
        socket.sendall(b'{"op":"forget","text":"interrupted","delete_honcho_sessions":true}\n')
        wait_for(lambda: b"erases" in syncing.file("journal.jsonl").read_bytes())
    syncing.configure("")
    syncing.restart(signal.SIGKILL)
    shown = syncing.bxctl("memory", "forget", "while off", input="y\ny\n").stdout
    assert "will be deleted once sync runs" in shown
    assert syncing.admin(op="forget", text="second run").ok
    shown = syncing.bxctl("memory", "forget", "second run", "--delete-honcho-sessions", "--yes").stdout
    assert "will be deleted once sync runs" in shown
    honcho.up()
    syncing.configure(honcho.settings())
    wait_until_drained(syncing.restart())
    assert honcho.knowledge("agent") == ["Hello"]


def test_mirror_existing_mends_honcho_both_ways_after_a_restore(syncing, honcho, tmp_path):
    def held():
        wait_until_drained(restored)
        return sorted(text for _, text in honcho.conclusions("agent"))

    for text in ("Lives in Oslo", "Likes tea", "Likes jam"):
        syncing.client.add("s1", "user.md", text)
    wait_until_drained(syncing)
    assert syncing.bxctl("backup", tmp_path / "backup.tar.gz").returncode == 0
    assert syncing.client.replace("s1", "user.md", "Lives in Oslo", "Lives in Rome").edit
    assert syncing.admin(op="undo", id=syncing.client.remove("s1", "user.md", "Likes tea").edit).ok
    wait_until_drained(syncing)
    syncing.stop()
    restored = Memoryd(tmp_path / "restored")
    assert restored.bxctl("restore", tmp_path / "backup.tar.gz").returncode == 0
    with restored:
        honcho.dream("agent")
        rows = honcho.workspaces["agent"].conclusions
        rows += [conclusion("Likes jam", *PAIR), conclusion("By another program", *PAIR)]
        honcho.down()
        assert "cannot connect" in restored.admin(op="sync", mirror_existing=True).data["mending"]["caveat"]
        honcho.up()
        shown = restored.bxctl("memory", "sync", "--mirror-existing").stdout
        assert "queued 1 entry" in shown and "- Lives in Rome" in shown and "left 1 unknown" in shown
        assert held() == ["By another program", "Likes jam", "Likes tea", "Lives in Oslo"]
        report = restored.admin(op="sync", mirror_existing=True, delete_unknown=True).data
        assert (report["mirrored"], report["mending"]["deleted"]) == (0, ["By another program"])
        restored.client.remove("s1", "user.md", "Likes tea")  # whose copy was adopted
        assert held() == ["Likes jam", "Lives in Oslo"]
        assert sum(row["level"] == "deductive" for row in rows) == 3


def test_a_restored_backup_sends_nothing_that_was_sent_since(syncing, honcho, tmp_path):
    honcho.down()
    syncing.client.add("s1", "user.md", "Likes tea")
    syncing.client.turn("s1", "Hello", "Hi", from_owner=True)
    assert syncing.bxctl("backup", tmp_path / "backup.tar.gz").returncode == 0
    honcho.up()
    wait_until_drained(syncing)
    syncing.stop()
    restored = Memoryd(tmp_path / "restored")
    assert restored.bxctl("restore", tmp_path / "backup.tar.gz").returncode == 0
    with restored:
        restored.client.turn("s1", "Again", "Yes", from_owner=True)
        assert wait_until_drained(restored)["sent"] == 3
    assert honcho.texts("agent") == ["Hello", "Hi", "Again", "Yes"]
    assert honcho.conclusions("agent") == [("owner", "Likes tea")]
