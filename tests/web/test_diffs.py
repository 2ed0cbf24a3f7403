from boxmaker.bxcore.protocol.messages import Consolidate, Keep, Move, New, Replace
from boxmaker.bxcore.protocol.views import StagedView, WaitingWrite
from boxmaker.bxctl.web.diffs import MOST_COMPARED, waiting_lines


def lines_of(args):
    return waiting_lines(WaitingWrite(staged=StagedView("p1", "", "chat", args, [])))


def changed_words(old, new):
    lines = lines_of(Replace("user.md", old, new))
    return [[line.text[start:end] for start, end in line.changed] for line in lines]


def test_a_replacement_marks_the_words_that_differ():
    assert changed_words("Works on floor 2 today.", "Works mostly on floor 3 today.") == [
        ["2"],
        ["mostly", "3"],
    ]


def test_texts_that_are_unlike_or_very_long_are_not_marked():
    assert changed_words("Likes green tea.", "Cycles to work.") == [[], []]
    long = " ".join(map(str, range(MOST_COMPARED)))
    assert changed_words(f"{long} a", f"{long} b") == [[], []]


def test_a_consolidate_shows_only_what_it_changes():
    lines = lines_of(Consolidate("user.md", [Keep("Stays."), Move("Leaves."), New("Comes.")]))
    assert [(line.kind, line.text, line.remark) for line in lines] == [
        ("removed", "Leaves.", "moves to notes"),
        ("added", "Comes.", ""),
    ]
