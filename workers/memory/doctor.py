"""Checks memory for `bxctl doctor`. It changes nothing, so the service may be up or down."""

from collections.abc import Iterator

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Failure, explain
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.process.offline import answer_offline
from boxmaker.bxcore.protocol.control import Checkup, Finding
from boxmaker.bxcore.text import count
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.memory.recall.index import Broken, WordIndex
from boxmaker.workers.memory.rules import block, entries, notes
from boxmaker.workers.memory.state.memory import MemoryState
from boxmaker.workers.memory.store import layout
from boxmaker.workers.memory.store.files import EntriesFile, NotesFile, OwnersFile
from boxmaker.workers.memory.store.logs import Logs

REMEDIES = {
    entries.CONFLICT: "finish the merge, and delete the markers",
    entries.QUARANTINED: "remove it; if it is sound, add it again with `bxctl memory add`",
    entries.FORGOTTEN: "forget it again; to keep it, remove it and add it with `bxctl memory add`",
}


def check_up(question: Checkup) -> list[Finding]:
    home, limits = Home(question.home), question.settings.memory
    try:
        layout.check(home)
        layout.starters(home, question.settings)
    except Failure as failure:
        return [Finding("home", "error", failure.text, "memoryd will not start until this is mended")]
    state = MemoryState()
    logs = _logs(home, state)
    return [
        *_file(OwnersFile(home.memory / "soul.md"), state),
        *_file(EntriesFile(home.memory / "memory.md"), state, limits.memory_limit),
        *_file(EntriesFile(home.memory / "user.md"), state, limits.user_limit),
        *_file(NotesFile(home.memory / "notes.md"), state),
        logs,
        _index(home),
    ]


def _file(file: OwnersFile, state: MemoryState, limit: int = 0) -> Iterator[Finding]:
    try:
        file.look()
        found = file.load() if isinstance(file, NotesFile) else []
    except OSError as error:
        yield _unreadable("files", error)
        return
    troubles = []
    if file.undecoded_line:
        troubles.append((f"line {file.undecoded_line} is not UTF-8", "save the file as UTF-8"))
    said = file.name
    if isinstance(file, EntriesFile):
        said += f": {block.sizes(file.entries, limit)}"
        for number, entry in enumerate(file.entries, 1):
            if (rule := state.entries.broken_rule(entry)) not in (None, entries.UNDECODED):
                remedy = REMEDIES.get(rule or "", "reword or remove it")
                troubles.append((f"entry {number} is left out of the block by {rule}", remedy))
        if over := block.shown(file.entries, limit, state.entries.broken_rule)[1]:
            cause = f"it is past its limit, so the block lacks {count(over, 'entry', 'entries')}"
            troubles.append((cause, "shorten it, or raise its limit in memoryd.toml"))
    elif isinstance(file, NotesFile):
        said += f": {count(len(found), 'note')}"
        if bare := notes.bare_headers(text.decode(file.read())):
            cause = f"{count(bare, 'line')} with `§` and no text below, so never recalled"
            troubles.append((cause, "put a note's text on the line after its `§`"))
        for note in found:
            if note.untrusted and note.session == notes.UNKNOWN_SESSION:
                remedy = f"mend its header, or run `bxctl memory trust {note.id}`"
                troubles.append((f"the note {note.id} has a damaged header, so it is untrusted", remedy))
            if entries.CONFLICT_MARKER.search(note.text):
                troubles.append((f"the note {note.id} holds conflict markers", REMEDIES[entries.CONFLICT]))
            if sanitizer.mask(note.text) != note.text:
                troubles.append((f"the note {note.id} holds a secret", "take the secret out, and change it"))
    elif block.has_conflict(file.content):
        troubles.append(("a merge conflict is left out of the block", REMEDIES[entries.CONFLICT]))
    yield from (Finding("files", "warning", f"{file.name}: {cause}", remedy) for cause, remedy in troubles)
    if not troubles:
        yield Finding("files", "ok", said)


def _logs(home: Home, state: MemoryState) -> Finding:
    try:
        Logs(home).load(state.tell)
    except Failure as failure:
        return Finding("journal", "error", failure.text, "mend that line, or restore a backup")
    except OSError as error:
        return _unreadable("journal", error)
    edits, turns = len(state.history.edits), state.history.turns_by_hour.total()
    return Finding("journal", "ok", f"{count(edits, 'edit')}, {count(turns, 'turn')}")


def _unreadable(area: str, error: OSError) -> Finding:
    return Finding(area, "error", f"cannot read {explain(error)}", "make it a file that you can read")


def _index(home: Home) -> Finding:
    remedy = "memoryd builds it again by itself, and nothing is lost"
    if not any(home.index.rglob("meta.json")):
        return Finding("index", "warning", "there is no index", remedy)
    try:
        for listing in home.index.rglob("meta.json"):
            WordIndex(listing.parent)
    except Broken as error:
        return Finding("index", "warning", f"it is damaged: {error}", remedy)
    return Finding("index", "ok", "its checksums hold")


if __name__ == "__main__":
    answer_offline(check_up)
