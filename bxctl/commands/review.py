"""Implements `bxctl memory review`: all that waits, a session at a time."""

import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Mapping
from functools import partial

from msgspec.structs import replace
from typer import Exit

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import owner
from boxmaker.bxcore.protocol.binding import marks
from boxmaker.bxcore.protocol.messages import Request
from boxmaker.bxcore.protocol.owner import Accept, Discard, Leave, Promote, Reject, Trust
from boxmaker.bxcore.protocol.views import SessionReview, WaitingWrite
from boxmaker.bxcore.text import count, one_line, shortened
from boxmaker.bxctl.commands import display
from boxmaker.bxctl.commands.terminal import indented, output, say, say_json, warn
from boxmaker.bxctl.link.admin import ask, fetch, fetch_all, target
from boxmaker.bxctl.link.connection import Link

Choice = Request | Callable[[], str]
WHOLE_SESSION, ALWAYS = "whole session", "always trust a source"
LEFT_OUT = "matches the rule {}, so `w` leaves it out"
GLIMPSE = 40  # characters of a text in the question about it
QUIET_SECONDS = 0.4
END_OF_INPUT = (b"", b"\x04")


def review() -> None:
    """Step through what waits for you, by session, one key each.

    That is staged writes, new untrusted notes, writes that became notes, and sessions whose replies are
    withheld. `w` trusts a whole session, and makes the changes that it asked for. `a` trusts a source in that
    project from now on. With --json it only lists the writes. From a pipe, each line is one answer.
    """
    if output.is_json:
        say_json(fetch(owner.ListWaiting()))
        return
    sessions = fetch_all(owner.ListReview(withheld=True))
    total = sum(len(session.writes) + session.more or 1 for session in sessions)
    say(f"{count(total, 'item')} to review" if total else "nothing is waiting for review")
    for staged in (True, False):  # writes that an agent is waiting for come before all notes
        for session in sessions:
            if writes := [write for write in session.writes if bool(write.staged) == staged]:
                _say_session(part := replace(session, writes=writes, turns=[] if staged else session.turns))
                _step_through(part)
    for session in reversed(sessions):  # the latest first
        if not session.writes:
            _say_session(session)
            leave = {"leave": owner.DecideSession(session.session.id, "leave")}
            _decide(f"the withheld replies of {session.session.id}:", _on_whole_session(session) | leave)


def _say_session(review: SessionReview) -> None:
    """Prints all that waits of a session first, since one key may decide all of it."""
    say()
    display.say_session(review.session)
    for cause in review.causes:
        warn(indented(cause.text, "  read  "))
    prompt = ""
    for write in review.writes:
        say()
        if write.prompt != prompt and (prompt := write.prompt):
            say(indented(prompt, "> "))
        if write.staged:
            display.say_staged(write.staged)
        elif write.note:
            display.say_note(write.note, write.replaces)
        if write.flag:
            say(f"  it {LEFT_OUT.format(write.flag)}", colour="red")
    if review.more:
        say(f"\nand {review.more} more, which the next review shows")
    for waiting in review.turns:
        fate = LEFT_OUT.format(waiting.flag) if waiting.flag else "`w` trusts it too"
        say(f"\nturn {waiting.turn.turn}: {fate}", colour="red" if waiting.flag else None)
        display.say_exchange(waiting.turn)
    say()


def _on_whole_session(review: SessionReview) -> dict[str, Choice]:
    from boxmaker.bxctl.trust.sources import sources_of, trust_always

    project, sources = review.session.project, sources_of(cause.text for cause in review.causes)

    def ask_of_each() -> str:
        for source in sources:
            trust = partial(trust_always, Link(target.named_home).home, str(project), source)
            _decide(f"always trust {source.name} in {project}, whoever writes there?", {"yes": trust})
        return "what this session has read already stays untrusted until you decide on it"

    whole = owner.DecideSession(review.session.id, "trust", shown=marks(review.effects))
    return {WHOLE_SESSION: whole, ALWAYS: ask_of_each} if project and sources else {WHOLE_SESSION: whole}


def _step_through(review: SessionReview) -> None:
    is_trusted = False
    for write in review.writes:
        if is_trusted and write.note and not write.flag:
            continue
        what, choices = _question(write, marks(review.effects))
        if write.note and write.note.note.untrusted and not (is_trusted or review.session.quarantined):
            choices |= _on_whole_session(review)
        if _decide(what, choices) == WHOLE_SESSION:
            is_trusted = True


def _question(write: WaitingWrite, shown: frozenset[str]) -> tuple[str, dict[str, Choice]]:
    if staged := write.staged:
        return f"the write {staged.id}:", {"accept": Accept(staged.id), "reject": Reject(staged.id)}
    assert write.note
    note = write.note.note
    choices: dict[str, Choice] = {}
    if write.note.meant:
        choices["finish"] = Trust(note.id, finish=True, shown=shown)
    if note.untrusted:
        choices["trust"] = Trust(note.id, shown=shown)
    choices |= {"promote": Promote(note.id), "leave": Leave(note.id), "discard": Discard(note.id)}
    kind, size = "untrusted note" if note.untrusted else "note", count(len(note.text), "character")
    return f"the {kind} {note.id}, {size}:\n  | {one_line(shortened(note.text, GLIMPSE))}", choices


def _decide(what: str, choices: Mapping[str, Choice]) -> str | None:
    """Carry out the owner's choice, and return it. None is for a skip."""
    by_key = {name[0]: name for name in choices}
    while True:
        say(what, bold=True)  # again, since a long text may have pushed its heading off the screen
        say(" ".join(f"[{name[0]}]{name[1:]}" for name in (*choices, "skip", "quit")), colour="cyan", end=" ")
        while (key := _read_key() or "q") not in (*by_key, "s", "q"):
            pass
        say(key)
        if key == "q":
            raise Exit
        if key == "s":
            return None
        try:
            choice = choices[by_key[key]]
            say(choice() if callable(choice) else ask(choice).text)
        except Failure as failure:
            if failure.code in (Code.NOT_RUNNING, Code.UNAVAILABLE):
                raise
            say(failure.text, colour="red")
        else:
            if by_key[key] != ALWAYS:  # which leaves the question open
                return by_key[key]


def _read_key() -> str:
    """Reads the next key, or from a pipe the first letter of the next line, or "" at the end."""
    if not sys.stdin.isatty():
        line = sys.stdin.readline()
        return line.strip()[:1].lower() or line
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal)  # which also drops what was typed ahead
        key = os.read(terminal, 1)
        # Somebody who types "accept" must not promote and trust the next two items with its p and its t.
        while select.select([terminal], [], [], QUIET_SECONDS)[0] and os.read(terminal, 1024):
            pass
    except KeyboardInterrupt:
        return ""
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
    return "" if key in END_OF_INPUT else key.decode(errors="replace").lower()
