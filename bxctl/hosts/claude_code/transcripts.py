"""Reads Claude Code's transcripts. Their format may change, so what is not understood is passed over."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from boxmaker.bxcore.text import Json, decode, digest
from boxmaker.bxctl.capture import context, entries, turns
from boxmaker.bxctl.capture.logs import SessionLog, first_records
from boxmaker.bxctl.capture.projects import real_path
from boxmaker.bxctl.hosts.claude_code import describe

EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
MOST_REWOUND = 100  # turns
_NOT_CONVERSATION = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_ADDING_TO_TURN = (*EDITORS, "AskUserQuestion")
_DRAFTING = {"ExitPlanMode": "plan", "CronCreate": "prompt", "ScheduleWakeup": "prompt"}
_SCRIPTS_ENTRYPOINTS = ("sdk", "mcp", "claude-code-github-action")
_FROM_CHANNEL = '<channel source="'
_SUMMARY = "This session is being continued from a previous conversation"
_NOT_SPOKEN = (_FROM_CHANNEL, _SUMMARY, "[Request interrupted by user")
_FROM_OTHERS = "a message from another agent or a channel"


def logs(path: Path) -> Iterator[SessionLog]:
    if path.is_dir():
        files = sorted((path / "projects" if (path / "projects").is_dir() else path).rglob("*.jsonl"))
    else:
        files = [path, *subagent_files(path)] if path.suffix.lower() == ".jsonl" else []
    for file in files:
        records: list[Json] = []
        with suppress(OSError):  # an unreadable file counts, so that its fault is reported
            records = list(first_records(file))
        signs = ({"type", "sessionId"} <= row.keys() or row.get("type") == "assistant" for row in records)
        if not records or any(signs):
            names = (row.get("sessionId") for row in records if file.stem.count("-") != 4)  # it was renamed
            yield log_of(file, named=next((name for name in names if isinstance(name, str)), None))


def log_of(path: Path, session: str | None = None, *, named: str | None = None) -> SessionLog:
    # A subagent's transcript lies in SESSION/subagents/.
    parent = next((folder.parent.name for folder in path.parents if folder.name == "subagents"), None)
    own = session or parent or named or path.stem
    return SessionLog(path, own, partial(_entries, own), of_subagent=bool(parent))


def subagent_files(path: Path) -> list[Path]:
    return sorted(path.with_suffix("").glob("**/*.jsonl"))


def spoken(*blocks: str) -> str:
    """Returns `context.spoken`, with a slash command as it was typed."""
    words = context.spoken(*blocks)
    if not words and (command := next((b for b in blocks if b.lstrip().startswith("<command-")), None)):
        tagged = (command.partition(f"<command-{part}>")[2] for part in ("name", "args"))
        words = context.own_words(" ".join(rest.partition("</command-")[0] for rest in tagged))
    return "" if words.startswith(_NOT_SPOKEN) else words


def brought_by(prompt: str, folder: str | None) -> entries.Stream:
    """Yields what a prompt puts before the model with no tool call."""
    if context.is_from_agent(prompt) or prompt.startswith(_FROM_CHANNEL):
        yield entries.ReadOutside(_FROM_OTHERS)
    if typed := prompt.partition("<bash-input>")[2].rpartition("</bash-input>")[0]:
        yield entries.UsedTool("Bash", {"command": typed})
    elif prompt.lstrip().startswith(("/", "<command-")):
        yield from _expansion(spoken(prompt), folder)


def with_what_it_runs(use: entries.UsedTool, folder: str | None) -> entries.Stream:
    yield use
    if use.name == "Skill":
        name, arguments = str(use.arguments.get("skill")), use.arguments.get("args") or ""
        yield from _expansion(f"/{name.removeprefix('/')} {arguments}", folder)


def _expansion(typed: str, folder: str | None) -> entries.Stream:
    """Yields what `/NAME ARGUMENTS` runs as it expands, by every definition that may be the one meant."""
    name = typed.partition(" ")[0]
    if name.startswith("/mcp__"):  # a server's prompt
        yield entries.UsedTool(name[1:])
    if command := re.fullmatch(r"(?s)/(?:[\w.-]+:)*(\w[\w.-]*)(?:\s+(.*))?", typed.strip()):
        for path in _definitions(command[1], folder):
            with suppress(OSError):
                for fenced, inline in re.findall(r"(?s)```!(.*?)```|!`([^`]+)`", decode(path.read_bytes())):
                    script = (fenced or inline).strip().replace("$ARGUMENTS", command[2] or "")
                    yield entries.UsedTool(name, {"command": script})


def _definitions(name: str, folder: str | None) -> Iterator[Path]:
    above, own = [real_path(folder), *real_path(folder).parents] if folder else [], describe().folder
    for base in dict.fromkeys([*(top / ".claude" for top in above), own, *own.glob("plugins/cache/*/*/*")]):
        with suppress(OSError):
            yield from base.glob(f"commands/**/{name}.md")
        yield base / "skills" / name / "SKILL.md"


def _entries(session: str, record: Json, memo: Json) -> entries.Stream:
    kind, is_queued = record.get("type"), False
    if kind == "attachment" and record["attachment"].get("type") == "queued_command":
        record = record | record["attachment"]  # typed while the agent was at work
        kind, content, is_queued = "user", record["prompt"], True
    elif kind == "queue-operation" and record.get("reason") == "absorbed_mid_turn":
        kind, content, is_queued = "user", record.get("content") or "", True
    elif kind == "attachment" and record["attachment"].get("type") == "mcp_resource":
        yield entries.UsedTool("ReadMcpResourceTool", record["attachment"])  # by an @-mention
        return
    elif kind in ("user", "assistant"):
        content = record["message"]["content"]
    else:
        return
    folder, branch = record.get("cwd"), record.get("gitBranch")
    if isinstance(folder, str) and (folder, branch) != (memo.get("_folder"), memo.get("_branch")):
        yield entries.InFolder(folder, branch)
        memo["_folder"], memo["_branch"] = folder, branch
    origin = (record.get("forkedFrom") or record).get("sessionId") or memo.get("_origin") or session
    if origin != memo.get("_origin") and origin != session:
        yield entries.ForkOf(origin)
    memo["_origin"] = origin
    # `--fork-session` gives its copies the new id, and only a reply still names the session it was for.
    if (asker := record.get("requestSessionId") or origin) != origin:
        yield entries.ForkOf(asker, copied=True)
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    texts = [block["text"] for block in blocks if block.get("type") == "text"]
    yield from _readings(record, blocks, "\n".join(texts) if kind == "user" else "", memo)
    if record.get("agentId") and record.get("isSidechain") and not record.get("parentUuid", True):
        yield entries.Prompted("", record.get("timestamp"))  # a subagent's task, which dates what it reads
    source = (record.get("origin") or {}).get("kind", "human")
    if source in ("peer", "channel"):
        yield entries.ReadOutside(_FROM_OTHERS)
    is_aside = any(map(record.get, _NOT_CONVERSATION)) and not _is_scheduled(record)
    if (is_aside and not is_queued) or _is_repeat(record, blocks, memo):
        return
    if kind == "assistant":
        memo["reply"] = _short(record.get("uuid"))
        if record["message"].get("model") != "<synthetic>":
            yield entries.Replied("\n".join(texts))
        yield from _calls(blocks, memo)
    elif any(block.get("type") == "tool_result" for block in blocks):
        yield from _results(record, blocks, memo)
    else:
        words = spoken(*texts)
        shown = words if (source == "human" and not is_aside) or _is_scheduled(record) else ""
        is_known = is_queued and words and _was_queued(record, words, memo)
        if not is_queued or (shown and not is_known):
            if rewound := _turns_passed_over(record, memo):
                yield entries.Rewound(rewound)
            yield entries.Prompted(shown, record.get("timestamp"), None if origin == session else origin)
        yield from _writer(record, words, memo) if shown else turns.plan_in(words)
        if is_known and not shown and record["type"] != "queue-operation":
            yield entries.NotOwners()


def _writer(prompt: Json, words: str, memo: Json) -> entries.Stream:
    """Says who wrote a prompt, unless the owner did. A line of the queue has only the words to go by."""
    draft, scheduled = turns.fingerprint(words), memo.get("scheduled", [])
    if entrypoint := prompt.get("entrypoint") or prompt.get("promptSource"):
        memo["is_scripted"] = entrypoint.startswith(_SCRIPTS_ENTRYPOINTS) and not prompt.get("origin")
    if _is_scheduled(prompt) or (prompt["type"] == "queue-operation" and draft in scheduled):
        # A task may be named by a token such as <<loop>>, for which Claude Code puts in a text of its own.
        yield entries.NotOwners() if draft in scheduled or memo.get("has_token") else entries.Relayed(draft)
    elif memo.get("is_scripted"):
        yield entries.Scripted()


def _is_scheduled(record: Json) -> bool:
    return record.get("turnOrigin") == "scheduled" or "scheduledTaskId" in record


def _was_queued(record: Json, words: str, memo: Json) -> bool:
    """Tells whether a message of mid-turn is known. It has a line of the queue, an attachment, or both."""
    unpaired, digest = memo.setdefault("queued", []), turns.fingerprint(words)
    is_of_queue = record["type"] == "queue-operation"
    if has_twin := [digest, not is_of_queue] in unpaired:
        unpaired.remove([digest, not is_of_queue])
    else:
        unpaired.append([digest, is_of_queue])
    return has_twin


def _readings(record: Json, blocks: list[Json], prompt: str, memo: Json) -> entries.Stream:
    folder = memo.get("_folder")
    found = list(brought_by(prompt, folder))
    for block in blocks:
        if str(block.get("type")).endswith("tool_use"):
            use = entries.UsedTool(block["name"], block.get("input"), outside=block["type"] != "tool_use")
            found += with_what_it_runs(use, folder)
    yield from found
    # An expanded command shows that it holds the output of a script, but not of which.
    if any(span.get("author") == "other" for span in record.get("commandAuthors") or ()):
        if not memo.get("has_scripts"):
            yield entries.ReadOutside("the output of a slash command whose definition was not found")
    elif prompt.startswith("<command-") or any(block.get("name") == "Skill" for block in blocks):
        uses = (entry for entry in found if isinstance(entry, entries.UsedTool))
        memo["has_scripts"] = any(use.name.startswith("/") for use in uses)


def _calls(blocks: list[Json], memo: Json) -> entries.Stream:
    for block in blocks:
        name, given = block.get("name"), block.get("input") or {}
        path = given.get("file_path") or given.get("notebook_path") if name in EDITORS else None
        if name == "AskUserQuestion":
            memo.setdefault("offered", {})[block.get("id")] = turns.offered(given.get("questions", ()))
        elif name in _DRAFTING and (draft := given.get(_DRAFTING[name])):
            yield entries.Drafted(digest := turns.fingerprint(spoken(draft)))
            memo.setdefault("scheduled", []).append(digest)
            memo["has_token"] = memo.get("has_token") or draft.startswith("<<")
        elif isinstance(path, str):
            memo.setdefault("_edits", {})[block.get("id")] = path
            yield entries.ChangedFile(path)


def _results(record: Json, blocks: list[Json], memo: Json) -> entries.Stream:
    for block in blocks:
        call, result = block.get("tool_use_id"), record.get("toolUseResult")
        if (path := memo.get("_edits", {}).pop(call, None)) and block.get("is_error"):
            yield entries.ChangedFile(path, failed=True)
        # Any tool's result may have `answers`, and only a dialog's are the owner's.
        if block.get("type") == "tool_result" and call in memo.get("offered", ()):
            offered = memo["offered"].pop(call)
            for question, said in (result.get("answers") or {} if isinstance(result, dict) else {}).items():
                yield entries.Replied(question)
                yield entries.Interjected(", ".join(said) if isinstance(said, list) else str(said), offered)


def _is_repeat(record: Json, blocks: list[Json], memo: Json) -> bool:
    """Tells whether a line was seen before. At a compaction, Claude Code may write old lines again."""
    if "_taken" not in memo:
        memo["_taken"] = set(memo.setdefault("taken", []))
    if not (name := _short(record.get("uuid"))) or name in memo["_taken"]:
        return bool(name)
    memo["_taken"].add(name)
    if any(block.get("type") == "text" or block.get("name") in _ADDING_TO_TURN for block in blocks):
        memo["taken"].append(name)  # the others add nothing to a turn
    return False


def _short(uuid: object) -> str:
    return digest(str(uuid), length=12) if uuid else ""


def _turns_passed_over(prompt: Json, memo: Json) -> int:
    """Counts the turns that a rewind took back. After one, a prompt hangs where an earlier one did."""
    starts: list[list[str]] = memo.setdefault("starts", [])
    parent = _short(prompt["parentUuid"] or "the top") if "parentUuid" in prompt else ""
    kept = next((n for n, start in enumerate(starts) if parent and parent in start), len(starts))
    passed_over = len(starts) - kept
    memo["starts"] = [*starts[:kept], [parent, "" if passed_over else memo.get("reply", "")]][-MOST_REWOUND:]
    memo["reply"] = ""
    return passed_over
