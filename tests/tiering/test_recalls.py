import json
import os

import pytest

from boxmaker.bxcore import times
from boxmaker.workers.tiering.recalls import RecallLogs


def line(*ids, time="2026-10-03T07:30:00.000Z", **fields):
    hits = [{"kind": "noted" if id else "turn", "session": "w", "record": 0, "id": id} for id in ids]
    return json.dumps({"time": time, "session": "s", "query": "kiln", "hits": hits, **fields}) + "\n"


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def hits(logs):
    return {key: usage.hits for key, usage in logs.usage().items()}


@pytest.fixture
def logs(tmp_path):
    return RecallLogs(tmp_path)


@pytest.fixture
def day(tmp_path):
    return tmp_path / "2026-10-03.jsonl"


def test_without_the_folder_nothing_has_hits(tmp_path):
    assert RecallLogs(tmp_path / "recalls").usage() == {}


def test_lines_are_counted_not_hits_and_last_is_the_latest_moment(logs, day):
    day.write_text(line("a", "a", time="2026-10-03T09:00:00Z") + line("a", time="2026-10-03T10:00:00+02:00"))
    assert logs.usage() == {"a": (2, times.parse("2026-10-03T09:00:00Z"))}


def test_bad_lines_extra_fields_and_other_files_are_passed_over(logs, day, tmp_path):
    junk = "not json\n[]\n\n" + line("a", time="yesterday") + "[" * 9999 + "\n"
    good = ("\ufeff" + line("a", mood="calm")).replace("\n", "\r\n")
    day.write_bytes(good.encode() + b"\xff\xfe\n" + junk.encode() + line(None).encode())
    (tmp_path / "copy.txt").write_text(line("a"))
    assert hits(logs) == {"a": 1}


def test_a_line_counts_once_however_it_is_cut_in_the_writing(logs, day):
    whole = line("a")
    for cut in range(1, len(whole)):
        append(day, whole[:cut])
        logs.usage()
        append(day, whole[cut:])
        assert hits(logs) == {"a": cut}


def test_a_last_line_without_its_newline_counts(logs, day):
    day.write_text(line("a").rstrip())
    assert hits(logs) == {"a": 1}


def test_a_file_that_is_replaced_rewritten_or_deleted_is_counted_afresh(logs, day, tmp_path):
    day.write_text(line("a") * 2)
    assert hits(logs) == {"a": 2}
    (tmp_path / "new").write_text(line("a", query="") * 2 + line("b"))
    os.replace(tmp_path / "new", day)
    assert hits(logs) == {"a": 2, "b": 1}
    day.write_text(line("c") * 9)
    assert hits(logs) == {"c": 9}
    day.write_text(line("d"))
    assert hits(logs) == {"d": 1}
    day.unlink()
    assert hits(logs) == {}


def test_a_file_that_cannot_be_read_is_an_error_and_spoils_no_count(logs, day, tmp_path):
    day.write_text(line("a"))
    (tmp_path / "bad.jsonl").mkdir()
    with pytest.raises(IsADirectoryError):
        logs.usage()
    (tmp_path / "bad.jsonl").rmdir()
    assert hits(logs) == {"a": 1}


def test_sightings_keep_to_the_window_and_rank_among_all_results(logs, day):
    day.write_text(line("a", time="2026-07-01T00:00:00Z") + line(None, "a", project="pots", untrusted=True))
    [sighting] = logs.sightings(times.parse("2026-08-01T00:00:00Z"))["a"]
    assert sighting[1:] == (1, "s", "pots", True)
