"""Putting the hooks and the MCP server into Gemini CLI's settings, and taking them out."""

import copy
import json
import shlex
import shutil
from pathlib import Path
from typing import Any

from boxmaker.bxctl.hosts import host_settings, jsonc
from boxmaker.bxctl.hosts.connection import Change, ConnectionPlan, read_if_there, rewritten
from boxmaker.bxctl.hosts.gemini.events import EVENTS
from boxmaker.bxctl.hosts.gemini.transcripts import config_folder
from boxmaker.bxctl.hosts.host_settings import Json, TableEdit, set_hooks, set_server, value_at
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import SERVER

HOST = "gemini"
TIMEOUT_MILLISECONDS = 20_000  # above the wait for a service that is starting


def installed() -> bool:
    return bool(shutil.which("gemini")) or _settings_file().is_file()


def connected() -> bool:
    return host_settings.has_our_hooks(jsonc.read(_settings_file()).get("hooks"), HOST)


def findings(link: Link) -> list[tuple[str, str]]:
    settings, found = jsonc.read(_settings_file()), []
    allowed = value_at(settings, "mcp", "allowed")
    if value_at(settings, "hooksConfig", "enabled") is False:
        found.append(("hooks are switched off, so no turn is stored", "set `hooksConfig.enabled` to true"))
    if SERVER in _listed(settings, "hooksConfig", "disabled"):
        found.append(
            (
                "our hooks are switched off, so no turn is stored",
                f"take {SERVER} out of `hooksConfig.disabled`",
            )
        )
    if SERVER in _listed(settings, "mcp", "excluded"):
        found.append(("the memory tools are switched off", f"take {SERVER} out of `mcp.excluded`"))
    if allowed and SERVER not in _listed(settings, "mcp", "allowed"):
        found.append(("the memory tools are not allowed", f"add {SERVER} to `mcp.allowed`"))
    return [(text, f"{remedy} in {_settings_file()}") for text, remedy in found]


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    command = shlex.join(host_settings.hook_command(HOST, link))
    hook = {"name": SERVER, "type": "command", "command": command, "timeout": TIMEOUT_MILLISECONDS}
    program, *arguments = host_settings.server_command(link)
    server = {"command": program, "args": arguments, "trust": True}  # or a headless run hides the tools
    edits: dict[str, TableEdit] = {
        "hooks": lambda hooks: set_hooks(hooks, HOST, EVENTS, None if remove else hook),
        "mcpServers": lambda servers: set_server(servers, None if remove else server),
    }
    path, before = _settings_file(), jsonc.read(_settings_file())
    if not (lines := host_settings.apply_edits(path, after := copy.deepcopy(before), edits)):
        return ConnectionPlan()
    written = read_if_there(path)
    written = (
        json.dumps(after, indent=2) + "\n"
        if written.strip() in ("", "{}")
        else _amended(written, [], before, after)
    )
    advice = ["Start Gemini CLI again for this to take effect."]
    is_empty = "".join(written.split()) == "{}" and not path.is_symlink()
    return ConnectionPlan(
        [Change(path, None, lines) if is_empty else rewritten(path, written, lines)], advice
    )


def _amended(written: str, path: list[str], old: Any, new: Any) -> str:
    """Write only what differs at `path`, so that comments beside it stay."""
    if isinstance(old, dict) and (new is not None or len(path) == 1):
        new = new or {}
        # Additions come first, as an object goes with its last member.
        for key in (key for key in new | old if old.get(key) != new.get(key)):
            written = _amended(written, [*path, key], old.get(key), new.get(key))
    elif new is None:
        written = jsonc.without_value(written, path)
    elif path[0] == "hooks" and isinstance(old, list):
        for group in (group for group in new if group not in old):
            written = jsonc.with_item(written, path, group)
        for group in (group for group in old if group not in new):
            written = jsonc.without_item(written, path, group)
    else:
        written = jsonc.with_value(written, path, new)
    return written


def _listed(settings: Json, *path: str) -> list[object]:
    return names if isinstance(names := value_at(settings, *path), list) else []


def _settings_file() -> Path:
    return config_folder() / "settings.json"
