"""Defines the `memory` tool's table of rules. Pure: the first row that holds decides.

Each function fills in a draft, an `Edit` that so far has only its id, time, session and labels.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import messages as tool
from boxmaker.bxcore.protocol.messages import NOTES, OWNER, Args, IdentityFile, Step, steps_of
from boxmaker.bxcore.protocol.records import Edit, Meant, Note
from boxmaker.bxcore.protocol.tools import UNTRUSTED_SESSION
from boxmaker.bxcore.text import comparable, count
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.rules import arguments, block, entries, notes
from boxmaker.workers.memory.rules.entries import CONFLICT, FORGOTTEN, QUARANTINED, broken_rule

SECRET_SESSION = "saved in notes.md, marked secret: this session has read secret content"

_DONE = {
    tool.Add: "added 1 entry to",
    tool.Replace: "replaced 1 entry in",
    tool.Remove: "removed 1 entry from",
}
IdentityArgs = tool.Add | tool.Replace | tool.Remove | tool.Consolidate


@dataclass(slots=True)
class Situation:
    """Holds what a write meets."""

    note_ids: Container[str]
    entries: Sequence[str] = ()  # of the file that it names
    limit: int = 0
    review: bool = False
    rule_of: block.RuleOf = field(default=broken_rule)
    note_time: str | None = None  # for an imported note, which keeps its own date


@dataclass(slots=True)
class Unchanged:
    answer: str


class Stage:
    """The write is sound, and waits for the owner."""


def decide(draft: Edit, args: Args, situation: Situation) -> Edit | Unchanged | Stage:
    """Decides what becomes of a write. A row that fails it raises `Failure`."""
    sent = tool.texts_of(args)
    arguments.check(sent, tool.olds_of(args))  # row 1
    draft.flag = next(filter(None, (_flag(draft, text) for text in sent)), None)

    if isinstance(args, tool.TakeNote):  # row 2
        return _note(draft, args, situation)

    if taint(draft.class_, _is_untrusted(draft)):  # row 3
        return _from_tainted_session(draft, args, situation)

    after, leaving = _edited(args, situation)  # row 4

    if draft.flag:  # row 5
        return _divert(draft, args, situation, _flagged_answer(args.file, draft.flag))

    if after == list(situation.entries):  # row 6
        said = "already has this entry" if isinstance(args, tool.Add) else "is already as you ask"
        return Unchanged(f"{args.file} {said}; nothing changed")

    if entries.size(after) > max(situation.limit, entries.size(situation.entries)):  # row 7
        return _overflow(draft, args, situation, entries.size(after))

    if situation.review:  # row 8
        return Stage()

    return _apply(draft, args, situation, after, leaving)  # row 9


def taint(class_: str, untrusted: bool) -> str | None:
    """Says why a session with these labels may write only notes."""
    read = "untrusted" if untrusted else "secret" if class_ == "secret" else None
    return read and f"this session has read {read} content"


def _is_untrusted(draft: Edit) -> bool:
    return draft.untrusted and not draft.approved


def _flag(draft: Edit, text: str) -> str | None:
    return None if draft.session == OWNER else sanitizer.flag(text)


def _flagged_answer(file: str, rule: str) -> str:
    return (
        f"not added to {file}: it matches the rule {rule}, so it was saved in notes.md as an untrusted note"
    )


def _session_note(draft: Edit, text: str) -> Note:
    return Note(
        id="",
        time=draft.time,
        session=draft.session,
        class_=draft.class_,
        untrusted=_is_untrusted(draft) or bool(draft.flag),
        text=arguments.trimmed(text),
        project=draft.project,
    )


def _note(draft: Edit, args: tool.TakeNote, situation: Situation) -> Edit:
    note = _session_note(draft, args.text)
    note.time = situation.note_time or note.time
    if args.supersedes and args.supersedes in situation.note_ids:
        note.supersedes = args.supersedes  # whether that counts is for `claims` to say
    draft.to, draft.answer = NOTES, "saved in notes.md"
    if _is_untrusted(draft):
        draft.answer = UNTRUSTED_SESSION
    elif draft.approved and note.supersedes and not note.untrusted:
        # The words are the owner's, but what they replace may be a web page's choice. So that is a claim.
        notes.join(draft, replace(note, supersedes=None), situation.note_ids)
        note.untrusted = True
        draft.answer += "; the earlier note stays, as disputed, until the owner has looked"
    elif draft.flag:
        draft.answer += f", marked untrusted: it matches the rule {draft.flag}"
    elif args.supersedes and not note.supersedes:
        draft.answer += "; no note has the id in `supersedes`, so none was superseded"
    elif args.supersedes and draft.class_ == "secret":
        draft.answer += "; it is secret, so it supersedes only a note that is secret too"
    notes.join(draft, note, situation.note_ids)
    return draft


def _from_tainted_session(draft: Edit, args: IdentityArgs, situation: Situation) -> Edit:
    is_untrusted = _is_untrusted(draft)
    if isinstance(args, tool.Remove | tool.Consolidate):
        raise Failure(Code.NOT_ALLOWED, f"{args.file} was not changed: {taint(draft.class_, is_untrusted)}")
    answer = _flagged_answer(args.file, draft.flag) if draft.flag else SECRET_SESSION
    return _divert(draft, args, situation, UNTRUSTED_SESSION if is_untrusted else answer)


def _divert(draft: Edit, args: IdentityArgs, situation: Situation, answer: str) -> Edit:
    """Every text becomes a note that remembers what it was meant to be."""
    for step in steps_of(args):
        if isinstance(step, tool.New | tool.Rewrite):
            note = notes.join(draft, _session_note(draft, step.text), situation.note_ids)
            old = sanitizer.mask(arguments.trimmed(step.old)) if isinstance(step, tool.Rewrite) else None
            draft.meant.append(Meant(note.id, args.file, old))
    draft.to, draft.answer = NOTES, answer
    return draft


def _edited(args: IdentityArgs, situation: Situation) -> tuple[list[str], list[tuple[Step, str]]]:
    """Returns the entries after the write, and those that it takes out, each with its step."""
    fate: dict[str, Step] = {}
    new = []
    for step in steps_of(args):
        if isinstance(step, tool.New):
            new.append(arguments.trimmed(step.text))
        elif (named := comparable(_find(step.old, args.file, situation))) in fate:
            raise Failure(Code.BAD_REQUEST, "bad request: this consolidate names one entry twice")
        else:
            fate[named] = step

    present = {comparable(entry) for entry in situation.entries}
    present -= {key for key, step in fate.items() if not isinstance(step, tool.Keep)}
    after: list[str] = []
    leaving: dict[str, tuple[Step, str]] = {}

    def put(text: str) -> None:
        if (key := comparable(text)) not in present:
            present.add(key)
            after.append(text)

    for entry in situation.entries:
        match step := fate.get(comparable(entry), tool.Keep(entry)):
            case tool.Rewrite():
                put(arguments.trimmed(step.text))
            case tool.Move() | tool.Drop():
                leaving[comparable(entry)] = step, entry
            case _:
                after.append(entry)
    for text in new:
        put(text)
    return after, list(leaving.values())


def _find(old: str, file: IdentityFile, situation: Situation) -> str:
    wanted = comparable(arguments.trimmed(old))
    # The masked form names an entry too: it is all that the owner's commands and a staged write show.
    for form in (str, entries.recorded):
        for entry in situation.entries:
            if comparable(form(entry)) == wanted:
                return entry
    answer = f"`old` is not a whole entry of {file}, so nothing changed"
    # Only what the block shows may be quoted.
    given, _ = block.shown(situation.entries, situation.limit, situation.rule_of)
    if len(around := [entry for entry in given if wanted in comparable(entry)]) == 1:
        advice = f"it is part of this entry, which you can name in full:\n{around[0]}"
        raise Failure(Code.STALE, f"{answer}; {advice}")
    raise Failure(Code.STALE, f"{answer}; name one entry in full, as it stands now")


def _overflow(draft: Edit, args: IdentityArgs, situation: Situation, needed: int) -> Edit:
    cause = (
        f"{args.file} is full ({block.sizes(situation.entries, situation.limit)}; this would make {needed})"
    )
    advice = f"consolidate {args.file} to make room"
    if isinstance(args, tool.Add) and not draft.promotes:  # a promoted text is a note already
        _divert(draft, args, situation, f"{cause}, so the text was saved in notes.md; {advice}")
        draft.notes_added[0].project = None  # it was meant for every project
        return draft
    raise Failure(Code.FULL, f"{cause}, so nothing changed; {advice}")


def _apply(
    draft: Edit, args: IdentityArgs, situation: Situation, after: list[str], leaving: list[tuple[Step, str]]
) -> Edit:
    draft.to = args.file
    draft.removed, draft.added = entries.difference(args.file, situation.entries, after)
    if isinstance(args, tool.Consolidate):
        for step, entry in leaving:
            notes.join(draft, _retired_note(draft, args.file, step, entry, situation), situation.note_ids)
        changes = f"{count(len(draft.removed), 'entry', 'entries')} out, {len(draft.added)} in"
        kept = f", {len(leaving)} kept in notes.md" if leaving else ""
        said = f"consolidated {args.file}: {changes}{kept}"
    else:
        said = f"{_DONE[type(args)]} {args.file}"
    draft.answer = f"{said} ({block.sizes(after, situation.limit)})"
    return draft


def _retired_note(draft: Edit, file: IdentityFile, step: Step, entry: str, situation: Situation) -> Note:
    assert isinstance(step, tool.Move | tool.Drop)
    flag = _flag(draft, entry)
    draft.flag = draft.flag or flag
    text = entries.recorded(entry)
    was_kept_out = situation.rule_of(entry) in (CONFLICT, QUARANTINED, FORGOTTEN)
    return Note(
        id="",
        how="moved" if isinstance(step, tool.Move) else "dropped",
        time=draft.time,
        session=draft.session,
        # What the block left out must not come back as trusted text through a recall.
        untrusted=bool(flag or sanitizer.refuse(text) or was_kept_out),
        text=text,
        source=file,
    )
