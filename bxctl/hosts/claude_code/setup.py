"""Putting the hooks and the MCP server into Claude Code's settings, and taking them out."""

import os
import shlex
import shutil
from pathlib import Path

from boxmaker.bxctl.hosts import host_settings
from boxmaker.bxctl.hosts.claude_code.events import EVENTS
from boxmaker.bxctl.hosts.claude_code.transcripts import config_folder, history
from boxmaker.bxctl.hosts.connection import ConnectionPlan
from boxmaker.bxctl.hosts.host_settings import edit_json, read_json, set_hooks, set_server
from boxmaker.bxctl.hosts.link import Link

HOST = "claude-code"
HOOK_TIMEOUT_SECONDS = 20  # above the wait for a service that is starting


def installed() -> bool:
    return bool(shutil.which("claude")) or config_folder().is_dir()


def connected() -> bool:
    return host_settings.has_our_hooks(read_json(_settings()).get("hooks"), HOST)


def findings(link: Link) -> list[str]:
    return []


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json").expanduser()
    command = shlex.join(host_settings.hook_command(HOST, link))
    hook = None if remove else {"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}
    program, *arguments = host_settings.server_command(link)
    # Without `alwaysLoad` the model sees only the tools' names.
    server = None if remove else {"type": "stdio", "command": program, "args": arguments, "alwaysLoad": True}
    changes = [
        *edit_json(_settings(), {"hooks": lambda hooks: set_hooks(hooks, HOST, EVENTS, hook)}),
        *edit_json(state, {"mcpServers": lambda servers: set_server(servers, server)}),
    ]
    advice = ["Start Claude Code again for this to take effect."] if changes else []
    if changes and not remove:
        advice.append(f"To bring past conversations along: bxctl import {history()}")
    return ConnectionPlan(changes, advice)


def _settings() -> Path:
    return config_folder() / "settings.json"
