"""Composes the brief: a project's standing notes, and how its last sessions went. Pure."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.learning import Handover
from boxmaker.bxcore.protocol.messages import Reply
from boxmaker.bxcore.protocol.records import Note, Turn
from boxmaker.bxcore.text import count
from boxmaker.workers.memory.rules import excerpts
from boxmaker.workers.memory.rules.quoting import inline

T = TypeVar("T")

LONGEST = 3000  # characters, besides what was learnt
LEARNT, RULES_SHARE = 2400, 1600  # rules also get what the decisions leave
PINNED_SHARE, SESSIONS_SHARE = 1800, 1600  # sessions also get what the notes leave
NOTE, PROMPT, ENDING, FILES = 600, 280, 320, 160  # characters of each; a pinned note may be longer
MOST_SESSIONS, MOST_NAMED = 5, 5
FEWEST_TOPICS = 3  # of a prompt that says something by itself
WORK_TOPICS = 30  # of a session that is real work although it changed no file
RULES_HEADING = "# The owner's rules: follow them without being asked"
DECISIONS_HEADING = "# What the owner has decided or stated, the newest first"
NOTES_HEADING = "# Standing notes of this project, the newest first"
SESSIONS_HEADING = "# Its last sessions, the newest first (`read` opens a turn)"


class StandingNote(NamedTuple):
    note: Note
    dispute: str | None


class PastSession(NamedTuple):
    name: str  # the short form of its id
    turns: Sequence[Turn]  # its first and its last few by time, with only the texts that may be shown
    handover: Handover | None = None

    @property
    def weight(self) -> int:
        """Says how much work it holds, up to `WORK_TOPICS`."""
        if any(turn.files for turn in self.turns):
            return WORK_TOPICS
        said = " ".join(f"{turn.user[:PROMPT]} {(turn.reply or '')[-NOTE:]}" for turn in self.turns)
        return min(len(excerpts.topics(said)), WORK_TOPICS)


class Briefing(NamedTuple):
    sections: list[str]  # the notes, and the rest; either may be empty
    notes: list[Note]  # what it draws on
    turns: list[Turn]

    def reply(self) -> Reply:
        text = "\n\n".join(filter(None, self.sections))
        return Reply(ok=True, text=text, sections=self.sections, shown=[note.id for note in self.notes])


def compose(
    notes: Sequence[StandingNote], sessions: Sequence[PastSession], untrusted_notes: int, silent_turns: int
) -> Briefing:
    """Fits notes and sessions into a brief. `notes` come by merit, and `sessions` the latest first."""
    pinned, crowded_out = fit_pinned(notes)
    others = [
        each for each in notes if not (each.note.pinned or each.note.kind) and len(each.note.text) <= NOTE
    ]
    remarks = [_no_room(crowded_out)] if crowded_out else []
    withheld_turns = silent_turns + sum(turn.untrusted for each in sessions for turn in each.turns)
    withheld = _withheld(untrusted_notes, withheld_turns)
    room = LONGEST - _size([NOTES_HEADING, *map(_line, pinned), *remarks, "", SESSIONS_HEADING, "", withheld])

    stories = {session.name: describe(session) for session in sessions}
    share = min(room, max(SESSIONS_SHARE, room - _size(map(_line, others))))
    by_weight = sorted(sessions, key=lambda session: -session.weight)
    fitting = _fit(by_weight, lambda session: stories[session.name], share)[:MOST_SESSIONS]
    told = [session for session in sessions if session in fitting]
    lines = [stories[session.name] for session in told]

    chosen = [*pinned, *_fit(others, _line, room - _size(lines))]
    # By date and not by merit, so that a correction stands above what it corrects.
    chosen.reverse()
    chosen.sort(key=lambda each: (each.note.pinned, each.note.time), reverse=True)
    rules, decisions = _fit_learnt([each for each in notes if not each.note.pinned])
    standing = (
        _part(RULES_HEADING, [*map(_learnt_line, rules)]),
        _part(DECISIONS_HEADING, [*map(_learnt_line, decisions)]),
        _part(NOTES_HEADING, [*map(_line, chosen), *remarks]),
    )
    sections = [
        "\n\n".join(filter(None, parts)) for parts in (standing, (_part(SESSIONS_HEADING, lines), withheld))
    ]
    shown = [each.note for each in (*rules, *decisions, *chosen)]
    return Briefing(sections, shown, [turn for each in told for turn in each.turns])


def _fit_learnt(notes: Sequence[StandingNote]) -> tuple[list[StandingNote], list[StandingNote]]:
    """Gives the rules and the decisions that fit, preferring those that had to be said most often."""
    by_merit = sorted(notes, key=lambda each: (_times_said(each.note), each.note.time), reverse=True)
    rules, decisions = (
        [each for each in by_merit if each.note.kind == kind] for kind in ("rule", "decision")
    )
    rules = _fit(rules, _learnt_line, max(RULES_SHARE, LEARNT - _size(map(_learnt_line, decisions))))
    decisions = _fit(decisions, _learnt_line, LEARNT - _size(map(_learnt_line, rules)))
    return rules, sorted(decisions, key=lambda each: each.note.time, reverse=True)


def _times_said(note: Note) -> int:
    return len({source.turn for source in (*note.sources, *note.again)})


def fit_pinned(notes: Iterable[StandingNote]) -> tuple[list[StandingNote], list[str]]:
    """Gives the pinned notes that a brief has room for, and the ids of the others."""
    pinned = [each for each in notes if each.note.pinned]
    fitting = _fit(pinned, _line, PINNED_SHARE)
    return fitting, [each.note.id for each in pinned if each not in fitting]


def describe(session: PastSession) -> str:
    """Tells of one session: what was asked, how that ended, and what it changed."""
    turns, last = session.turns, session.turns[-1]
    telling = [turn for turn in turns if len(excerpts.topics(turn.user)) >= FEWEST_TOPICS]
    asked = telling or [turn for turn in turns if excerpts.topics(turn.user)][:1]
    # A chore or a word of thanks often follows the turn in which the work ended.
    main = next((turn for turn in reversed(turns) if turn.files or turn in asked), last)
    rows = [_asked("asked", turn) for turn in asked[:1]]
    rows += [_asked("last asked", turn) for turn in asked[1:][-1:]]
    rows.append(("ended", excerpts.conclusion(main.reply or "", ENDING)))
    if last is not main and len(excerpts.topics(f"{last.user} {last.reply or ''}")) > 1:
        sides = excerpts.request(last.user, PROMPT // 2), excerpts.conclusion(last.reply or "", ENDING // 2)
        rows.append(("then", " → ".join(filter(excerpts.topics, sides))))
    if (handover := session.handover) and handover.done:
        rows = [("done", inline(handover.done, LONGEST)), ("open", inline(handover.open, LONGEST))]
    rows.append(("changed", _changed(turns)))
    branch = next((f"branch {inline(turn.branch, 60)}" for turn in reversed(turns) if turn.branch), None)
    heading = " · ".join(
        filter(None, (f"{session.name}#{last.turn}", times.local(last.time), last.host, branch))
    )
    title = f" {inline(handover.title, PROMPT)}" if handover else ""
    return "\n".join([f"[{heading}]{title}", *(f"  {name}: {text}" for name, text in rows if text)])


def _asked(name: str, turn: Turn) -> tuple[str, str]:
    if not turn.from_owner and "\n# " in turn.user:
        return "the agent's plan", excerpts.title(turn.user, PROMPT)
    return name, excerpts.request(turn.user, PROMPT)


def _changed(turns: Sequence[Turn]) -> str:
    paths = list({path: None for turn in reversed(turns) for path in turn.files})
    # A path outside the project is a whole one, and mostly a host's own plan or scratch file.
    paths = [path for path in paths if not path.startswith(("/", "~"))] or paths
    named = _fit([inline(path, FILES) for path in paths], str, FILES + 1)
    return ", ".join(named) + f" and {len(paths) - len(named)} more" * (len(named) < len(paths))


def _fit(items: Iterable[T], line_of: Callable[[T], str], room: int) -> list[T]:
    """Takes each item that fits whole, since half a rule may say the opposite."""
    fitting = []
    for item in items:
        if (size := _size([line_of(item)])) <= room:
            fitting.append(item)
            room -= size
    return fitting


def _size(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _part(heading: str, lines: list[str]) -> str:
    return "\n".join([heading, *lines]) if lines else ""


def _line(standing: StandingNote) -> str:
    note = standing.note
    fields = filter(None, (f"note {note.id}", times.local(note.time)[:10], "pinned" * note.pinned))
    return " ".join(filter(None, (f"[{' · '.join(fields)}]", standing.dispute, inline(note.text, LONGEST))))


def _learnt_line(standing: StandingNote) -> str:
    note = standing.note
    return " ".join(filter(None, ("-", standing.dispute, inline(note.text, LONGEST), f"[note {note.id}]")))


def _no_room(ids: list[str]) -> str:
    return f"(no room for {count(len(ids), 'pinned note')}; `read` opens {', '.join(ids[:MOST_NAMED])})"


def _withheld(notes: int, turns: int) -> str:
    numbers = {count(notes, "note"): notes, f"the agent's side of {count(turns, 'turn')}": turns}
    kinds = [kind for kind, number in numbers.items() if number]
    return f"(withheld as untrusted: {' and '.join(kinds)})" if kinds else ""
