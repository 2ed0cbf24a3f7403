"""The format of `notes.md`, and changes to it. Pure."""

import re
from collections.abc import Container, Iterator, Sequence
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from boxmaker.bxcore import times
from boxmaker.bxcore.messages import CLASS_RANK, OWNER, SESSION_PATTERN
from boxmaker.bxcore.records import Note
from boxmaker.bxcore.text import comparable, digest, encodable
from boxmaker.workers.memory.markers import MARKER_LINE

ID_LENGTH = 12
NO_TIME = "-"
UNKNOWN_SESSION = "unknown"

_LEAD = re.compile(
    rf"§\s*(noted|moved|dropped)\s+(\S+)\s+in\s+session\s+({SESSION_PATTERN})(?:\s+from\s+(memory\.md|user\.md))?"
)
# What `§` and `·` decode to when the file was saved in a Windows code page.
_CODE_PAGE_MARKS = re.compile("^\udca7|(?<= )\udcb7(?= )", re.MULTILINE)


def identified(note: Note) -> Note:
    # Without regard to spacing, which an editor may tidy on saving.
    return replace(note, id=digest(note.time, note.session, comparable(note.text), length=ID_LENGTH))


def unique(note: Note, *taken: Container[str]) -> Note:
    """A new note with its id. Its twin of the same millisecond moves it to the next."""
    # A moved entry of the owner's could hold a line that reads as a header here.
    note = identified(replace(note, text=_escaped(note.text)))
    while any(note.id in ids for ids in taken):
        note = identified(replace(note, time=times.stamp(times.parse(note.time) + timedelta(milliseconds=1))))
    return note


def _escaped(text: str) -> str:
    # The backslash disarms a leading `§`, and the second space a header that has lost it.
    return MARKER_LINE.sub(lambda line: "\\" + line[0].replace(" in session ", " in  session "), text)


def render(note: Note) -> str:
    lead = f"§ {note.how} {note.time or NO_TIME} in session {note.session}"
    fields = [f"{lead} from {note.source}"] if note.source else [lead, note.class_]
    if note.untrusted:
        fields.append("untrusted")
    if note.project:
        fields.append(f"project {note.project}")
    if note.supersedes:
        fields.append(f"supersedes {note.supersedes}")
    return f"{' · '.join(fields)}\n{note.text}\n"


def parse(content: str) -> list[Note]:
    """The notes in file order, with their texts as written."""
    return [note for note, _ in _sections(content) if note]


def headers(content: str) -> list[str]:
    return MARKER_LINE.findall(content)


def patch(content: str, removed: Sequence[Note], added: Sequence[Note]) -> str:
    """`content` with a change made to it, even if it was made already. Other notes keep their lines."""
    gone = {note.id for note in removed}
    coming = {note.id: note for note in added}
    parts, seen = [], set()
    for note, written in _sections(content):
        if note and note.id in gone and note.id in coming:
            # Only the header changes: the journal's copy of the text may be masked.
            written = render(replace(coming[note.id], text=note.text))
        elif note and note.id in gone:
            continue
        if note:
            seen.add(note.id)
        parts.append(written if written.endswith("\n") or not written else written + "\n")
    parts += [render(note) for note in added if note.id not in seen and note.id not in gone]
    return "".join(parts)


def without_torn_tail(data: bytes, appended: Sequence[Note]) -> bytes:
    """The file's bytes without the part of a note that an interrupted append left."""
    data = data.rstrip(b"\0")  # some file systems grow a file before they fill it
    for note in appended:
        whole = render(note).encode()
        header = whole.partition(b"\n")[0]
        for start in (data.rfind(header), data.rfind(b"\n") + 1):  # torn in its text, or in its header
            if start >= 0 and len(data) - start < len(whole) and whole.startswith(data[start:]):
                return data[:start]
    return data


def _sections(content: str) -> Iterator[tuple[Note | None, str]]:
    """Each stretch of the file as written, with the note that it holds if it has any text."""
    if "\udca7" in content:
        content = _CODE_PAGE_MARKS.sub(lambda mark: "§" if mark[0] == "\udca7" else "·", content)
    header, start, body = "", 0, 0
    for marker in (*MARKER_LINE.finditer(content), None):
        end = marker.start() if marker else len(content)
        text = content[body:end].strip()
        yield identified(_read(header, text)) if text else None, content[start:end]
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
        secret = "secret" in header.lower()
        return Note(
            id="",
            time="",
            session=UNKNOWN_SESSION,
            class_="secret" if secret else "private",
            untrusted=True,
            text=text,
        )


def _header_fields(lead: str, fields: list[str]) -> dict[str, Any]:
    match = _LEAD.fullmatch(lead)
    if not match:
        raise ValueError("no header")
    how, time, session, source = match.groups()
    if (how == "noted") == bool(source) or not (source or (fields and fields[0] in CLASS_RANK)):
        raise ValueError("no class or no source")
    named = dict(field.replace("\u00a0", " ").partition(" ")[::2] for field in fields)
    return {
        "how": how,
        "time": "" if time == NO_TIME else times.stamp(times.parse(time)),
        "session": session,
        "source": source,
        "class_": "private" if source else fields[0],
        "untrusted": any(name.lower().startswith("untr") for name in named),  # a slip must not clear the mark
        "project": named.get("project", "").strip() or None,
        "supersedes": named.get("supersedes", "").strip() or None,
    }
