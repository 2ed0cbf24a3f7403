"""The owner's commands that reach into Honcho, from the command line."""

import json

from tests.honcho.double import wait_until_drained
from tests.service import Memoryd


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
