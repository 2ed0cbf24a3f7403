"""Tells where an entry or a note came from, and how it has been used, for `why`."""

from functools import cache

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import views
from boxmaker.bxcore.protocol.messages import NOTES
from boxmaker.bxcore.protocol.records import Edit, Note
from boxmaker.bxcore.text import folded, shortened
from boxmaker.workers.memory.actions import lookup
from boxmaker.workers.memory.rules import entries
from boxmaker.workers.memory.store.commit import Store

MOST_EXPLAINED = 200
EXCERPT = 200  # characters of a prompt


async def why(store: Store, text: str) -> list[views.Provenance]:
    needle, state = folded(text), store.state
    if not needle:
        raise Failure(Code.BAD_REQUEST, "give some words of the entry or note to look for")
    await store.recalls.count_past()
    uses = store.recalls.uses
    edit_at = cache(lambda seq: store.logs.edits([seq])[0])

    def provenance(file: str, text: str, note: Note | None, latest: Edit | None) -> views.Provenance:
        author = state.entries.authors.get((file, text))
        edit = edit_at(author) if author else latest
        ref = note.id if note else (author or 0, text)
        copied = (state.notes.get(id) for id in state.lineage.behind(ref) if isinstance(id, str))
        sources = list(filter(None, copied))
        tallies = [uses[source.id] for source in ([note] if note else sources) if source.id in uses]
        total = sum(tally.total for tally in tallies)
        last = max((tally.last for tally in tallies), default=None)
        turns = [
            views.TurnExcerpt(turn.session, turn.turn, shortened(turn.user, EXCERPT))
            for turn in store.turns_behind(ref)
        ]
        restored_by = None if latest == edit else latest
        return views.Provenance(file, text, note, edit, restored_by, sources, turns, total, last)

    found = [
        provenance(name, shown, None, lookup.origin(store, name, shown))
        for name, file in store.identity.items()
        for shown in map(entries.recorded, file.entries)
        if needle in folded(shown)
    ]
    notes = [
        note
        for note in ([state.notes[text]] if text in state.notes else state.notes.values())
        if (len(text) >= lookup.SHORTEST_ID and note.id.startswith(text)) or needle in folded(note.text)
    ]
    if (matches := len(found) + len(notes)) > MOST_EXPLAINED:
        raise Failure(Code.TOO_LARGE, f"{matches} entries and notes match; give more of the text")
    for note in notes:
        found.append(provenance(NOTES, note.text, note, edit_at(state.notes.origins[note.id])))
    return found
