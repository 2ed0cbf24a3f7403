"""Composes the brief: a project's standing notes, and how its last sessions went. Pure."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.records import Note, Turn
from boxmaker.bxcore.text import count
from boxmaker.workers.memory.rules.quoting import inline

LONGEST = 3000  # characters in all
SESSIONS_SHARE = 1500
NOTE, PROMPT, ENDING, FILES = 300, 160, 320, 160  # characters of each
NOTES_HEADING = "# Standing notes of this project, the newest first"
SESSIONS_HEADING = "# Its last sessions, the newest first (`read` opens a turn)"


class StandingNote(NamedTuple):
    note: Note
    dispute: str | None


class PastSession(NamedTuple):
    name: str  # the short form of its id
    turns: Sequence[Turn]  # its first and its last few, each with `untrusted` as it holds now


class Briefing(NamedTuple):
    sections: list[str]  # the notes, and the rest; either may be empty
    notes: list[Note]  # what it draws on
    turns: list[Turn]

    def reply(self) -> Reply:
        text = "\n\n".join(filter(None, self.sections))
        return Reply(ok=True, text=text, sections=self.sections, shown=[note.id for note in self.notes])


def compose(
    notes: Iterable[StandingNote], sessions: Sequence[PastSession], untrusted_notes: int, silent_turns: int
) -> Briefing:
    """Fits notes and sessions into a brief. `notes` come in the order of their merit."""
    told: list[tuple[str, PastSession]] = []
    for session in sessions:
        story = _story(session)
        if sum(len(it) + 1 for it, _ in told) + len(story) <= SESSIONS_SHARE:
            told.append((story, session))
    turns = [turn for _, session in told for turn in session.turns]
    withheld = _withheld(untrusted_notes, silent_turns + sum(turn.untrusted for turn in turns))
    ending = "\n\n".join(filter(None, (_part(SESSIONS_HEADING, [story for story, _ in told]), withheld)))
    room, chosen = LONGEST - len(ending) - len(NOTES_HEADING) - 2, []
    for standing in notes:
        if len(line := _line(standing)) < room:
            room -= len(line) + 1
            chosen.append((standing.note, line))
        elif room < NOTE:
            break
    # By date and not by merit, so that a correction stands above what it corrects.
    chosen.reverse()
    chosen.sort(key=lambda it: (it[0].pinned, it[0].time), reverse=True)
    listed = _part(NOTES_HEADING, [line for _, line in chosen])
    return Briefing([listed, ending], [note for note, _ in chosen], turns)


def _part(heading: str, lines: list[str]) -> str:
    return "\n".join([heading, *lines]) if lines else ""


def _line(standing: StandingNote) -> str:
    note = standing.note
    fields = filter(None, (f"note {note.id}", times.local(note.time)[:10], "pinned" * note.pinned))
    return " ".join(filter(None, (f"[{' · '.join(fields)}]", standing.dispute, inline(note.text, NOTE))))


def _story(session: PastSession) -> str:
    last = session.turns[-1]
    asked = [turn.user for turn in session.turns if turn.user and (turn.from_owner or not turn.untrusted)]
    trusted = [turn for turn in session.turns if not turn.untrusted]
    reply = "" if last.untrusted else last.reply or ""
    rows = {
        "asked": inline(asked[0], PROMPT) if asked else "",
        "last asked": inline(asked[-1], PROMPT) if len(asked) > 1 else "",
        "ended": inline(
            reply if len(reply) <= ENDING else "…" + reply[1 - ENDING :].partition(" ")[2], ENDING
        ),
        "changed": inline(
            ", ".join({path: None for turn in reversed(trusted) for path in turn.files}), FILES
        ),
    }
    heading = f"[{session.name}#{last.turn} · {times.local(last.time)}]"
    return "\n".join([heading, *(f"  {name}: {text}" for name, text in rows.items() if text)])


def _withheld(notes: int, turns: int) -> str:
    numbers = {count(notes, "note"): notes, f"the agent's side of {count(turns, 'turn')}": turns}
    kinds = [kind for kind, number in numbers.items() if number]
    return f"(withheld as untrusted: {' and '.join(kinds)})" if kinds else ""
