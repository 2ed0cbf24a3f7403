import json

import pytest

from boxmaker.bxcore import durable
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.ledger.records import Decided

BEGAN = '{"type":"began","time":"2026-03-01T13:00:00+01:00"}'
DECIDED = '{"type":"decided","item":"a","kind":"turn","seq":1}'
SKIPPED = '{"type":"decided","item":"a","kind":"turn","seq":1,"skip":"why"}'
ATTEMPTED = '{"type":"attempted","item":"a","time":"2026-03-02T00:00:00.000Z"}'
SENT = '{"type":"sent","item":"a"}'
FAILED = '{"type":"failed","item":"a","reason":"why"}'
RETRIED = '{"type":"retried","item":"a"}'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.jsonl"


def write(path, *lines):
    path.write_text("".join(line + "\n" for line in lines))
    return path


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([DECIDED], "line 1: the first line is not when sync began"),
        ([DECIDED, BEGAN], "line 1: the first line is not when sync began"),
        ([BEGAN, BEGAN], "line 2: sync began, but not on the first line"),
        ([BEGAN, DECIDED, SENT, BEGAN], "line 4: sync began, but not on the first line"),
        ([BEGAN, DECIDED, SENT, DECIDED], "line 4: item a is decided twice"),
        ([BEGAN, SENT], "line 2: item a is not waiting to be sent"),
        ([BEGAN, SKIPPED, ATTEMPTED], "line 3: item a is not waiting to be sent"),
        ([BEGAN, DECIDED, SENT, SENT], "line 4: item a is not waiting to be sent"),
        ([BEGAN, DECIDED, FAILED, SENT], "line 4: item a is not waiting to be sent"),
        ([BEGAN, DECIDED, RETRIED], "line 3: item a is retried, but it has not failed"),
        ([BEGAN, "{", DECIDED], "line 2: the line does not parse"),
        ([BEGAN, "garbage"], "line 2: the line does not parse"),
        ([BEGAN, DECIDED[:-1] + ',"extra":1}'], "line 2: the line does not parse"),
        (['{"type":"began","time":"yesterday"}'], "line 1: the line does not parse"),
    ],
)
def test_damage_is_named_with_its_line(path, lines, cause):
    with pytest.raises(Misconfigured) as error:
        Ledger(write(path, *lines))
    assert error.value.text.startswith(f"{path}: {cause}")


def test_a_ledger_that_cannot_be_read_is_not_taken_for_an_empty_one(path):
    path.mkdir()
    with pytest.raises(Misconfigured, match="cannot read"):
        Ledger(path)


def test_a_retried_item_waits_again(path):
    ledger = Ledger(write(path, BEGAN, DECIDED, ATTEMPTED, FAILED, RETRIED))
    assert (list(ledger.waiting), ledger.failed, ledger.began) == (["a"], {}, "2026-03-01T12:00:00.000Z")


def test_began_is_written_once(path):
    Ledger(path).begin()
    first = path.read_bytes()
    Ledger(path).begin()
    assert path.read_bytes() == first and list(json.loads(first)) == ["type", "time"]


def test_a_torn_last_line_is_left_alone_until_the_next_append(path):
    path.write_text(torn := f"{BEGAN}\n{DECIDED}\n{SENT[:-4]}")
    ledger = Ledger(path)
    assert path.read_text() == torn
    ledger.add(Decided("b", "turn"))
    ledger.commit()
    assert list(Ledger(path).waiting) == ["a", "b"]


def test_lines_that_met_a_full_disk_are_written_by_the_next_commit(path, monkeypatch):
    def short_write(descriptor, data):
        durable.os.write(descriptor, data[:9])
        raise OSError(28, "No space left on device")

    ledger = Ledger(write(path, BEGAN))
    ledger.add(Decided("b", "turn"))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(durable, "_write_all", short_write)
        ledger.commit()
    ledger.commit()
    assert list(Ledger(path).waiting) == ["b"]
