"""Opens a hit: the whole of a note or a turn."""

from collections.abc import Container

import trio

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import CLASS_RANK, Hit, Read, Reply
from boxmaker.bxcore.protocol.owner import ReadText
from boxmaker.bxcore.protocol.records import WITHDRAWN, Note, Turn
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import lookup
from boxmaker.workers.memory.rules.pages import Opened, paged
from boxmaker.workers.memory.store import disputes
from boxmaker.workers.memory.store.commit import Store

Asked = Read | ReadText  # by an agent, or by the owner
FORMS = "give a note's id, or SESSION#TURN, as a hit shows it"


async def read(store: Store, request: Asked, spared: Container[str] = ()) -> tuple[Reply, list[Hit]]:
    """Returns one page, and the labels of all that it draws on. `spared` is as in a search."""
    max_class = store.settings.index.max_class if isinstance(request, Read) else "secret"
    trusted_only = isinstance(request, Read) and request.trusted_only
    texts = _find(store, request.id.strip(), request.around)
    if texts and isinstance(note := texts[0], Note) and note.session in spared:
        trusted_only = trusted_only and bool(sanitizer.flag(note.text))
    found = [
        _open_note(store, it) if isinstance(it, Note) else _open_turn(store, it, trusted_only)
        for it in texts
        if CLASS_RANK[it.class_] <= CLASS_RANK[max_class]
    ]
    if not found:
        raise Failure(Code.NOT_FOUND, f"there is nothing to read under that id; {FORMS}")
    shown = [opened for opened, _ in found if not (trusted_only and opened.hit.untrusted)]
    left_out = sum(is_cut or (trusted_only and opened.hit.untrusted) for opened, is_cut in found)
    pages = await trio.to_thread.run_sync(paged, shown, left_out)
    if (page := request.page) > len(pages):
        raise Failure(Code.NOT_FOUND, f"there is no page {page}: the last is {len(pages)}")
    return Reply(ok=True, text=pages[page - 1], pages=len(pages)), [opened.hit for opened in shown]


def _find(store: Store, id: str, around: int) -> list[Note] | list[Turn]:
    name, mark, number = id.rpartition("#")
    try:
        if not mark:
            note = lookup.find_note(store, id)
            return [] if note.id in store.withheld else [note]
        seqs = lookup.find_session(store, name).turns
    except Failure as failure:
        if failure.code != Code.NOT_FOUND:
            raise
        return []
    if not (number.isdecimal() and 0 < int(number) <= len(seqs)):
        return []
    turns = store.logs.turns(seqs[max(int(number) - 1 - around, 0) : int(number) + around])
    return [turn for turn in turns if not turn.erased]


def _open_note(store: Store, note: Note) -> tuple[Opened, bool]:
    successor, lead = store.state.successor(note.id), disputes.remark_on(store, note.id)
    hit = _hit(note, store.notes.positions.get(note.id, 0), note.untrusted)
    hit.id, hit.dropped = note.id, note.how == "dropped"
    if successor == WITHDRAWN:
        lead = "(withdrawn: it no longer holds)"
    elif successor:
        lead = f"(superseded by the note {successor})"
    return Opened(hit, {lead: note.text}), False


def _open_turn(store: Store, turn: Turn, trusted_only: bool) -> tuple[Opened, bool]:
    """Opens a turn, and says whether the agent's side was left out."""
    labels = store.state.labels_of(turn)
    parts = {"asked:": turn.user, "answered:": turn.reply or "", "changed:": "\n".join(turn.files)}
    has_two_sides = bool(turn.reply or turn.files)
    if is_owners := labels.untrusted and labels.owners_words and (trusted_only or not has_two_sides):
        parts = {"asked:": turn.user}
    if labels.withdrawn:
        parts = {f"(rewound) {lead}": text for lead, text in parts.items()}
    hit = _hit(turn, turn.turn, labels.untrusted and not is_owners)
    hit.outdated = bool(labels.superseded_by)
    return Opened(hit, {lead: text for lead, text in parts.items() if text}), is_owners and has_two_sides


def _hit(source: Note | Turn, record: int, untrusted: bool) -> Hit:
    return Hit(
        kind="noted" if isinstance(source, Note) else "turn",
        session=source.session,
        record=record,
        time=source.time,
        text="",
        class_=source.class_,
        untrusted=untrusted,
        score=0,
    )
