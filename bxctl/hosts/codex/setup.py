"""Putting the hooks and the MCP server into Codex's settings, and taking them out."""

import hashlib
import json
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxctl.hosts import host_settings
from boxmaker.bxctl.hosts.codex.config import SERVERS, edit_server, read_toml
from boxmaker.bxctl.hosts.codex.events import EVENTS, HURRIED_EVENTS
from boxmaker.bxctl.hosts.codex.transcripts import config_folder
from boxmaker.bxctl.hosts.connection import ConnectionPlan
from boxmaker.bxctl.hosts.host_settings import Json, edit_json, read_json, set_hooks, value_at
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import SERVER

HOST = "codex"
TIMEOUT_SECONDS, HURRIED_TIMEOUT_SECONDS = 20, 3  # the first is above the wait for a service that is starting
TRUST = "start Codex, type /hooks, and trust the hooks that run bxctl"


def installed() -> bool:
    return bool(shutil.which("codex")) or config_folder().is_dir()


def connected() -> bool:
    return host_settings.has_our_hooks(read_json(_hooks_file()).get("hooks"), HOST)


def findings(link: Link) -> list[tuple[str, str]]:
    config, found = read_toml(_config_file()), []
    if value_at(config, "features", "hooks") is False:
        found.append(("hooks are switched off, so no turn is stored", "run `codex features enable hooks`"))
    if skipped := ", ".join(_skipped_hooks(config)):
        found.append((f"Codex skips hooks that it has not been told to trust ({skipped})", TRUST))
    if value_at(config, SERVERS, SERVER, "enabled") is False:
        remedy = f"take `enabled = false` out of [{SERVERS}.{SERVER}] in {_config_file()}"
        found.append(("the memory tools are switched off", remedy))
    return found


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    command = shlex.join(host_settings.hook_command(HOST, link))
    program, *arguments = host_settings.server_command(link)
    server = {
        "command": program,
        "args": arguments,
        "required": True,  # or the first request goes out before the tools are there
        "startup_timeout_sec": TIMEOUT_SECONDS,
        "default_tools_approval_mode": "approve",  # the server asks by itself, when a change needs it
    }

    def edit_hooks(hooks: Json) -> list[str]:
        lines = []
        for events, timeout in ((EVENTS, TIMEOUT_SECONDS), (HURRIED_EVENTS, HURRIED_TIMEOUT_SECONDS)):
            hook = {"type": "command", "command": command, "timeout": timeout}
            lines += set_hooks(hooks, HOST, events, None if remove else hook)
        return lines

    hook_changes = edit_json(_hooks_file(), {"hooks": edit_hooks})
    changes = [*hook_changes, *edit_server(_config_file(), None if remove else server)]
    advice = ["Start Codex again for this to take effect."] if changes else []
    if hook_changes and not remove:
        advice = [f"One step is left, as Codex skips a new hook in silence: {TRUST}."]
    elif hook_changes and hook_changes[0].content:
        advice.append("Codex trusts a hook by its place in the file, so check your other hooks with /hooks.")
    return ConnectionPlan(changes, advice)


def _skipped_hooks(config: Json) -> Iterator[str]:
    """The events whose hook of ours is not trusted as it now stands, or is switched off."""
    hooks = read_json(_hooks_file()).get("hooks")
    for event in (*EVENTS, *HURRIED_EVENTS):
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        for group, handler in host_settings.handlers_of(hooks, event):
            place = f"{name}:{value_at(hooks, event).index(group)}:{group['hooks'].index(handler)}"
            files = (_hooks_file(), _hooks_file().parent.resolve() / "hooks.json")
            states = [value_at(config, "hooks", "state", f"{file}:{place}") for file in files]
            if host_settings.is_ours(handler, HOST) and not any(
                value_at(state, "trusted_hash") == _hash_of(name, group, handler)
                and state.get("enabled", True)
                for state in states
            ):
                yield event


def _hash_of(event: str, group: Json, handler: Json) -> str:
    """As Codex works it out; tests/e2e checks that it still does."""
    identity = group | {"event_name": event, "hooks": [{"async": False} | handler]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode(errors='replace')).hexdigest()}"


def _hooks_file() -> Path:
    return config_folder() / "hooks.json"


def _config_file() -> Path:
    return config_folder() / "config.toml"
