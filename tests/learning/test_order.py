from boxmaker.bxcore.protocol.records import Note, Source
from boxmaker.workers.memory.rules import brief


def rule(name, day, quoted, again=()):
    sources, again = ([Source(turn=seq) for seq in seqs] for seqs in (quoted, again))
    note = Note(id=name, time=f"2026-01-0{day}", session="s", text=name, kind="rule", sources=sources)
    note.again = again
    return brief.StandingNote(note, None)


def test_rules_go_by_the_turns_in_which_they_were_said_and_then_by_time():
    rules = [
        rule("old", 2, [4, 4]),
        rule("new", 3, [5]),
        rule("chore", 1, [1, 2]),
        rule("nag", 1, [3], [6, 7]),
    ]
    assert [note.id for note in brief.compose(rules, [], 0, 0).notes] == ["nag", "chore", "new", "old"]
