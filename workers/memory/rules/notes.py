"""Reads, writes and changes `notes.md`. Pure."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, get_args

from msgspec.structs import replace

from boxmaker.bxcore import times
from boxmaker.bxcore.protocol.messages import CLASS_RANK, OWNER, SESSION_PATTERN, Class
from boxmaker.bxcore.protocol.records import Edit, Kind, Note, Source, Turn
from boxmaker.bxcore.text import comparable, digest, encodable
from boxmaker.workers.memory.rules.entries import recorded
from boxmaker.workers.memory.sanitizer.structure import MARKER_LINE

ID_LENGTH = 12
NO_TIME = "-"
UNKNOWN_SESSION = "unknown"
# By a hash of header and text, so that a change to one note need not parse them all.
KnownIds = dict[int, str]

_KINDS = {f"learnt {kind}": kind for kind in get_args(Kind)}
_KNOWN_FIELDS = (*CLASS_RANK, "untr", "project", "supersedes", "also-supersedes", "pinned", *_KINDS)
_LEAD = re.compile(
    rf"§\s*(noted|moved|dropped)\s+(\S+)\s+in\s+session\s+({SESSION_PATTERN})(?:\s+from\s+(memory\.md|user\.md))?"
)
# What `§` and `·` decode to when the file was saved in a Windows code page.
_CODE_PAGE_MARKS = re.compile("^\udca7|(?<= )\udcb7(?= )", re.MULTILINE)


def identified(note: Note) -> Note:
    # Without regard to spacing, which an editor may tidy on saving.
    return replace(note, id=digest(note.time, note.session, comparable(note.text), length=ID_LENGTH))


def unique(note: Note, *taken: Container[str]) -> Note:
    """Returns a new note with its id. Its twin of the same millisecond moves it to the next."""
    # A moved entry of the owner's could hold a line that reads as a header here.
    note = identified(replace(note, text=escaped(note.text)))
    while any(note.id in ids for ids in taken):
        note = identified(replace(note, time=times.stamp(times.parse(note.time) + timedelta(milliseconds=1))))
    return note


def join(draft: Edit, note: Note, taken: Container[str]) -> Note:
    """Adds a new note to a draft, and returns it with its id."""
    draft.notes_added.append(note := unique(note, taken, [other.id for other in draft.notes_added]))
    return note


def learnt(kind: Kind, text: str, turn: Turn, sources: list[Source]) -> Note:
    """Makes a note with the time and the labels of a turn, so that old history does not pass for new."""
    note = Note(id="", time=turn.time, session=turn.session, kind=kind, text=text, sources=sources)
    return replace(note, class_=turn.class_, project=turn.project)


def escaped(text: str) -> str:
    # The backslash disarms a leading `§`, and the second space a header that has lost it.
    return MARKER_LINE.sub(lambda line: "\\" + line[0].replace(" in session ", " in  session "), text)


def render(note: Note, *own_fields: str) -> str:
    lead = f"§ {note.how} {note.time or NO_TIME} in session {note.session}"
    fields = [f"{lead} from {note.source}"] if note.source else [lead, note.class_]
    optional = {
        "untrusted": note.untrusted,
        f"project {note.project}": note.project,
        f"supersedes {note.supersedes}": note.supersedes,
        f"also-supersedes {' '.join(note.also_supersedes)}": note.also_supersedes,
        "pinned": note.pinned,
        f"learnt {note.kind}": note.kind,
    }
    fields += (field for field, applies in optional.items() if applies)
    return f"{' · '.join([*fields, *own_fields])}\n{note.text}\n"


def parse(content: str, known: KnownIds | None = None) -> list[Note]:
    """Returns the notes in file order, with their texts as written."""
    found = {} if known is None else known
    notes = []
    for header, text, _ in _stretches(content):
        if text:
            notes.append(note := identified(_read(header, text)))
            found[hash((header, text))] = note.id
    return notes


def bare_headers(content: str) -> int:
    """Counts how many header lines have no text below them, such as a note typed on the line of its `§`."""
    return sum(not text and written.strip() not in ("", "§") for _, text, written in _stretches(content))


def headers(content: str) -> list[str]:
    return MARKER_LINE.findall(content)


def difference(known: Mapping[str, Note], found: Sequence[Note]) -> tuple[list[Note], list[Note]]:
    """Returns what left and what came, as the journal may hold them. A changed note is in both."""
    current = {note.id: note for note in reversed(found)}  # of two copies, the first counts
    for id, note in current.items():
        if id in known:
            note.sources, note.again = known[id].sources, known[id].again
    changed = {
        id: copy
        for id, note in reversed(current.items())
        if note != known.get(id) and (copy := _recorded(note)) != known.get(id)
    }
    return [note for id, note in known.items() if id not in current or id in changed], list(changed.values())


def _recorded(note: Note) -> Note:
    project, supersedes = (name and recorded(name) for name in (note.project, note.supersedes))
    return replace(note, text=recorded(note.text), project=project, supersedes=supersedes)


def laundered(removed: Sequence[Note], added: Sequence[Note]) -> list[Note]:
    """Finds the trusted notes that have swallowed an untrusted one, as when its header is deleted."""
    lost: dict[str, list[Note]] = {}
    # Of the lost texts, by their first word: each place then costs a look-up.
    lengths: dict[str, set[int]] = {}
    for note in removed:
        if note.untrusted and (text := comparable(note.text)):
            lost.setdefault(text, []).append(note)
            lengths.setdefault(text.partition(" ")[0], set()).add(len(text))

    def has_swallowed(note: Note) -> bool:
        text, start = comparable(note.text), 0
        for word in text.split(" "):
            for length in lengths.get(word, ()):
                olds = lost.get(text[start : start + length])
                # One that starts with the lost text is that note, under a header that the owner has chosen.
                if olds and (start or not any(note.time in ("", old.time) for old in olds)):
                    return True
            start += len(word) + 1
        return False

    return [note for note in added if lost and not note.untrusted and has_swallowed(note)]


def ids_in(content: str, known: KnownIds) -> list[str]:
    return [id for header, text, _ in _stretches(content) if (id := _id_of(header, text, known))]


def ids_holding(content: str, holds: Callable[[str], bool], known: KnownIds) -> set[str]:
    return {_id_of(header, text, known) for header, text, _ in _stretches(content) if holds(text)}


def patch(content: str, removed: Sequence[Note], added: Sequence[Note], known: KnownIds | None = None) -> str:
    """Makes a change to `content`, even if it was made already. Other notes keep their lines."""
    gone = {note.id: note for note in removed}
    coming = {note.id: note for note in added}
    parts, seen, known = [], set(), {} if known is None else known
    for header, text, written in _stretches(content):
        id = _id_of(header, text, known)
        if id in gone and id in coming:
            new = coming[id]
            # Where only the header changes, the text stays as written: the journal's may be masked.
            text = text if new.text == gone[id].text else new.text
            own = _own_fields(written) if _read(header, text).time else ()
            written = render(replace(new, text=text), *own)
        elif id in gone:
            continue
        seen.add(id)
        parts.append(written if written.endswith("\n") or not written else written + "\n")
    parts += [render(note) for note in added if note.id not in seen and note.id not in gone]
    return "".join(parts)


def _id_of(header: str, text: str, known: KnownIds) -> str:
    if text and (key := hash((header, text))) not in known:
        known[key] = identified(_read(header, text)).id
    return known[key] if text else ""


def _own_fields(written: str) -> list[str]:
    """Returns the fields that the owner has added to a header."""
    fields = (field.strip() for field in written.partition("\n")[0].split("·")[1:])
    return [field for field in fields if field and not field.lower().startswith(_KNOWN_FIELDS)]


def without_torn_tail(data: bytes, appended: Sequence[Note]) -> bytes:
    """Returns the file's bytes without the part of a note that an interrupted append left."""
    data = data.rstrip(b"\0")  # some file systems grow a file before they fill it
    for note in appended:
        whole = render(note).encode()
        header = whole.partition(b"\n")[0]
        for start in (data.rfind(header), data.rfind(b"\n") + 1):  # torn in its text, or in its header
            if start >= 0 and len(data) - start < len(whole) and whole.startswith(data[start:]):
                return data[:start]
    return data


def _stretches(content: str) -> Iterator[tuple[str, str, str]]:
    """Yields each header with its text, and the two as they are written."""
    if "\udca7" in content:
        content = _CODE_PAGE_MARKS.sub(lambda mark: "§" if mark[0] == "\udca7" else "·", content)
    header, start, body = "", 0, 0
    for marker in (*MARKER_LINE.finditer(content), None):
        end = marker.start() if marker else len(content)
        yield header, content[body:end].strip(), content[start:end]
        if marker:
            header, start, body = marker[0], marker.start(), marker.end()


def _read(header: str, text: str) -> Note:
    lead, *fields = (field.strip() for field in encodable(header).split("·"))
    if lead == "§" and not fields:
        return Note(id="", time="", session=OWNER, text=text)
    try:
        return Note(id="", text=text, **_header_fields(lead, fields))
    except ValueError:
        # Nobody knows any more where this text came from.
        class_: Class = "secret" if "secret" in header.lower() else "private"
        return Note(id="", time="", session=UNKNOWN_SESSION, class_=class_, untrusted=True, text=text)


def _header_fields(lead: str, fields: list[str]) -> dict[str, Any]:
    match = _LEAD.fullmatch(lead)
    if not match:
        raise ValueError("no header")
    how, time, session, source = match.groups()
    if (how == "noted") == bool(source) or not (source or (fields and fields[0] in CLASS_RANK)):
        raise ValueError("no class or no source")
    named = {words[0]: "".join(words[1:]) for field in fields if (words := field.split(None, 1))}
    return {
        "how": how,
        "time": "" if time == NO_TIME else times.restamp(time),
        "session": session,
        "source": source,
        "class_": "private" if source else fields[0],
        "untrusted": any(name.lower().startswith("untr") for name in named),  # a slip must not clear the mark
        "project": named.get("project") or None,
        "supersedes": named.get("supersedes") or None,
        "also_supersedes": re.findall(rf"\b[0-9a-f]{{{ID_LENGTH}}}\b", named.get("also-supersedes", "")),
        "pinned": "pinned" in named,
        "kind": _KINDS.get(f"learnt {named.get('learnt')}"),
    }
