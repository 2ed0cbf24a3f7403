"""Reads the data exports of ChatGPT and Claude.ai: a zip file, its folder, or its `conversations.json`."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import IO, Any

import ijson  # type: ignore[import-untyped]

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.text import open_text
from boxmaker.bxctl.capture.projects import project_of
from boxmaker.bxctl.importing.chats import Chat, chat_of
from boxmaker.bxctl.importing.items import (
    OPENING,
    Findings,
    ImportItem,
    ImportRun,
    LeftOut,
    note_item,
    opening_of,
)
from boxmaker.bxctl.importing.passages import MarkdownDocument
from boxmaker.bxctl.link.connection import session_id

_READ = re.compile(r"(conversations(-\d+)?|memories)\.json")
_TELLING = re.compile(r'"(mapping|chat_messages|conversations_memory)"\s*:')
_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)  # the last: it wants a password


def is_chat_export(path: Path) -> bool:
    if path.is_dir():
        return any(map(is_chat_export, filter(Path.is_file, path.glob("conversations*.json"))))
    if path.suffix.lower() == ".zip" and path.is_file():
        try:
            with zipfile.ZipFile(path) as archive:
                return any(_READ.fullmatch(PurePath(name).name) for name in archive.namelist())
        except _DAMAGED_ZIP:
            raise Failure(Code.BAD_REQUEST, f"{path} is not a whole zip file; download it again") from None
    return path.suffix.lower() == ".json" and bool(_TELLING.search(opening_of(path)))


def read_chat_export(path: Path, run: ImportRun) -> Findings:
    project = project_of(run.folder)
    if path.is_dir():
        for file in sorted(path.iterdir()):
            if file.suffix == ".json" and is_chat_export(file):
                yield from read_chat_export(file, run)
            else:
                yield LeftOut(str(file), "a part of the export that holds no conversation")
    elif path.suffix.lower() != ".zip":
        yield from _read(str(path), path.open("rb"), project)
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                for name in sorted(archive.namelist()):
                    if _READ.fullmatch(PurePath(name).name):
                        yield from _read(f"{path}/{name}", archive.open(name), project)
                    elif not name.endswith("/"):
                        yield LeftOut(f"{path}/{name}", "a part of the export that holds no conversation")
        except _DAMAGED_ZIP as error:
            raise Failure(Code.BAD_REQUEST, f"{path} cannot be unpacked ({error})") from None


def _read(name: str, file: IO[bytes], project: str | None) -> Findings:
    omitted = Counter[str]()
    for number, record in enumerate(_records(name, file), 1):
        try:
            if "conversations_memory" in record:
                yield from _memories(name, record, project)
                continue
            chat = chat_of(record)
        except (KeyError, TypeError, AttributeError):
            yield LeftOut(f"{name} (number {number})", "a conversation in a form that is not known")
        else:
            omitted += chat.omitted
            yield from _turns(f"{name} (number {number})", chat, project)
    yield from (LeftOut(f"{name} ({number} of them)", what) for what, number in omitted.items())


def _records(name: str, file: IO[bytes]) -> Iterator[Any]:
    """Yields the conversations one by one, so that only one is in memory."""
    with open_text(file) as stream:
        is_list = stream.read(OPENING).lstrip().startswith("[")
        stream.seek(0)
        chunks = _chunks(name, stream)
        reader = SimpleNamespace(read=lambda size: next(chunks, b"") if size else b"")
        try:
            yield from ijson.items(reader, "item" if is_list else "", use_float=True)
        except ijson.JSONError as error:
            cause = str(error).strip().partition("\n")[0]
            raise Failure(Code.BAD_REQUEST, f"{name} is damaged or cut short ({cause})") from None


def _chunks(name: str, stream: IO[str]) -> Iterator[bytes]:
    while chunk := stream.read(OPENING):
        while "\\" in chunk[-12:] and (more := stream.read(12)):  # so that no escape is cut in two
            chunk += more
        if text.undecoded_line(chunk):
            raise Failure(Code.BAD_REQUEST, f"{name} is not UTF-8; import the file as it was downloaded")
        yield text.mended(chunk).encode()


def _turns(place: str, chat: Chat, project: str | None) -> Findings:
    common = {"op": "turn", "session": session_id(chat.session), "project": project, "from_owner": True}
    for turn in chat.turns:
        if turn.prompt or turn.replies:
            said = {"user": turn.prompt, "reply": "\n\n".join(turn.replies) or None, "time": turn.time}
            key = f"message-{text.digest(str(turn.id))}"
            yield ImportItem(place, common | said | {"key": key, "untrusted": chat.browsed})


def _memories(name: str, record: dict[str, Any], project: str | None) -> Findings:
    """Yields what Claude.ai has noted of its user, and of each of their projects there."""
    texts = [(record["conversations_memory"], "", project)]
    texts += [(it["content"], PurePath(it["path"]).stem, project) for it in record.get("memory_files") or []]
    for id, content in (record.get("project_memories") or {}).items():
        texts.append((content, "", project or f"claude.ai/project-{text.digest(id, length=6)}"))
    for content, subject, its_project in texts:
        document = MarkdownDocument(content or "", date.today(), subject)
        yield from (LeftOut(name, what) for _, what in document.omitted)
        yield from (note_item(name, it.text, its_project, it.day) for it in document.passages if it.body)
