"""Finds untrusted notes that claim to replace a note or an entry, and the owner's words behind them."""

from boxmaker.bxcore import sentences, times
from boxmaker.bxcore.protocol.messages import Args, TakeNote
from boxmaker.bxcore.protocol.records import Note, Turn
from boxmaker.bxcore.text import comparable, folded
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.rules import entries
from boxmaker.workers.memory.rules.quoting import inline
from boxmaker.workers.memory.state.sessions import Session
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.files import EntriesFile

LONGEST_WORDS = 300  # characters
QUOTABLE_TURNS = 200  # the latest of a session


def challenger(store: Store, id: str) -> Note | None:
    """Returns the latest note that disputes the note `id`."""
    notes = store.state.notes
    return next((notes[it] for it in store.state.notes.claims.against(id) if _disputes(store, it)), None)


def remark_on(store: Store, id: str) -> str:
    return remark(store, note) if (note := challenger(store, id)) else ""


def of_entries(store: Store, file: EntriesFile) -> dict[str, str]:
    """Returns the remark for each disputed entry of `file`, by the entry's comparable form."""
    state = store.state
    latest = {
        folded(meant.old): said
        for id, meant in state.queue.diverted.items()
        if meant.old and meant.file == file.name and _disputes(store, id)
        if (said := remark(store, state.notes[id]))
    }
    claims = {entry: latest.get(folded(entries.recorded(entry))) for entry in file.entries if latest}
    return {comparable(entry): said for entry, said in claims.items() if said}


def owners_turn(store: Store, note: Note) -> Turn | None:
    """Finds the turn behind `note`, if its prompt is the owner's own and fit to be shown unasked."""
    turns = store.turns_behind(note.id)
    return next((turn for turn in turns if _is_owners(store, turn) and turn.class_ != "secret"), None)


def is_vouched(store: Store, session: Session, args: Args, approved: bool) -> bool:
    """Tells whether the owner stands behind a write: its host says so, or it is in their own sentences."""
    if not isinstance(args, TakeNote):
        return approved
    if approved or not session.owner_spoke:
        return approved and not session.quarantined
    wanted = folded(args.text).rstrip(".")
    return any(
        sentences.repeats(args.text, sentences.of(turn.user))
        for turn in store.logs.turns(session.turns[-QUOTABLE_TURNS:])
        if wanted in folded(turn.user) and _is_owners(store, turn)
    )


def _is_owners(store: Store, turn: Turn) -> bool:
    labels = store.state.labels_of(turn)
    return labels.owners_words and bool(turn.user.strip()) and not labels.withdrawn


def remark(store: Store, note: Note) -> str:
    """Words what goes before a text that `note` disputes, if the owner spoke. It holds no word of `note`."""
    if not (turn := owners_turn(store, note)):
        return ""
    if not sanitizer.flag(words := inline(turn.user, LONGEST_WORDS)):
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
