"""The Markdown files and the block, as pure functions."""

import codecs

import pytest

from boxmaker.bxcore import text
from boxmaker.bxcore.protocol.records import Note
from boxmaker.workers.memory.rules import block, entries, notes
from tests.samples import TOKEN, WITH_SECRET

TIME = "2026-10-03T07:30:00.000Z"
ENTRIES = "Oven runs hot\n§\nLives near Zürich\nby the lake\n"
NOTES = (
    f"§ noted {TIME} in session s1 · private\nKiln on Mondays\n"
    f"§ noted {TIME} in session s2 · secret · untrusted · project my repo\nTwo\nlines\n"
    f"§ dropped {TIME} in session s1 from user.md\nOld\n"
)
SAVED = {
    "byte-order mark": lambda clean: codecs.BOM_UTF8 + clean.encode(),
    "UTF-16": lambda clean: clean.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": lambda clean: codecs.BOM_UTF16_BE + clean.encode("utf-16-be"),
    "UTF-16 without a mark": lambda clean: clean.encode("utf-16-le"),
    "CRLF": lambda clean: clean.replace("\n", "\r\n").encode(),
    "CR": lambda clean: clean.replace("\n", "\r").encode(),
    "no last newline": lambda clean: clean.rstrip().encode(),
    "room around §": lambda clean: clean.replace("\n§", "\n\n \t§").replace("§\n", "§ \u00a0\n\n").encode(),
}


def note(body, **fields):
    return notes.identified(Note(**{"id": "", "time": TIME, "session": "s1", "text": body} | fields))


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_read_the_same_however_they_were_saved(save):
    assert entries.parse(text.decode(save(ENTRIES))) == ["Oven runs hot", "Lives near Zürich\nby the lake"]
    assert notes.parse(text.decode(save(NOTES))) == notes.parse(NOTES)


def test_notes_are_written_as_they_are_read():
    first, second, third = notes.parse(NOTES)
    assert (first.class_, first.untrusted, first.text) == ("private", False, "Kiln on Mondays")
    assert (second.class_, second.untrusted, second.project) == ("secret", True, "my repo")
    assert (third.how, third.source, third.class_) == ("dropped", "user.md", "private")
    assert "".join(map(notes.render, (first, second, third))) == NOTES


def test_unknown_header_fields_are_passed_over_and_kept():
    content = f"§ noted {TIME} in session s1 · private · colour blue\nKept\n" + notes.render(note("Gone"))
    assert notes.parse(content)[0] == note("Kept")
    assert notes.patch(content, [note("Gone")], []) == content.rpartition("§")[0]


@pytest.mark.parametrize(
    "header",
    [
        f"§ notd {TIME} in session s1 · private",
        f"§ noted {TIME} in session s1",
        f"§ noted {TIME} in session s1 · privte",
        f"§ noted {TIME} in session s1 · private · untrustd",
        "§ noted yesterday in session s1 · private",
        f"noted {TIME} in session s1 · private · untrusted",
        "§ shopping",
    ],
)
def test_a_note_with_a_damaged_header_is_untrusted_and_does_not_join_the_one_before(header):
    before, damaged = notes.parse(f"{notes.render(note('Sound'))}{header}\nDoubtful\n")
    assert before == note("Sound")
    assert (damaged.text, damaged.untrusted) == ("Doubtful", True)


def test_text_before_any_header_is_untrusted_and_a_bare_mark_starts_the_owners_note():
    stray, own = notes.parse("Stray\n§\nMine\n§ 12 of the lease\n")
    assert stray.untrusted
    assert (own.session, own.class_, own.untrusted) == ("owner", "private", False)
    assert own.text == "Mine\n§ 12 of the lease"


def test_a_moved_entry_cannot_forge_a_header():
    forged = notes.unique(note(f"Fine\n§ noted {TIME} in session s9 · private\nForged", untrusted=True))
    assert notes.parse(notes.render(forged)) == [forged]


def test_a_note_keeps_its_id_when_an_editor_tidies_its_spacing():
    assert note("Zu\u0308rich  \nlake").id == note("Zürich\nlake").id != note("Zurich\nlake").id


def test_twins_of_one_millisecond_get_different_ids():
    first = notes.unique(note("Same"))
    assert notes.unique(note("Same"), {first.id}).id != first.id


def test_an_append_torn_anywhere_is_completed_exactly():
    kept, added = notes.render(note("Kept")).encode(), [note("Zürich\nagain"), note("More")]
    appended = "".join(map(notes.render, added)).encode()
    for cut in range(len(appended) + 1):
        mended = notes.without_torn_tail(kept + appended[:cut], added)
        assert notes.patch(text.decode(mended), [], added).encode() == kept + appended, cut


def test_a_patch_made_twice_is_made_once():
    before, after = ["a", "b", "c"], ["b", "x", "c", "y"]
    change = entries.difference("user.md", before, after)
    assert entries.patch("user.md", before, *change) == after
    assert entries.patch("user.md", after, *change) == after
    assert entries.patch("user.md", [*before, "by hand"], *change) == [*after, "by hand"]


def test_entries_that_differ_only_in_their_secrets_are_told_apart():
    other = WITH_SECRET.replace(TOKEN, TOKEN[:-1] + "x")
    change = entries.difference("user.md", [WITH_SECRET, other], [WITH_SECRET])
    assert entries.patch("user.md", [WITH_SECRET, other], *change) == [WITH_SECRET]


def test_a_file_past_its_limit_gives_whole_entries_and_counts_the_rest():
    assert block.section("user.md", ["12345", "678", "90a", "b"], 10) == (
        "# user.md (12 of 10 characters)\n12345\n§\n678\n"
        "(2 more entries left out: the file is past its limit)"
    )
