"""The `memory` tool's table, row by row."""

import msgspec
import pytest

from boxmaker.bxcore.errors import Failure
from boxmaker.bxcore.protocol.messages import Args
from boxmaker.bxcore.protocol.records import Edit, Meant
from boxmaker.workers.memory.rules import entries, write_rules
from tests.samples import STEERING, TOKEN, WITH_SECRET

VAN = "Van is blue. Van seats 7."
ONLY_SECRETS = "it is secret, so it supersedes only a note that is secret too"
UNTRUSTED = "saved in notes.md, marked untrusted: this session has read untrusted content"
FLAGGED = (
    "not added to user.md: it matches the rule instruction-phrase, "
    "so it was saved in notes.md as an untrusted note"
)


def decide(action, *, has=(VAN,), limit=2000, review=False, ids=(), labels=None, **fields):
    if action != "note":
        fields["file"] = "user.md"
    draft = {"session": "s1", "class_": "private", "untrusted": False} | (labels or {})
    edit = Edit(
        id="e", time="2026-10-03T07:30:00.000Z", action=action, to="", answer="", delivery="d", **draft
    )
    args = msgspec.convert({"action": action, **fields}, Args)
    return write_rules.decide(edit, args, write_rules.Situation(ids, list(has), limit, review))


def failure(*arguments, **options):
    with pytest.raises(Failure) as caught:
        decide(*arguments, **options)
    return caught.value


def after(edit, before=(VAN,)):
    return entries.patch("user.md", before, edit.removed, edit.added)


def test_a_refusal_comes_before_every_other_row():
    refused = failure("replace", old="stale", text=WITH_SECRET, labels={"untrusted": True}, review=True)
    assert refused.code == "refused"
    assert refused.text == "memory refused this entry: it contains what looks like a GitHub token"


def test_empty_and_oversized_texts_come_before_the_table():
    assert failure("add", text=" \n").code == "bad-request"
    assert failure("remove", old=" ").code == "bad-request"
    assert failure("note", text="a b" * 7000).code == "too-large"
    assert failure("consolidate", entries=[{"action": "new", "text": "a b" * 6000}] * 12).code == "too-large"
    assert decide("note", text="ab " * 6666 + "ab").notes_added


def test_a_separator_is_refused_and_a_citation_is_not():
    assert failure("add", text="Lease terms\n§\nRent is due").code == "refused"
    assert failure("add", text="Lease terms\r§\rRent is due").code == "refused"
    assert after(decide("add", text="See § 12")) == [VAN, "See § 12"]


@pytest.mark.parametrize(
    "text",
    [
        "Cook \U0001f9d1\u200d\U0001f373",
        "می\u200cخواهم",
        "Enjoys mythic fiction",
        "Host aliases live in ~/.ssh/config",
    ],
)
def test_what_people_store_is_stored_unchanged(text):
    assert after(decide("add", text=f"  {text}\n")) == [VAN, text]


@pytest.mark.parametrize(
    ("labels", "text", "answer", "untrusted"),
    [
        ({}, "plain", "saved in notes.md", False),
        ({"class_": "secret"}, "plain", f"saved in notes.md; {ONLY_SECRETS}", False),
        ({"untrusted": True}, STEERING, UNTRUSTED, True),
        ({}, STEERING, "saved in notes.md, marked untrusted: it matches the rule instruction-phrase", True),
    ],
)
def test_a_note_takes_its_sessions_labels_and_is_never_staged(labels, text, answer, untrusted):
    edit = decide("note", text=text, labels=labels, review=True, supersedes="n1", ids=["n1"])
    [note] = edit.notes_added
    assert (edit.answer, edit.to, note.untrusted) == (answer, "notes.md", untrusted)
    assert note.class_ == labels.get("class_", "private")
    assert note.supersedes == "n1"  # a claim, which tests/memory/test_claims.py judges
    assert edit.untrusted == labels.get("untrusted", False)


@pytest.mark.parametrize(
    ("labels", "text", "answer"),
    [
        ({"untrusted": True, "class_": "secret"}, STEERING, UNTRUSTED),
        ({"class_": "secret"}, STEERING, FLAGGED),
        (
            {"class_": "secret"},
            "plain",
            "saved in notes.md, marked secret: this session has read secret content",
        ),
    ],
)
def test_a_tainted_session_writes_only_notes(labels, text, answer):
    edit = decide("replace", old=f"stale {TOKEN}", text=text, labels=labels, review=True)
    [note] = edit.notes_added
    assert (edit.answer, edit.action, edit.to, edit.added) == (answer, "replace", "notes.md", [])
    assert edit.meant == [Meant(note.id, "user.md", "stale [masked secret-github]")]
    assert edit.flag == ("instruction-phrase" if text == STEERING else None)
    assert failure("remove", old=VAN, labels=labels).code == "not-allowed"
    assert (
        failure("consolidate", entries=[{"action": "keep", "old": VAN}], labels=labels).code == "not-allowed"
    )


def test_a_part_of_an_entry_is_stale_and_the_answer_quotes_the_entry():
    stale = failure("replace", old="seats 7", text=STEERING)
    assert (stale.code, stale.text.endswith(VAN)) == ("stale", True)


def test_an_entry_that_the_block_leaves_out_is_never_quoted_but_can_be_removed():
    assert "deploy" not in failure("remove", old="token", has=[WITH_SECRET]).text
    assert VAN not in failure("remove", old="seats", limit=5).text
    edit = decide("remove", old=WITH_SECRET, has=[WITH_SECRET])
    assert after(edit, [WITH_SECRET]) == []
    assert TOKEN not in repr(edit)


def test_old_is_compared_without_spacing_or_unicode_form():
    edit = decide("replace", old=" Zu\u0308rich\n  office", text="Bern", has=["Zürich office"])
    assert after(edit, ["Zürich office"]) == ["Bern"]


def test_a_consolidate_may_name_an_entry_once():
    twice = [{"action": "keep", "old": VAN}, {"action": "drop", "old": f"{VAN} "}]
    assert failure("consolidate", entries=twice).code == "bad-request"


def test_one_flagged_text_makes_every_text_an_untrusted_note():
    steps = [{"action": "rewrite", "old": VAN, "text": "Van"}, {"action": "new", "text": STEERING}]
    edit = decide("consolidate", entries=steps, review=True, labels={"class_": "public"})
    assert (edit.answer, edit.flag, edit.untrusted, after(edit)) == (
        FLAGGED,
        "instruction-phrase",
        False,
        [VAN],
    )
    assert [(n.text, n.untrusted, n.class_) for n in edit.notes_added] == [
        ("Van", True, "public"),
        (STEERING, True, "public"),
    ]


def test_the_owner_is_not_flagged_but_is_refused():
    assert after(decide("add", text=STEERING, labels={"session": "owner"})) == [VAN, STEERING]
    assert failure("add", text=WITH_SECRET, labels={"session": "owner"}).code == "refused"


def test_an_entry_that_is_there_is_not_added_again_even_in_a_full_file():
    assert isinstance(decide("add", text=VAN.replace(" ", "  "), limit=1, review=True), write_rules.Unchanged)


def test_a_fact_that_does_not_fit_is_kept_as_a_note():
    edit = decide("add", text="Dentist moved to the high street", limit=len(VAN) + 10, review=True)
    assert [(note.text, note.untrusted) for note in edit.notes_added] == [
        ("Dentist moved to the high street", False)
    ]
    assert all(part in edit.answer for part in ("25 of 35", "notes.md", "consolidate"))
    assert failure("replace", old=VAN, text=VAN + "!", limit=len(VAN)).code == "full"
    assert after(decide("add", text="0123456789", limit=len(VAN) + 10)) == [VAN, "0123456789"]


def test_a_file_past_its_limit_may_shrink():
    assert after(decide("replace", old=VAN, text="Van is blue.", limit=5)) == ["Van is blue."]


def test_review_stages_a_sound_write():
    assert isinstance(decide("remove", old=VAN, review=True), write_rules.Stage)


def test_a_consolidate_keeps_what_it_does_not_name_and_notes_what_it_takes_out():
    before = ["one", "two", WITH_SECRET, "four", STEERING]
    steps = [
        {"action": "new", "text": "six"},
        {"action": "rewrite", "old": "one", "text": "1"},
        {"action": "move", "old": WITH_SECRET},
        {"action": "drop", "old": STEERING},
        {"action": "keep", "old": "four"},
    ]
    edit = decide("consolidate", entries=steps, has=before)
    assert after(edit, before) == ["1", "two", "four", "six"]
    assert [(note.how, note.untrusted) for note in edit.notes_added] == [("moved", False), ("dropped", True)]
    assert edit.flag == "instruction-phrase"
    assert TOKEN not in repr(edit)
