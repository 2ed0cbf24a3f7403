import json

import pytest

from boxmaker.bxcore.protocol.records import Note
from boxmaker.bxcore.protocol.views import NoteView
from boxmaker.workers.tiering.recalls import note_rows, sightings_of

NOTES = [NoteView(Note(id="a", time="", session="w", text="Kiln"), 0, None, False)]


def line(*ids, time="2026-10-03T07:30:00.000Z", **fields):
    hits = [{"kind": "noted" if id else "turn", "session": "w", "record": 0, "id": id} for id in ids]
    return json.dumps({"time": time, "session": "s", "query": "kiln", "hits": hits, **fields}) + "\n"


def usage(folder):
    [row] = note_rows(NOTES, folder)
    return row.hits, row.last


@pytest.fixture
def day(tmp_path):
    return tmp_path / "2026-10-03.jsonl"


def test_without_the_folder_nothing_has_hits(tmp_path):
    assert usage(tmp_path / "recalls") == (0, None)


def test_lines_are_counted_not_hits_and_last_is_the_latest_moment(day, tmp_path):
    day.write_text(line("a", "a", time="2026-10-03T09:00:00Z") + line("a", time="2026-10-03T10:00:00+02:00"))
    assert usage(tmp_path) == (2, "2026-10-03T09:00:00.000Z")


def test_bad_lines_extra_fields_and_other_files_are_passed_over(day, tmp_path):
    junk = "not json\n[]\n\n" + line("a", time="yesterday") + "[" * 9999 + "\n" + line("a", unasked=True)
    good = ("\ufeff" + line("a", mood="calm")).replace("\n", "\r\n")
    day.write_bytes(good.encode() + b"\xff\xfe\n" + (junk + line(None) + line("a")[:-9]).encode())
    (tmp_path / "copy.txt").write_text(line("a"))
    assert usage(tmp_path)[0] == 1


def test_hits_logged_by_position_count_too(day, tmp_path):
    day.write_text(line("a") + line("a").replace(', "id": "a"', "") + line("b"))
    assert usage(tmp_path)[0] == 2


def test_a_file_that_cannot_be_read_is_an_error(tmp_path):
    (tmp_path / "bad.jsonl").mkdir()
    with pytest.raises(IsADirectoryError):
        usage(tmp_path)


def test_a_sighting_has_its_rank_among_all_results_even_in_a_line_without_its_newline(day, tmp_path):
    day.write_text(line(None, "a", project="pots", untrusted=True).rstrip())
    [sighting] = sightings_of(NOTES, tmp_path)["a"]
    assert sighting[1:] == (1, "s", "pots", True)
