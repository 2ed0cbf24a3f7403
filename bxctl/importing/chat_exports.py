"""Reads the data exports of ChatGPT and Claude.ai: their zip files, or what was unpacked from those."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import IO, Any

import ijson  # type: ignore[import-untyped]

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.logs import log_of_entries
from boxmaker.bxctl.capture.packed import LARGEST_RECORD, Unpacker
from boxmaker.bxctl.capture.projects import project_of
from boxmaker.bxctl.importing.chats import chat_of, memos_of, time_of
from boxmaker.bxctl.importing.items import Findings, ImportItem, ImportRun, LeftOut, note_item, opening_of
from boxmaker.bxctl.importing.passages import MarkdownDocument
from boxmaker.bxctl.sessions.assembly import PastConversation

_READ = re.compile(r"(?:.*/)?(?:conversations(?:-\d+)?|(?:memories|projects)(?:/[^/.][^/]*)?)\.json")
_PART = re.compile(r"[a-z_]+-\d{3}(?: ?\(\d+\))?\.zip")  # of Claude.ai's export, as a browser saves it
_WANTED_PART = re.compile(r"(?:conversations|memories|projects)-\d+\.zip")
_INNER = re.compile(r"(?i)(?:.*/)?(?!\._|files?[-_])[^/]*\.zip")  # and no upload, whoever wrote that
_MEMORIES = {"conversations_memory", "project_memories", "memory_files"}
_TELLING = re.compile(rf'"(mapping|chat_messages|export_url|{"|".join(_MEMORIES)})"\s*:')
UNREAD = "a part of the export that holds no conversation"
CHUNK = 1 << 16  # characters
DEEPEST = 200  # levels of lists and objects
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def is_chat_export(path: Path) -> bool:
    if path.is_dir():
        return any(map(is_chat_export, filter(Path.is_file, path.glob("conversations*.json"))))
    if _INNER.fullmatch(path.name) and path.is_file():
        with path.open("rb") as file, Unpacker(path).archive(str(path), file, level=1) as archive:
            holds_some = any(_READ.fullmatch(name) or _INNER.fullmatch(name) for name in archive.namelist())
        return holds_some or bool(_PART.fullmatch(path.name))
    opening = opening_of(path) if path.suffix.lower() == ".json" else ""
    return bool(_TELLING.search(opening)) or ('"prompt_template"' in opening and '"uuid"' in opening)


def read_chat_export(path: Path, run: ImportRun) -> Findings:
    if not run.is_new(path):
        return
    if path.is_dir():
        for file in sorted(filter(Path.is_file, path.rglob("*"))):
            is_read = _READ.fullmatch(str(file)) or (file.parent == path and file.suffix == ".json")
            if (is_read or _PART.fullmatch(file.name)) and is_chat_export(file):
                yield from run.each(read_chat_export, [file])
            else:
                yield LeftOut(str(file), UNREAD)
    elif path.suffix.lower() == ".zip":
        with path.open("rb") as zipped:
            yield from _read_zip(str(path), zipped, Unpacker(path), run)
    elif '"export_url"' in (opening := opening_of(path)) and '"data_files"' in opening:
        yield from _read_manifest(path, run)
    else:
        yield from _read(str(path), path.open("rb"), run)


def _read_manifest(path: Path, run: ImportRun) -> Findings:
    """Reads the zip files that Claude.ai's manifest lists, which only a browser can download."""
    parts = [path.with_name(name) for name in dict.fromkeys(_WANTED_PART.findall(opening_of(path)))]
    yield from run.each(read_chat_export, filter(Path.exists, parts))
    named = {top.name for top in run.tops}
    if missing := ", ".join(part.name for part in parts if not part.exists() and part.name not in named):
        remedy = "from the links in it while you are signed in to Claude.ai, and put them beside it"
        raise Failure(Code.NOT_ALLOWED, f"{path} only lists an export; download {missing} {remedy}")


def _read_zip(place: str, file: IO[bytes], unpacker: Unpacker, run: ImportRun, level: int = 1) -> Findings:
    with unpacker.archive(place, file, level) as archive:
        names = sorted({name for name in archive.namelist() if not name.endswith("/")})
        is_wrapper = not any(map(_READ.fullmatch, names))  # else its zip files were attached to a chat
        for name in names:
            if _READ.fullmatch(name):
                yield from _read(f"{place}/{name}", unpacker.member(archive, name), run)
            elif is_wrapper and _INNER.fullmatch(name):
                with unpacker.member(archive, name) as member, tempfile.TemporaryFile() as copy:
                    shutil.copyfileobj(member, copy)  # a packed file is slow to seek in
                    yield from _read_zip(f"{place}/{name}", copy, unpacker, run, level + 1)
            else:
                yield LeftOut(f"{place}/{name}", UNREAD)


def _read(name: str, file: IO[bytes], run: ImportRun) -> Findings:
    omitted, project = Counter[str](), project_of(run.folder)
    for number, record in enumerate(_records_in(name, file), 1):
        place = f"{name} (number {number})"
        try:
            if _MEMORIES & record.keys() or "prompt_template" in record:
                omitted["documents of Claude.ai's projects"] += len(record.get("docs") or [])
                yield from _notes(name, record, project)
            else:
                omitted += (chat := chat_of(record)).omitted
                past = PastConversation(log_of_entries(chat.session, chat.entries), run.policy)
                for _, turn in past.turns():
                    yield ImportItem(place, {**turn, "project": project, "untrusted": chat.browsed})
        except (KeyError, TypeError, AttributeError):
            yield LeftOut(place, "a conversation in a form that is not known")
    yield from (LeftOut(f"{name} ({number} of them)", what) for what, number in (+omitted).items())


def _notes(name: str, record: Json, project: str | None) -> Findings:
    for content, subject, project_id, changed in memos_of(record):
        document = MarkdownDocument((content or "").replace("\r\n", "\n"), date.today(), subject)
        its_project = project or (project_id and f"claude.ai/project-{text.digest(project_id, length=6)}")
        yield from (LeftOut(name, what) for _, what in document.omitted)
        for passage in document.passages:
            if passage.body:
                yield note_item(name, passage.text, its_project, passage.day or time_of(changed))


def _records_in(place: str, file: IO[bytes]) -> Iterator[Any]:
    """Streams the items of a list, so that only one is in memory; or the one value of any other file."""
    with text.open_text(file) as stream:
        reader, builder, depth = _Reader(place, stream), ijson.ObjectBuilder(), 0
        try:
            for position, (event, value) in enumerate(ijson.basic_parse(reader, use_float=True)):
                if event == ("end_array" if position else "start_array") and not depth:
                    continue  # the list around them
                builder.event(event, value)
                if (depth := depth + _STEPS.get(event, 0)) > DEEPEST:
                    raise Failure(Code.TOO_LARGE, f"{place} is nested over {DEEPEST} levels deep")
                if not depth:
                    yield builder.value
                    builder, reader.unfinished = ijson.ObjectBuilder(), 0
        except ijson.JSONError as error:
            cause = str(error).strip().partition("\n")[0]
            raise Failure(Code.BAD_REQUEST, f"{place} is damaged or cut short ({cause})") from None


class _Reader:
    """Gives the parser sound UTF-8, and no more than one record may have."""

    def __init__(self, place: str, stream: IO[str]) -> None:
        self._place, self._stream = place, stream
        self.unfinished = 0  # characters read since the last record ended

    def read(self, size: int) -> bytes:
        if self.unfinished >= LARGEST_RECORD:
            raise Failure(Code.TOO_LARGE, f"{self._place} has a record of over {LARGEST_RECORD >> 20} MiB")
        # Ever more at once, since the parser starts a long string again with each chunk.
        chunk = self._stream.read(size and max(CHUNK, self.unfinished))
        while "\\" in chunk[-12:] and len(chunk) < LARGEST_RECORD and (more := self._stream.read(12)):
            chunk += more  # so that no escape is cut in two
        if text.undecoded_line(chunk):
            raise Failure(Code.BAD_REQUEST, f"{self._place} is not UTF-8; import it as it was downloaded")
        self.unfinished += len(chunk)
        return text.mended(chunk).encode()
