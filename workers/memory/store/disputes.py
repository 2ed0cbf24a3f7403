"""Untrusted notes that claim to replace a note or an entry, and the owner's own words behind them."""

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.records import Note, Turn
from boxmaker.bxcore.text import comparable
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.rules.quoting import inline
from boxmaker.workers.memory.store.commit import Store

LONGEST_WORDS = 300  # characters


def challenger(store: Store, id: str) -> Note | None:
    """The latest note that disputes the note `id`."""
    notes = store.state.notes
    return next((notes[it] for it in store.state.claims.against(id) if _disputes(store, it)), None)


def of_entries(store: Store, file: str) -> dict[str, str]:
    """The remark for each disputed entry of `file`, by the entry's comparable form."""
    state = store.state
    ids = [id for id in state.replacing if _disputes(store, id)]
    latest = {
        comparable(meant.old): state.notes[meant.note]
        for edit in store.logs.edits(sorted({state.meant[id] for id in ids}))
        for meant in edit.meant
        if meant.old and meant.file == file and meant.note in ids
    }
    return {old: remark(store, note) for old, note in latest.items()}


def owners_turn(store: Store, note: Note) -> Turn | None:
    """The turn in which `note` was saved, if its prompt is the owner's own and fit to be shown unasked."""
    for turn in store.logs.turns([store.state.turn_behind(note)]):
        if turn.from_owner and turn.user.strip() and turn.class_ != "secret":
            return turn
    return None


def remark(store: Store, note: Note) -> str:
    """What goes before a text that `note` disputes. It holds no word of that note."""
    turn = owners_turn(store, note)
    if turn and not sanitizer.flag(words := inline(turn.user, LONGEST_WORDS)):
        return f'(on {times.local(turn.time)[:10]} the owner said: "{words}", so the following is disputed)'
    return "(the following is disputed: a change to it waits for the owner)"


def _disputes(store: Store, id: str) -> bool:
    """A claim stands until the owner has looked at it, or has quarantined its session."""
    if id not in store.state.unreviewed:
        return False
    note = store.state.notes[id]
    session = store.state.sessions.get(note.session)
    return note.untrusted and note.class_ != "secret" and session is not None and not session.quarantined
