"""Takes in an export. The owner's word stands for its labels, so a note keeps its header and its id."""

from msgspec.structs import replace

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.protocol.messages import NOTES, OWNER, Reply
from boxmaker.bxcore.protocol.owner import PutBack
from boxmaker.bxcore.protocol.records import Note
from boxmaker.bxcore.text import comparable, digest
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.actions import writing
from boxmaker.workers.memory.rules import arguments, notes
from boxmaker.workers.memory.store.commit import Store


async def put_back(store: Store, request: PutBack) -> Reply:
    if request.note and not request.entry:
        return await store.change(_put_back_note, request.note, request, files=[store.notes])
    if request.note or not (entry := request.entry):
        raise Failure(Code.BAD_REQUEST, "bad request: give either an entry or a note")
    key = f"{entry.file}-{digest(comparable(entry.text))}"
    owner = store.state.sessions.enter(OWNER)
    return await writing.submit(
        store, writing.Submission(owner, entry, key, imported=True, batch=request.batch)
    )


def _put_back_note(store: Store, given: Note, request: PutBack) -> Reply:
    arguments.check([given.text])
    note = notes.identified(replace(given, text=arguments.trimmed(given.text)))
    written = notes.render(note)
    if notes.parse(written) != [note] or sanitizer.mask(written) != written:
        raise Failure(Code.BAD_REQUEST, "bad request: notes.md cannot hold a note with these labels")
    owner = store.state.sessions.enter(OWNER)
    key = writing.stored_key(owner, f"note-{note.id}")
    if note.id in store.state.notes or writing.first_answer(store, key):
        return Reply(ok=True, text="this note is known already", note=note.id, repeat=True)
    draft = store.draft(owner, "note", key)
    draft.to, draft.notes_added, draft.answer = NOTES, [note], "saved in notes.md"
    draft.imported, draft.batch, draft.withdraws = True, request.batch, [note.id] * request.withdrawn
    return replace(writing.commit(store, draft), note=note.id)
