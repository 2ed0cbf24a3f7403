"""Takes in an export. The owner's word stands for its labels, so a note keeps its header and its id."""

from collections.abc import Sequence

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol import views
from boxmaker.bxcore.protocol.messages import OWNER, Add, Reply
from boxmaker.bxcore.protocol.owner import PutBack
from boxmaker.bxcore.protocol.records import Edit, Erasure, Meant, Note, Source
from boxmaker.bxcore.text import comparable, digest
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import queries, turns, writing
from boxmaker.workers.memory.rules import arguments, notes
from boxmaker.workers.memory.rules.lineage import Ref
from boxmaker.workers.memory.store.commit import Store
from boxmaker.workers.memory.store.logs import TURN

KNOWN = Reply(ok=True, text="this is known already", repeat=True)


def lineages(store: Store, forgotten_only: bool) -> views.Lineages:
    state = store.state
    # Those of formats 1 and 2 list no keys.
    erased = store.logs.read(seq for forget in store.forgets() if not forget.keys for seq in forget.records)
    found = views.Lineages(sorted(state.history.forgotten | {record.key for record in erased if record.key}))
    if forgotten_only:
        return found
    for id, note in state.notes.items():
        found.sources[id] = _names(store, note.sources, state.lineage.behind(id))
        found.again[id] = _names(store, note.again)
    for file in store.identity:
        for entry in queries.file_view(store, file).entries:
            behind = state.lineage.behind((state.entries.authors[file, entry.text], entry.text))
            found.sources[entry.key] = _names(store, [], behind)
    return found


def _names(store: Store, sources: list[Source], behind: Sequence[Ref] = ()) -> list[str]:
    """Names notes and turns as any home knows them. A turn's key is followed by the place of a quote."""
    quotes = [(source.turn, source.quote or ()) for source in sources if source.turn]
    quotes += [(seq, ()) for seq in behind if isinstance(seq, int) and seq not in dict(quotes)]
    keys = {turn.seq: turn.lasting_key for turn in store.logs.turns(dict(quotes))}
    named = [":".join([keys[seq], *map(str, place)]) for seq, place in quotes if seq in keys]
    return named + [id for id in behind if isinstance(id, str)]


def _sources(store: Store, names: list[str]) -> list[Source]:
    """Reads what `_names` wrote, leaving out what this home does not have."""
    found = []
    for key, *place in (name.split(":") for name in names):
        if key in store.state.notes:
            found.append(Source(note=key))
        elif store.logs.kinds[seq := store.state.history.find_key(key)] == TURN:
            found.append(Source(turn=seq, quote=(int(place[0]), int(place[1])) if place else None))
    return found


async def put_back(store: Store, request: PutBack) -> Reply:
    if turn := request.turn:
        session = turns.enter(store, turn)
        return await turns.report(store, session, replace(turn, imported=True, batch=request.batch))
    if request.note:
        return await store.change(_put_back_note, request.note, request, files=[store.notes])
    if request.entry:
        return await store.change(_put_back_entry, request.entry, request)
    return await store.change(_keep_out, sorted(set(request.forgotten) - store.state.history.forgotten))


def _keep_out(store: Store, keys: list[str]) -> Reply:
    if not keys:
        return KNOWN
    draft = store.owners_draft("forget", "what the export forgot stays out", to="everywhere")
    return writing.commit(store, replace(draft, erases=Erasure(keys=keys)))


def _put_back_entry(store: Store, entry: Add, request: PutBack) -> Reply:
    owner = store.state.sessions.enter(OWNER)
    key = writing.stored_key(owner, f"{entry.file}-{digest(comparable(entry.text))}")
    if writing.first_answer(store, key) or writing.first_answer(store, request.key):
        return KNOWN
    draft = store.draft(owner, "add", key)
    draft.imported, draft.batch = True, request.batch
    if not isinstance(writing.decide(store, draft, entry, review=False), Edit):
        return KNOWN
    if not draft.added:
        setting = f"memory.{entry.file.removesuffix('.md')}_limit"
        raise Failure(Code.TOO_LARGE, f"{entry.file} is full; raise `{setting}`, and run the import again")
    draft.added[0].sources = _sources(store, request.sources)
    return writing.commit(store, draft)


def _put_back_note(store: Store, given: Note, request: PutBack) -> Reply:
    arguments.check([given.text])
    note = notes.identified(replace(given, text=arguments.trimmed(given.text)))
    written = notes.render(note)
    if notes.parse(written) != [note] or sanitizer.mask(written) != written:
        raise Failure(Code.BAD_REQUEST, "bad request: notes.md cannot hold a note with these labels")
    owner = store.state.sessions.enter(OWNER)
    key = writing.stored_key(owner, f"note-{note.id}")
    is_known = note.id in store.state.notes or note.id in store.state.history.forgotten
    if is_known or writing.first_answer(store, key):
        return KNOWN
    note.sources, note.again = _sources(store, request.sources), _sources(store, request.again)
    draft = store.draft(owner, "note", key)
    draft.notes_added, draft.answer = [note], "saved in notes.md"
    draft.imported, draft.batch, draft.withdraws = True, request.batch, [note.id] * request.withdrawn
    if meant := request.meant:
        draft.meant = [Meant(note.id, meant.file, meant.old and sanitizer.mask(meant.old))]
    return writing.commit(store, draft, names_note=True)
