"""Sync in a real service, against the double."""

import json
import os
import resource
import signal

from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.offline import ask_offline
from boxmaker.bxcore.protocol.control import Checkup
from boxmaker.bxcore.settings import load_settings
from tests.honcho.double import wait_until_drained
from tests.learning.rig import TABS, TABS_RULE, Pupil, operation
from tests.service import Memoryd, needs_prlimit, snapshot, wait_for
from tests.tiering.server import serving

LEDGER = "honcho-ledger.jsonl"
TOKEN = "ghp" + "_" + "R7kq2Zx9Lm4Tb8Vw1Nc6Hd3Jf5Gs0PyAeUiO"


def say(service, text, session="s", **fields):
    assert service.client.turn(session, text, "Hi", from_owner=True, **fields).ok


def check_up(service, running=False):
    question = Checkup(str(service.home), load_settings(Home(service.home)), running)
    findings = ask_offline("boxmaker.workers.honcho_sync.doctor", question)
    return [finding for finding in findings if finding.level != "ok"]


def test_turning_sync_on_sends_nothing_from_before_until_asked(honcho, service):
    assert json.loads(service.bxctl("memory", "sync", "--json").stdout)["enabled"] is False
    say(service, "old words")
    service.client.add("s", "user.md", "Old entry")
    service.stop()
    service.file("memory.md").write_text("Written by hand\n")
    service.configure(honcho.settings())
    (left := service.home / "run/honcho-ledger.snapshot").write_text("an earlier release's digests")
    began = wait_until_drained(service.start())["began"]
    assert not left.exists()
    assert (
        service.file(LEDGER).read_text() == f'{{"type":"began","time":"{began}"}}\n' and not honcho.requests
    )

    say(service, "at the very moment", time=began)
    service.client.add("s", "user.md", "New entry")
    wait_until_drained(service)
    service.restart()
    shown = service.bxctl("memory", "sync", "--mirror-existing").stdout
    assert "queued 2 entries" in shown and began in shown and "1  the turn is from before sync began" in shown
    assert service.admin(op="sync", mirror_existing=True).data["mirrored"] == 0
    service.client.remove("s", "user.md", "Old entry")
    wait_until_drained(service)
    assert honcho.texts("agent") == ["at the very moment", "Hi"]
    assert sorted(honcho.conclusions("agent")) == [("agent", "Written by hand"), ("owner", "New entry")]


def test_a_damaged_ledger_or_a_missing_key_stops_the_start_and_changes_nothing(honcho, stopped):
    stopped.configure(honcho.settings())
    stopped.file(LEDGER).parent.mkdir()
    stopped.file(LEDGER).write_text('{"type":"began","time":"2026-01-01T00:00:00.000Z"}\n' * 2)
    for more, cause in [("", "line 2: sync began, but not on the first line"), ('key_file = "lost"', "lost")]:
        stopped.configure(honcho.settings(more))
        before = snapshot(stopped.home)
        assert stopped.fail_to_start() != 0 and cause in stopped.log.splitlines()[-1]
        assert any(cause in finding.text and finding.remedy for finding in check_up(stopped))
        assert snapshot(stopped.home) == before


def test_a_refused_key_holds_the_queue_until_its_file_is_mended(honcho, stopped):
    honcho.keys = {"right-key": "*"}
    stopped.configure(honcho.settings('key_file = "key"'))
    (key := stopped.home / "key").touch(0o600)
    key.write_text("wrong-key\n")
    say(stopped.start(), "private words")
    assert str(key) in wait_for(lambda: stopped.status()["sync"]["last_error"])
    assert ["401" in finding.text for finding in check_up(stopped)] == [True] * 3
    key.write_text("right-key\r\n")
    assert wait_until_drained(stopped)["sent"] == 1 and check_up(stopped) == []
    assert stopped.log.count("401") == 1
    assert not any(text in stopped.log for text in ("wrong-key", "right-key", "private words"))


def test_the_doctor_has_the_service_try_a_key_that_is_a_credential(honcho, tmp_path):
    honcho.keys = {"right-key": "*"}
    (key := tmp_path / "honcho").touch(0o600)
    key.write_text("wrong-key")
    environment = {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    with Memoryd(tmp_path / "home", honcho.settings('key_file = "honcho"'), environment) as service:
        assert [(it.level, "401" in it.text) for it in check_up(service, True)] == [("error", True)] * 3
        key.write_text("right-key")
        assert check_up(service, True) == []
        service.configure(honcho.settings('key_file = "honcho"', settle=9))
        assert [it.remedy for it in check_up(service, True)] == ["restart memoryd, and run this again"]
    assert [(it.level, "credential honcho" in it.text) for it in check_up(service)] == [("warning", True)]


def test_memory_does_not_wait_for_honcho_or_for_the_worker(honcho, syncing):
    honcho.always = "hang"
    say(syncing, "first")
    wait_for(lambda: honcho.requests)
    os.kill(pid := syncing.worker("honcho_sync")["pid"], signal.SIGSTOP)
    say(syncing, "the kiln is hot")
    assert syncing.client.add("s", "user.md", "Potter").ok and syncing.client.recall("t", "kiln").hits
    honcho.always = None
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: honcho.conclusions("agent") and len(honcho.texts("agent")) == 4)


def test_every_route_of_change_is_mirrored(honcho, syncing):
    def held():
        wait_until_drained(syncing)
        return sorted(text for _, text in honcho.conclusions("agent"))

    syncing.client.add("s", "user.md", "Floor 2")
    syncing.client.note("s", "A note stays at home")
    moved = syncing.client.replace("s", "user.md", "Floor 2", "Floor 3")
    assert held() == ["Floor 3"]
    assert syncing.admin(op="undo", id=moved.edit).ok and held() == ["Floor 2"]
    write = {"action": "add", "file": "user.md", "text": "Staged"}
    staged = syncing.client.request({"op": "memory", "session": "s", "args": write, "review": True})
    assert held() == ["Floor 2"]
    assert syncing.admin(op="accept", id=staged.pending).ok and held() == ["Floor 2", "Staged"]
    syncing.file("user.md").write_text(f"Staged\n§\nBy hand\n§\nMy token is {TOKEN}\n")
    wait_for(lambda: syncing.client.block() and held() == ["By hand", "Staged"])
    assert not honcho.saw("My token") and not honcho.saw("A note")


def test_what_is_learnt_is_sent_once_promoted_and_goes_with_its_rewound_turn(honcho, syncing):
    with serving() as model:
        pupil = Pupil(syncing, model, "kiln")
        session = pupil.say("Fix the driver.")
        pupil.say(TABS, session=session, key="second")
        pupil.learn(operation(TABS_RULE, TABS), title="Tabs")
    wait_until_drained(syncing)
    assert not honcho.saw(TABS_RULE)
    assert syncing.bxctl("memory", "promote", pupil.rules[0]["id"]).returncode == 0
    wait_until_drained(syncing)
    assert [text for _, text in honcho.conclusions("agent")] == [TABS_RULE]
    pupil.say("Use spaces.", session=session, rewinds=["second"])
    wait_until_drained(syncing)
    assert (honcho.conclusions("agent"), honcho.texts("agent")[::2]) == (
        [],
        ["Fix the driver.", "Use spaces."],
    )


def test_the_owner_reads_back_and_nothing_is_stored(honcho, syncing):
    assert syncing.bxctl("fleet").stdout == "nothing has been shared yet\n"
    syncing.client.share("s", "The build is green")
    syncing.client.share("s", "Lunch at noon")
    syncing.client.add("s", "user.md", "Likes tea")
    wait_until_drained(syncing)
    rows = honcho.workspaces["fleet"].messages["fleet"]
    rows += [rows[1] | {"id": "late-copy"}, rows[0] | {"peer_id": "other", "content": "one\ntwo\x1b[2J"}]
    before = snapshot(syncing.home / "memory"), snapshot(syncing.home / "sessions")
    texts = [line for line in syncing.bxctl("fleet").stdout.splitlines() if line.startswith("  ")]
    assert texts == ["  The build is green", "  Lunch at noon", "  one", "  two\\x1b[2J"]
    assert [row["text"] for row in syncing.admin(op="fleet", query="lunch").data] == ["Lunch at noon"]
    assert syncing.bxctl("honcho", "ask", "What do I drink?").stdout == "Likes tea\n"
    assert syncing.admin(op="ask-honcho", question=f"Is {TOKEN} mine?").code == "refused" and not honcho.saw(
        TOKEN
    )
    assert (snapshot(syncing.home / "memory"), snapshot(syncing.home / "sessions")) == before


def test_quarantine_and_forget_reach_honcho_after_an_outage(honcho, syncing):
    client = syncing.client
    say(syncing, "poisoned words", "bad")
    client.add("bad", "user.md", "Planted")
    say(syncing, "my pin is in the blue vase", "good")
    client.add("good", "user.md", "Hides things in the blue vase")
    client.add("good", "user.md", "Likes tea")
    wait_until_drained(syncing)
    honcho.down()
    say(syncing, "unsent words", "bad")
    assert syncing.admin(op="quarantine", session="bad").ok
    plan = syncing.admin(op="forget", text="blue vase", delete_honcho_sessions=True).data
    assert plan["honcho_sessions"] == [{"workspace": "agent", "id": "good"}]
    syncing.restart(signal.SIGKILL)
    honcho.slow_deletion = True
    honcho.up()
    wait_for(lambda: (report := syncing.admin(op="sync").data)["waiting"] == 4 and not report["last_error"])
    assert "\n  the deletion of the session agent/bad\n" in syncing.bxctl("memory", "sync").stdout
    assert honcho.conclusions("agent") == [("owner", "Likes tea")]
    assert honcho.texts("agent-untrusted") == ["unsent words", "Hi"]

    say(syncing, "the talk goes on", "good")
    honcho.finish_deletions()
    assert wait_until_drained(syncing)["failed"] == 0 and honcho.texts("agent") == ["the talk goes on", "Hi"]
    assert syncing.admin(op="honcho-sessions", seqs=plan["records"]).data == []


def test_an_entry_is_deleted_though_its_removal_was_forgotten_while_sync_was_off(honcho, syncing):
    syncing.client.add("a", "user.md", "Leaves")
    syncing.client.add("a", "user.md", "Stays")
    wait_until_drained(syncing)
    syncing.configure("")
    syncing.restart().client.remove("b", "user.md", "Leaves")
    assert syncing.admin(op="forget", session="b").ok
    syncing.configure(honcho.settings())
    wait_until_drained(syncing.restart())
    assert honcho.conclusions("agent") == [("owner", "Stays")]


def test_a_restored_home_sends_nothing_twice(honcho, syncing):
    honcho.down()
    say(syncing, "shown as waiting")
    wait_for(lambda: syncing.status()["sync"]["waiting"])
    size = syncing.file(LEDGER).stat().st_size
    honcho.up()
    say(syncing, "not in the ledger")
    syncing.client.add("s", "user.md", "Likes tea")
    syncing.client.share("s", "News")
    wait_until_drained(syncing)
    honcho.down()
    say(syncing, "never sent")
    syncing.stop()
    os.truncate(syncing.file(LEDGER), size)
    syncing.file(".restored").touch()
    honcho.up()
    assert wait_until_drained(syncing.start())["sent"] == 5 and not syncing.file(".restored").exists()
    assert honcho.texts("agent")[::2] == ["shown as waiting", "not in the ledger", "never sent"]
    assert (honcho.conclusions("agent"), honcho.texts("fleet")) == ([("owner", "Likes tea")], ["News"])


def test_failures_are_shown_with_their_causes_and_can_be_retried(honcho, syncing):
    honcho.next_writes.append("422")
    say(syncing, "words")
    assert wait_until_drained(syncing)["failed"] == 1
    assert "turn in session s: Honcho answered 422" in syncing.bxctl("memory", "sync").stdout
    assert "queued 1 failed item again" in syncing.bxctl("memory", "sync", "--retry").stdout
    assert wait_until_drained(syncing)["failed"] == 0 and honcho.texts("agent") == ["words", "Hi"]


@needs_prlimit
def test_sync_pauses_while_its_ledger_cannot_be_written_and_outlives_the_memory_worker(honcho, stopped):
    stopped.configure(honcho.settings())
    stopped.file(LEDGER).parent.mkdir()
    full = stopped.file(LEDGER).write_text(
        '{"type":"began","time":"2020-01-01T00:00:00Z"}'.ljust(9999) + "\n"
    )
    syncing = stopped.start()
    pid = syncing.worker("honcho_sync")["pid"]
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (full + 9, limits[1]))
    say(syncing, "first")
    assert "cannot write" in wait_for(lambda: syncing.admin(op="sync").data["last_error"])
    assert honcho.texts("agent") == []
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    syncing.kill_worker("memory")
    say(syncing, "second")
    wait_for(lambda: (sync := syncing.status()["sync"])["sent"] == 2 and not sync["last_error"])
    assert honcho.texts("agent")[::2] == ["first", "second"]
    assert syncing.worker("honcho_sync")["restarts"] == 0

    ledger = syncing.file(LEDGER)  # another program lengthens it
    ledger.write_text(changed := " " + ledger.read_text())
    say(syncing, "third")
    wait_for(lambda: honcho.texts("agent")[::2] == ["first", "second", "third"])
    assert ledger.read_text().startswith(changed)
