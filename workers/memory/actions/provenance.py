"""`why`: where an entry or a note came from, and how it has been used."""

import trio

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import views
from boxmaker.bxcore.protocol.messages import NOTES
from boxmaker.bxcore.protocol.records import Edit, Note
from boxmaker.bxcore.text import folded
from boxmaker.workers.memory.actions import lookup
from boxmaker.workers.memory.rules import entries
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.recall_log import RecallLog

MOST_EXPLAINED = 200


async def why(store: Store, text: str) -> list[views.Provenance]:
    needle, state = folded(text), store.state
    if not needle:
        raise Failure(Code.BAD_REQUEST, "give some words of the entry or note to look for")
    counts = await trio.to_thread.run_sync(_recall_counts, store.recalls)

    def provenance(file: str, text: str, note: Note | None, latest: Edit | None) -> views.Provenance:
        author = state.authors.get((file, text))
        edit = store.logs.edits([author])[0] if author else latest
        promoted = edit.promotes if edit and not note else []
        sources = [state.notes[id] for id in promoted if id in state.notes]
        tallies = [counts[source.id] for source in ([note] if note else sources) if source.id in counts]
        total, last = sum(number for number, _ in tallies), max((time for _, time in tallies), default=None)
        return views.Provenance(
            file, text, note, edit, None if latest == edit else latest, sources, total, last
        )

    found = [
        provenance(name, shown, None, lookup.origin(store, name, shown))
        for name, file in store.identity.items()
        for shown in map(entries.recorded, file.entries)
        if needle in folded(shown)
    ]
    notes = [
        note
        for note in state.notes.values()
        if (len(text) >= lookup.SHORTEST_ID and note.id.startswith(text)) or needle in folded(note.text)
    ]
    if len(found) + len(notes) > MOST_EXPLAINED:
        raise Failure(
            Code.TOO_LARGE, f"{len(found) + len(notes)} entries and notes match; give more of the text"
        )
    for note in notes:
        found.append(provenance(NOTES, note.text, note, store.logs.edits([state.note_origins[note.id]])[0]))
    return found


def _recall_counts(log: RecallLog) -> dict[str, tuple[int, str]]:
    counts: dict[str, tuple[int, str]] = {}
    for recall in log.recalls():
        for id in {hit.id for hit in recall.hits if hit.id}:
            number, last = counts.get(id, (0, ""))
            counts[id] = number + 1, max(last, recall.time)
    return counts
