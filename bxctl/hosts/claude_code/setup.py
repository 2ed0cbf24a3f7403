"""Putting the hooks and the MCP server into Claude Code's settings, and taking them out."""

import json
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxctl.hosts.claude_code.events import EVENTS
from boxmaker.bxctl.hosts.connection import Change, ConnectionPlan, bxctl_path, read_if_there
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import SERVER

Json = dict[str, Any]

HOOK_TIMEOUT_SECONDS = 20  # above the wait for a service that is starting
_OUR_HOOK = re.compile(r"\bbxctl\b.* hook claude-code\b")


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    folder = os.environ.get("CLAUDE_CONFIG_DIR")
    settings = Path(folder or "~/.claude", "settings.json").expanduser()
    state = Path(folder or "~", ".claude.json").expanduser()
    command = shlex.join([bxctl_path(), "hook", "claude-code", *link.options()])
    hook = {"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}
    server = {"type": "stdio", "command": bxctl_path(), "args": ["mcp", "--with-hooks", *link.options()]}
    changes = [
        *_edit(settings, "hooks", lambda hooks: set_hooks(hooks, None if remove else hook)),
        *_edit(state, "mcpServers", lambda servers: set_server(servers, None if remove else server)),
    ]
    advice = ["Start Claude Code again for this to take effect."] if changes else []
    if changes and not remove:
        advice.append(f"To bring past conversations along: bxctl import {settings.with_name('projects')}")
    return ConnectionPlan(changes, advice)


def set_hooks(hooks: Json, hook: Json | None) -> list[str]:
    """Leave `hook` as our only one for each event, and all others as they are. Says what changed."""
    lines = []
    for event in EVENTS:
        groups = hooks.get(event) or []
        if not isinstance(groups, list):
            raise ValueError(f"`hooks.{event}` is not a list")
        ours = [(group, handler) for group in groups for handler in _handlers(group) if _is_ours(handler)]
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


def set_server(servers: Json, server: Json | None) -> list[str]:
    present = servers.get(SERVER)
    if present is not None and not (isinstance(present, dict) and "bxctl" in _command_line(present)):
        if server:
            raise ValueError(f"another MCP server is named {SERVER}")
        return []
    if present and server and _command_line(present) == _command_line(server):
        return []
    lines = [
        f"{sign} mcpServers.{SERVER}: {_command_line(s)}" for sign, s in (("-", present), ("+", server)) if s
    ]
    if server:
        servers[SERVER] = (present or {}) | server
    else:
        servers.pop(SERVER, None)
    return lines


def _edit(path: Path, key: str, change: Callable[[Json], list[str]]) -> list[Change]:
    written = read_if_there(path)
    try:
        settings = json.loads(written) if written.strip() else {}
        if not isinstance(settings, dict):
            raise ValueError("it does not hold a JSON object")
        if not isinstance(table := settings.get(key) or {}, dict):
            raise ValueError(f"`{key}` is not an object")
        if not (lines := change(table)):
            return []
    except ValueError as error:
        raise Misconfigured(f"{path}: {error}; mend that and try again (nothing was changed)") from None
    settings[key] = table
    if not table:
        del settings[key]
    indent = re.search(r'(?m)^[ \t]+(?=")', written)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return [Change(path, text.encode("utf-8", "backslashreplace"), lines)]  # half an emoji stays an escape


def _handlers(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OUR_HOOK.search(str(handler.get("command"))))


def _command_line(server: Json) -> str:
    return shlex.join(map(str, [server.get("command", ""), *(server.get("args") or [])]))
