"""Claude Code's transcripts. Their format may change, so what is not understood is passed over."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from boxmaker.bxcore import text, times
from boxmaker.bxctl.hosts.context import has_stray_tag, own_words
from boxmaker.bxctl.hosts.link import session_id
from boxmaker.bxctl.hosts.policy import OWN_TOOLS, Policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxmaker.bxctl.hosts.link import Json

_NOT_CONVERSATION = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_INTERRUPTED = "[Request interrupted by user"
_NOT_SPOKEN = (_INTERRUPTED, "This session is being continued from a previous conversation")


def spoken(*blocks: str) -> str:
    """What the owner said, the same whether a hook or a transcript gives the prompt. May be empty."""
    words = "\n".join(filter(None, (own_words(text.unify_line_ends(block)) for block in blocks)))
    if not words and (command := next((b for b in blocks if b.lstrip().startswith("<command-")), None)):
        parts = [
            command.partition(f"<command-{part}>")[2].partition("</command-")[0] for part in ("name", "args")
        ]
        words = own_words(" ".join(parts))
    bare_command = words.startswith("/") and re.fullmatch(r"/[\w:.-]+", words)
    return "" if bare_command or words.startswith(_NOT_SPOKEN) else words


def fingerprint(words: str) -> str:
    return text.digest(text.comparable(text.encodable(words)))


def turn_request(session: str, words: str, occurrence: int, time: str | None, project: str | None) -> Json:
    """The hook and an import arrive at the same key, although neither sees the other's ids or times."""
    key = f"prompt-{fingerprint(words)}-{occurrence}"
    turn = {"op": "turn", "session": session, "user": words, "from_owner": not has_stray_tag(words)}
    return turn | {"time": time, "project": project, "key": key}


class Exchange:
    def __init__(self, session: str, words: str, occurrence: int, time: str | None, line: int) -> None:
        self.session = session  # a fork's transcript starts with exchanges of its parent
        self.words = words
        self.occurrence = occurrence
        self.time = time
        self.line = line
        self.replies: list[str] = []

    def request(self, project: str | None) -> Json:
        reply = "\n\n".join(self.replies) or None
        return turn_request(self.session, self.words, self.occurrence, self.time, project) | {"reply": reply}


class Transcript:
    def __init__(self, path: Path, policy: Policy) -> None:
        self.exchanges: list[Exchange] = []
        self.sessions: dict[str, None] = {}  # as ordered sets
        self.folders: dict[str, None] = {}
        self.prompts: Counter[tuple[str, str]] = Counter()  # by session and fingerprint
        self.read_outside = False
        self.broken_lines: list[int] = []
        self._policy = policy
        # A subagent's transcript lies in SESSION/subagents/. Any line may name another session.
        parent = next((folder.parent.name for folder in path.parents if folder.name == "subagents"), None)
        self.session = session_id(parent or path.stem)
        self._taken: set[str] = set()
        self._open: Exchange | None = None
        lines = text.decode(path.read_bytes()).split("\n")
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    self._take(json.loads(line), number)
            except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
                if number < len(lines):  # one without its newline is still being written
                    self.broken_lines.append(number)
                    self.read_outside = self.read_outside or '"tool_use"' in line

    def _take(self, record: Json, line: int) -> None:
        kind = record.get("type")
        if kind == "attachment" and record["attachment"].get("type") == "queued_command":
            record = record | record["attachment"]  # typed while the agent was at work
            kind, content = "user", record["prompt"]
        elif kind in ("user", "assistant"):
            content = record["message"]["content"]
        else:
            return
        if origin := (record.get("forkedFrom") or record).get("sessionId"):
            self.session = session_id(origin)
        self.sessions[self.session] = None
        if isinstance(folder := record.get("cwd"), str):
            self.folders[folder] = None
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        self.read_outside = self.read_outside or any(map(self._reads_outside, blocks))
        texts = [block["text"] for block in blocks if block.get("type") == "text"]
        said = "\n".join(texts)
        if kind == "user" and (_origin(record) == "peer" or self._policy.brings_outside(said)):
            self.read_outside = True
        if any(map(record.get, _NOT_CONVERSATION)) or any(b.get("type") == "tool_result" for b in blocks):
            return
        if uuid := record.get("uuid"):
            if uuid in self._taken:
                return
            self._taken.add(uuid)
        if kind == "user":
            self._take_prompt(record, texts, line)
        elif self._open and (reply := own_words(said)) and record["message"].get("model") != "<synthetic>":
            self._open.replies.append(reply)

    def _take_prompt(self, record: Json, texts: list[str], line: int) -> None:
        by_owner = _origin(record) == "human"
        said, last = "\n".join(texts), self._open
        if said.startswith("<local-command-std") and last and last.words[0] == "/" and not last.replies:
            self.exchanges.pop()  # a command such as /model, which neither a model nor a hook saw
            self._open = None
        elif said.startswith(("<command-", _INTERRUPTED)) or (last and last.replies and not by_owner):
            self._open = None  # what follows is no reply to the last prompt
        if by_owner and (words := spoken(*texts)):
            self.prompts[key := (self.session, fingerprint(words))] += 1
            self._open = Exchange(self.session, words, self.prompts[key], _time_of(record), line)
            self.exchanges.append(self._open)

    def _reads_outside(self, block: Json) -> bool:
        if not str(block.get("type")).endswith("tool_use"):
            return False
        name, arguments = block["name"], block.get("input") or {}
        recalls_untrusted = name in OWN_TOOLS and bool(arguments.get("include_untrusted"))
        return recalls_untrusted or block["type"] != "tool_use" or self._policy.reads_outside(name, arguments)


def subagent_files(path: Path) -> list[Path]:
    return sorted(path.with_suffix("").glob("**/*.jsonl"))


def untrusted_among(transcripts: Collection[Transcript]) -> set[Transcript]:
    """Those that read outside, or carry a session that did. A subagent reports back what it has read."""
    tainted = {transcript.session for transcript in transcripts if transcript.read_outside}
    return {each for each in transcripts if not tainted.isdisjoint([each.session, *each.sessions])}


def _origin(record: Json) -> object:
    return (record.get("origin") or {}).get("kind", "human")


def _time_of(record: Json) -> str | None:
    try:
        return times.stamp(datetime.fromisoformat(record["timestamp"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
