"""Finds untrusted notes that claim to replace a note or an entry, and the owner's words behind them."""

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.records import Note, Turn
from boxmaker.bxcore.text import comparable, folded
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.rules import entries
from boxmaker.workers.memory.rules.quoting import inline
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.files import EntriesFile

LONGEST_WORDS = 300  # characters


def challenger(store: Store, id: str) -> Note | None:
    """Returns the latest note that disputes the note `id`."""
    notes = store.state.notes
    return next((notes[it] for it in store.state.notes.claims.against(id) if _disputes(store, it)), None)


def of_entries(store: Store, file: EntriesFile) -> dict[str, str]:
    """Returns the remark for each disputed entry of `file`, by the entry's comparable form."""
    state = store.state
    latest = {
        folded(meant.old): id
        for id, meant in state.queue.diverted.items()
        if meant.old and meant.file == file.name and _disputes(store, id)
    }
    claims = {entry: latest.get(folded(entries.recorded(entry))) for entry in file.entries if latest}
    return {comparable(entry): remark(store, state.notes[id]) for entry, id in claims.items() if id}


def owners_turn(store: Store, note: Note) -> Turn | None:
    """Finds the turn behind `note`, if its prompt is the owner's own and fit to be shown unasked."""
    for turn in store.turns_behind(note.id):
        labels = store.state.labels_of(turn)
        if labels.owners_words and turn.user.strip() and turn.class_ != "secret" and not labels.withdrawn:
            return turn
    return None


def remark(store: Store, note: Note) -> str:
    """Returns what goes before a text that `note` disputes. It holds no word of that note."""
    turn = owners_turn(store, note)
    if turn and not sanitizer.flag(words := inline(turn.user, LONGEST_WORDS)):
        return f'(on {times.local(turn.time)[:10]} the owner said: "{words}", so the following is disputed)'
    return "(the following is disputed: a change to it waits for the owner)"


def _disputes(store: Store, id: str) -> bool:
    """Tells whether a claim stands: until the owner has looked at it, or has quarantined its session."""
    if id not in store.state.queue.unreviewed:
        return False
    note = store.state.notes[id]
    labels = store.state.labels_of(note)
    is_known = note.session in store.state.sessions
    return labels.untrusted and note.class_ != "secret" and is_known and not labels.quarantined
