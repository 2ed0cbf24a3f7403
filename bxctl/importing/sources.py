"""Recognising what a path holds, and reading it as requests for the agent socket."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from boxmaker.bxcore import text
from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxctl.hosts.claude_code.transcripts import (
    Transcript,
    fingerprint,
    subagent_files,
    untrusted_among,
)
from boxmaker.bxctl.hosts.outbox import Outbox, clipped
from boxmaker.bxctl.hosts.policy import Policy
from boxmaker.bxctl.hosts.projects import project_of
from boxmaker.bxctl.importing.documents import hermes_entries, markdown_items

HERMES_FILES = {"MEMORY.md": "memory.md", "USER.md": "user.md"}
MARKDOWN_ENDINGS = (".md", ".markdown")

Progress = Callable[[list[Any], str], Iterable[Any]]


@dataclass
class ImportItem:
    place: str  # FILE:LINE
    request: dict[str, Any]

    @property
    def is_turn(self) -> bool:
        return bool(self.request["op"] == "turn")

    @property
    def texts(self) -> list[str]:
        request = self.request
        return [request["user"], request["reply"] or ""] if self.is_turn else [request["args"]["text"]]


@dataclass
class ImportSource:
    kind: str
    items: list[ImportItem] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def read_source(path: Path, outbox: Outbox, progress: Progress) -> ImportSource:
    policy = Policy(outbox.link.home)
    if not path.exists():
        raise Failure(Code.NOT_FOUND, f"{path} does not exist")
    if path.is_dir():
        memories = path if path.absolute().name == "memories" else path / "memories"
        if any((memories / name).exists() for name in HERMES_FILES):
            return _hermes_home(memories)
        if (path / "config.yaml").exists():
            raise Failure(Code.NOT_FOUND, f"{path} has no memories/MEMORY.md or memories/USER.md to import")
        folder = path / "projects" if (path / "projects").is_dir() else path
        if files := sorted(folder.rglob("*.jsonl")):
            return _transcripts(progress(files, "reading"), policy, outbox)
    elif path.suffix.lower() == ".jsonl":
        return _transcripts([path, *subagent_files(path)], policy, outbox)
    elif path.suffix.lower() in MARKDOWN_ENDINGS:
        return _markdown(path, policy)
    raise Failure(
        Code.BAD_REQUEST,
        f"{path} is not a Hermes home (with memories/MEMORY.md or USER.md), a Markdown file (.md) "
        "or a folder of Claude Code transcripts (.jsonl)",
    )


def _write(place: str, session: str, args: dict[str, str], project: str | None = None) -> ImportItem:
    # Keyed by the words alone, so that a file which was moved, reordered or saved anew adds nothing.
    key = f"{args.get('file', 'note')}-{fingerprint(args['text'])}"
    return ImportItem(
        place, {"op": "memory", "session": session, "project": project, "args": args, "key": key}
    )


def _hermes_home(memories: Path) -> ImportSource:
    source = ImportSource("hermes")
    for name, file in HERMES_FILES.items():
        if (path := memories / name).exists():
            for line, entry in hermes_entries(text.read_text(path)):
                args = {"action": "add", "file": file, "text": entry}
                source.items.append(_write(f"{path}:{line}", "import:hermes", args))
    if (soul := memories.absolute().parent / "SOUL.md").exists():
        source.remarks.append(f"{soul} was left: only you write memory/soul.md, so copy what you want of it")
    return source


def _markdown(path: Path, policy: Policy) -> ImportSource:
    folder = _folder_described_by(path.absolute(), policy)
    if policy.ignores(folder):
        raise Failure(
            Code.NOT_ALLOWED, f"{folder} is under `ignore` in hosts.toml, which keeps it out of memory"
        )
    project = project_of(folder)
    session = "import:notes"
    if project:  # a session has one project
        session += f":{re.sub(r'[^A-Za-z0-9._-]', '', project)[:64]}-{text.digest(project, length=6)}"
    items = [
        _write(f"{path}:{line}", session, {"action": "note", "text": item}, project)
        for line, item in markdown_items(text.read_text(path))
    ]
    return ImportSource("markdown", items)


def _folder_described_by(path: Path, policy: Policy) -> str | Path:
    """Claude Code keeps a project's memory beside that project's transcripts, which say where it is."""
    if path.parent.name == "memory" and path.parent.parent.parent.name == "projects":
        for transcript in sorted(path.parent.parent.glob("*.jsonl")):
            for folder in Transcript(transcript, policy).folders:
                return folder
    return path.parent


def _transcripts(files: Iterable[Path], policy: Policy, outbox: Outbox) -> ImportSource:
    source = ImportSource("transcripts")
    transcripts: dict[Path, Transcript] = {}
    for path in files:
        try:
            transcripts[path] = transcript = Transcript(path, policy)
        except OSError as error:
            source.remarks.append(f"passed over {explain(error)}")
            continue
        if broken := transcript.broken_lines:
            lines = text.count(len(broken), "line")
            source.remarks.append(f"{path}:{broken[0]}: passed over {lines} that could not be read")
    if not any(transcript.sessions for transcript in transcripts.values()):
        raise Failure(Code.BAD_REQUEST, "none of the .jsonl files there is a Claude Code transcript")
    untrusted = untrusted_among(transcripts.values())
    ignored = 0
    for path, transcript in transcripts.items():
        if any(map(policy.ignores, transcript.folders)):
            ignored += 1
            continue
        project = project_of(next(iter(transcript.folders), None))
        for exchange in transcript.exchanges:
            parent = path.with_name(f"{exchange.session}.jsonl")
            if parent != path and parent in transcripts:
                continue  # a fork's copy of a turn that comes with the parent
            request = clipped(exchange.request(project)) | {"untrusted": transcript in untrusted}
            if exchange is transcript.exchanges[-1]:
                waiting = outbox.read(f"{exchange.session}.prompt")
                if waiting and waiting.get("key") == request["key"]:
                    continue  # still under way: the hook will store it with its whole reply
            source.items.append(ImportItem(f"{path}:{exchange.line}", request))
    if ignored:
        source.remarks.append(f"left out {text.count(ignored, 'transcript')} under `ignore` in hosts.toml")
    return source
