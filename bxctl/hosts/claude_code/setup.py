"""Putting the hooks and the MCP server into Claude Code's settings, taking them out, and checking them."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxctl.hosts import host_settings
from boxmaker.bxctl.hosts.claude_code.events import EVENTS
from boxmaker.bxctl.hosts.claude_code.transcripts import config_folder, history
from boxmaker.bxctl.hosts.connection import ConnectionPlan, OwnMemory
from boxmaker.bxctl.hosts.host_settings import Json, edit_json, handlers_of, read_json, set_hooks, set_server
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import OWN_PREFIX
from boxmaker.bxctl.hosts.projects import checkout_of

HOST = "claude-code"
HOOK_TIMEOUT_SECONDS = 20  # above the wait for a service that is starting
OWN_MEMORY = "autoMemoryEnabled"
COMPETES = "Claude Code's own memory is on. It competes with this one, and keeps what a web page tells it to"


def installed() -> bool:
    return bool(shutil.which("claude")) or config_folder().is_dir()


def connected() -> bool:
    return host_settings.has_our_hooks(read_json(_settings()).get("hooks"), HOST)


def findings(link: Link) -> list[tuple[str, str]]:
    found = []
    if _has_own_memory():
        found.append((COMPETES, f"`{_replacing(link)}` imports it and turns it off"))
    for path in filter(Path.exists, _settings_in_force()):
        settings = read_json(path)
        if settings.get("disableAllHooks"):
            found.append(
                ("all hooks are switched off, so no turn is stored", f"unset disableAllHooks in {path}")
            )
        if any(
            _hears_of_memory(group) for group, _ in handlers_of(settings.get("hooks"), "PermissionRequest")
        ):
            trouble = f"a PermissionRequest hook in {path} could approve a change to memory in your place"
            found.append((trouble, f"give it a matcher that leaves out {OWN_PREFIX}memory"))
    return found


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json").expanduser()
    command = shlex.join(host_settings.hook_command(HOST, link))
    hook = None if remove else {"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}
    program, *arguments = host_settings.server_command(link)
    # Without `alwaysLoad` the model sees only the tools' names.
    server = None if remove else {"type": "stdio", "command": program, "args": arguments, "alwaysLoad": True}
    edits: dict[str, host_settings.TableEdit] = {"hooks": lambda hooks: set_hooks(hooks, HOST, EVENTS, hook)}
    if replace and not remove:
        edits[""] = _turn_own_memory_off
    changes = edit_json(_settings(), edits, stays=True)
    changes += edit_json(state, {"mcpServers": lambda servers: set_server(servers, server)}, stays=True)
    advice = ["Start Claude Code again for this to take effect."] if changes else []
    if remove:
        if changes and not _has_own_memory():
            advice.append(f"Its own memory is off; to have it back, take {OWN_MEMORY} out of {_settings()}.")
        return ConnectionPlan(changes, advice)
    if not _has_own_memory():
        return ConnectionPlan(changes, advice)
    folders = sorted({path.parent for path in history().glob("*/memory/*.md")})
    return ConnectionPlan(changes, advice, OwnMemory(COMPETES, folders, _replacing(link)))


def _settings() -> Path:
    return config_folder() / "settings.json"


def _settings_in_force() -> Iterator[Path]:
    """The owner's, this folder's, and the plugins'."""
    project = (checkout_of(Path.cwd()) or Path.cwd()) / ".claude"
    yield from dict.fromkeys([_settings(), project / "settings.json", project / "settings.local.json"])
    yield from config_folder().glob("plugins/cache/*/*/*/hooks/hooks.json")


def _hears_of_memory(group: Json) -> bool:
    matcher = str(group.get("matcher") or "")
    try:
        return matcher == "*" or bool(re.search(matcher, f"{OWN_PREFIX}memory"))
    except re.error:
        return True


def _has_own_memory() -> bool:
    return read_json(_settings()).get(OWN_MEMORY) is not False


def _turn_own_memory_off(settings: Json) -> list[str]:
    was, settings[OWN_MEMORY] = settings.get(OWN_MEMORY), False
    return [] if was is False else [f"+ {OWN_MEMORY}: false"]


def _replacing(link: Link) -> str:
    return shlex.join(["bxctl", "connect", HOST, "--replace", *link.options()])
