"""A home of an older format takes the new number before anything new is written to it."""

import shutil
from pathlib import Path

import pytest

from boxmaker.bxcore import formats
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.settings import Settings
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import Doubted
from boxmaker.workers.memory.store.commit import Store
from tests.faults.disk import State
from tests.faults.rig import Rig, turn
from tests.service import Memoryd, snapshot

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture
def home(tmp_path):
    return Home(shutil.copytree(FORMAT_1, tmp_path / "old"))


def test_no_crash_leaves_a_new_line_under_the_old_number(tmp_path):
    stored, moments = snapshot(FORMAT_1), []
    with Rig(tmp_path / "home", (State.holding(stored), None)) as rig:
        rig.start()
        rig.disk.before_call = lambda *_: moments.append(rig.disk.state)
        assert rig.ask(turn("chat", "One more"))["ok"]
        moments.append(rig.disk.state)
    outcomes = {
        (left["memory/VERSION"], left["sessions/log.jsonl"] != stored["sessions/log.jsonl"])
        for moment in moments
        for left in map(State.contents, moment.after_power_loss())
    }
    assert outcomes == {(b"1\n", False), (formats.VERSION_FILE, False), (formats.VERSION_FILE, True)}


def test_the_ledger_raises_the_number_too(home):
    ledger = Ledger(home.ledger)
    ledger.begin()
    assert home.version.read_text() == "1\n"
    ledger.add(Doubted("2026-12-26T00:00:00.000Z"))
    ledger.commit()
    assert home.version.read_bytes() == formats.VERSION_FILE


@pytest.mark.parametrize("stored", sorted(FORMAT_1.parent.glob("format-*")), ids=lambda path: path.name)
def test_a_backup_of_any_format_is_restored_and_takes_writes(stored, tmp_path):
    archive, restored = tmp_path / "old.tar.gz", Memoryd(tmp_path / "new")
    assert Memoryd(shutil.copytree(stored, tmp_path / "old")).bxctl("backup", archive).returncode == 0
    assert restored.bxctl("restore", archive).returncode == 0
    with restored:
        assert "Mixes cone 6 glazes." in restored.client.block().text
        assert restored.client.turn("chat", "One more").turn > 2
    assert restored.file("VERSION").read_bytes() == formats.VERSION_FILE


def test_a_line_with_an_unknown_field_is_to_be_kept(home):
    home.journal.write_text(home.journal.read_text().replace('"action"', '"later":1,"action"'))
    with pytest.raises(
        Misconfigured, match=r"newer memoryd may have written it, so keep it.*#format-too-new"
    ):
        Store(home, Settings())
