"""Editing a host's JSON settings: only our own entries change, and each change is told in a line."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.hosts.connection import Change, bxctl_path, read_if_there, rewritten
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import SERVER

Json = dict[str, Any]
TableEdit = Callable[[Json], list[str]]  # changes a table in place and says how; may raise ValueError


def hook_command(host: str, link: Link) -> list[str]:
    return [bxctl_path(), "hook", host, *link.options()]


def server_command(link: Link) -> list[str]:
    return [bxctl_path(), "mcp", "--with-hooks", *link.options()]


def read_json(path: Path) -> Json:
    """Empty if there is no such file."""
    written = read_if_there(path)
    try:
        settings = json.loads(written) if written.strip() else {}
    except ValueError as error:
        raise fault_in(path, error) from None
    if not isinstance(settings, dict):
        raise fault_in(path, "it does not hold a JSON object")
    return settings


def value_at(settings: object, *path: str) -> Any:
    """None if it is not there."""
    for key in path:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def edit_json(path: Path, edits: Mapping[str, TableEdit], *, stays: bool = False) -> list[Change]:
    """`edits` are by their table's key; the empty key is the top. An emptied file goes, unless it `stays`."""
    settings = read_json(path)
    if not (lines := apply_edits(path, settings, edits)):
        return []
    if not (settings or stays or path.is_symlink()):
        return [Change(path, None, lines)]
    indent = re.search(r'(?m)^[ \t]+(?=")', read_if_there(path))
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return [rewritten(path, text, lines)]


def apply_edits(path: Path, settings: Json, edits: Mapping[str, TableEdit]) -> list[str]:
    lines = []
    for key, edit in edits.items():
        if not isinstance(table := settings.get(key) or {} if key else settings, dict):
            raise fault_in(path, f"`{key}` is not an object")
        try:
            changed = edit(table)
        except ValueError as error:
            raise fault_in(path, error) from None
        if changed and key:
            settings[key] = table
            if not table:
                del settings[key]
        lines += changed
    return lines


def fault_in(path: Path, cause: object) -> Misconfigured:
    return Misconfigured(f"{path}: {cause}; mend that and try again (nothing was changed)")


def set_hooks(hooks: Json, host: str, events: Iterable[str], hook: Json | None) -> list[str]:
    """In `{EVENT: [{"hooks": [...]}]}`, leave `hook` as our only one for each event."""
    lines = []
    for event in events:
        groups = hooks.get(event) or []
        if not isinstance(groups, list):
            raise ValueError(f"`hooks.{event}` is not a list")
        ours = [(group, handler) for group, handler in handlers_of(hooks, event) if is_ours(handler, host)]
        wanted = [hook["command"]] if hook else []
        if [handler["command"] for _, handler in ours] == wanted and not any(
            group.get("matcher") not in (None, "", "*") for group, _ in ours
        ):
            continue
        for group, handler in ours:
            lines.append(f"- hooks.{event}: {handler['command']}")
            group["hooks"].remove(handler)
            if not group["hooks"]:
                groups.remove(group)
        if hook:
            lines.append(f"+ hooks.{event}: {hook['command']}")
            groups.append({"hooks": [hook]})
        hooks[event] = groups
        if not groups:
            del hooks[event]
    return lines


def handlers_of(hooks: object, event: str) -> Iterator[tuple[Json, Json]]:
    """Each of an event's handlers, after its group."""
    groups = hooks.get(event) if isinstance(hooks, dict) else None
    for group in groups if isinstance(groups, list) else []:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        for handler in handlers if isinstance(handlers, list) else []:
            if isinstance(handler, dict):
                yield group, handler


def is_ours(handler: Json, host: str) -> bool:
    return bool(re.search(rf"\bbxctl\b.* hook {host}\b", str(handler.get("command"))))


def has_our_hooks(hooks: object, host: str) -> bool:
    events = hooks if isinstance(hooks, dict) else ()
    return any(is_ours(handler, host) for event in events for _, handler in handlers_of(hooks, event))


def set_server(servers: Json, server: Json | None, table: str = "mcpServers") -> list[str]:
    """Keys that the owner has added to our entry stay."""
    present = servers.get(SERVER)
    if present is not None and not (isinstance(present, dict) and "bxctl" in _command_line(present)):
        if server:
            raise ValueError(f"another MCP server is named {SERVER}")
        return []
    if present and server and "--untrusted" in (present.get("args") or []):  # the owner's own choice
        server = server | {"args": [*server["args"], "--untrusted"]}
    if present and server and present | server == present:
        return []
    if server:
        servers[SERVER] = (present or {}) | server
    else:
        servers.pop(SERVER, None)
    if present and server and _command_line(present) == _command_line(server):
        added = [key for key in server if present.get(key) != server[key]]
        return [f"+ {table}.{SERVER}.{key}: {json.dumps(server[key])}" for key in added]
    return [
        f"{sign} {table}.{SERVER}: {_command_line(s)}" for sign, s in (("-", present), ("+", server)) if s
    ]


def _command_line(server: Json) -> str:
    command = server.get("command", "")
    words = [*(command if isinstance(command, list) else [command]), *(server.get("args") or [])]
    return shlex.join(map(str, words))
