"""Prints edits, staged writes, notes and sessions for the owner."""

from collections.abc import Sequence

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol import messages
from boxmaker.bxcore.protocol.messages import Consolidate, Drop, Move, New, Rewrite, steps_of
from boxmaker.bxcore.protocol.records import WITHDRAWN, Edit, Note, Turn
from boxmaker.bxcore.protocol.views import NoteView, SessionView, StagedView
from boxmaker.bxcore.text import count, short_name
from boxmaker.bxctl.commands.terminal import indented, say

FORGOTTEN = "(forgotten)"


def edit_line(edit: Edit) -> str:
    fields = [edit.id, edit.time, edit.session, edit.action, edit.to]
    fields += ["untrusted"] if edit.untrusted else []
    fields += [f"flagged {edit.flag}"] if edit.flag else []
    return "  ".join(fields)


def labels(class_: str, untrusted: bool, project: str | None = None) -> str:
    where = f"  project {short_name(project)}" if project else ""
    return f"{class_}  {'untrusted' if untrusted else 'trusted'}{where}"


def say_removed(*texts: str) -> None:
    _say_marked(texts, "  - ", "red")


def say_added(*texts: str) -> None:
    _say_marked(texts, "  + ", "green")


def say_quoted(*texts: str) -> None:
    _say_marked(texts, "  | ", None)


def _say_marked(texts: Sequence[str], mark: str, colour: str | None) -> None:
    for text in texts:
        say(indented(text or FORGOTTEN, mark), colour=colour)


def say_edit(edit: Edit) -> None:
    say(edit_line(edit), bold=True)
    if edit.approved:
        say("you approved it on the spot")
    links: dict[str, Sequence[str | None]] = {
        "undoes": [edit.undoes, *edit.reverts],
        "accepts": [edit.accepts],
        "promotes the note": edit.promotes,
        "quarantines the session": [edit.quarantines],
        "trusts the turns of": [edit.trusts.session] if edit.trusts and not edit.undoes else [],
        "drops": edit.drops,
    }
    for relation, ids in links.items():
        if named := [id for id in ids if id]:
            say(f"{relation} {', '.join(named)}")
    for file in dict.fromkeys(entry.file for entry in (*edit.removed, *edit.added)):
        say(file)
        say_removed(*(entry.text for entry in edit.removed if entry.file == file))
        say_added(*(entry.text for entry in edit.added if entry.file == file))
    for notes, show in ((edit.notes_removed, say_removed), (edit.notes_added, say_added)):
        for note in notes:
            say(f"notes.md  {note.id}  {labels(note.class_, note.untrusted)}")
            show(note.text)
    if edit.shared is not None:
        say_added(edit.shared)
    elif not edit.items():
        say(edit.answer)


def say_staged(staged: StagedView) -> None:
    args = staged.args
    assert isinstance(args, messages.Add | messages.Replace | messages.Remove | Consolidate)
    action = args.__struct_config__.tag
    say(f"{staged.id}  {staged.time[:10]}  {staged.session}  {action}  {args.file}", bold=True)
    for step in steps_of(args):
        if isinstance(step, Rewrite | Move | Drop):
            say_removed(step.old)
        if isinstance(step, Move | Drop) and isinstance(args, Consolidate):
            say(f"    (kept in notes.md as {'moved' if isinstance(step, Move) else 'dropped'})")
        if isinstance(step, Rewrite | New):
            say_added(step.text)


def note_line(note: Note) -> str:
    return f"{note.id}  {note.time[:10] or '-'}  {note.session}"


def say_note(view: NoteView, replaces: Note | None = None) -> None:
    note = view.note
    remarks = [labels(note.class_, note.untrusted, note.project)]
    remarks += [f"{note.how} from {note.source}"] if note.source else []
    remarks += [f"meant for {view.meant.file}"] if view.meant else []
    gone = WITHDRAWN if view.superseded_by == WITHDRAWN else "superseded"
    marks = {gone: view.superseded, "disputed": view.disputed, "pinned": note.pinned}
    remarks += [mark for mark, applies in marks.items() if applies]
    say(note_line(note), bold=True)
    say("  " + "  ".join(remarks), colour="yellow" if note.untrusted else None)
    if old := replaces.text if replaces else view.meant and view.meant.old:
        say_removed(old)
        say_added(note.text)
    else:
        say_quoted(note.text)


def say_exchange(turn: Turn) -> None:
    if turn.user or turn.erased:
        say(indented(FORGOTTEN if turn.erased else turn.user, "  > "))
    if turn.reply:
        say_quoted(turn.reply)
    if turn.files:
        say(indented("\n".join(turn.files), "  changed  "))


def say_session(view: SessionView) -> None:
    say(f"{times.local(view.last)}  {view.id}".strip(), bold=True)
    if view.title:
        say(indented(view.title))
    marks = "  quarantined" * view.quarantined + "  vouched for" * (view.vouched and not view.quarantined)
    activity = f"{count(view.turns, 'turn')}  {count(view.edits, 'edit')}"
    described = labels(view.class_, view.untrusted, view.project)
    say(f"  {activity}  {described}{marks}", colour="yellow" if view.untrusted else None)
