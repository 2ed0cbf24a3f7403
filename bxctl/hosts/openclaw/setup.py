"""Installing the plugin in OpenClaw and allowing it in the settings, and taking it out."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from boxmaker.bxctl.hosts import jsonc, plugin_files
from boxmaker.bxctl.hosts.connection import Change, ConnectionPlan, read_if_there, rewritten
from boxmaker.bxctl.hosts.forwarding import OWN_NAMES
from boxmaker.bxctl.hosts.host_settings import fault_in, value_at
from boxmaker.bxctl.hosts.link import Link
from boxmaker.bxctl.hosts.policy import SERVER, Policy

ENTRY = ("plugins", "entries", SERVER)
SWITCHES = ((*ENTRY, "enabled"), (*ENTRY, "hooks", "allowConversationAccess"))
ALLOWED = ("plugins", "allow")  # if it names any plugin, no other is loaded
PLAIN_SERVER = ("mcp", "servers", SERVER)  # it knows neither what a session has read, nor who is writing
DOCUMENTS = {
    "package.json": {"name": SERVER, "type": "module", "openclaw": {"extensions": ["./index.js"]}},
    "openclaw.plugin.json": {
        "id": SERVER,
        "description": "Memory that its owner can read, edit and trust",
        "configSchema": {"type": "object"},
        "activation": {"onStartup": True},
        "contracts": {"tools": list(OWN_NAMES)},
        "toolMetadata": {name: {"profiles": ["coding", "messaging", "full"]} for name in OWN_NAMES},
    },
}


def installed() -> bool:
    return bool(shutil.which("openclaw")) or _folder().is_dir()


def connected() -> bool:
    return plugin_files.is_our_script(_script())


def findings(link: Link) -> list[tuple[str, str]]:
    settings, found = jsonc.read(_settings()), []
    is_denied = SERVER in (value_at(settings, "plugins", "deny") or [])
    is_mute = value_at(settings, *ENTRY, "hooks", "allowPromptInjection") is False
    if is_denied or is_mute or value_at(settings, "plugins", "enabled") is False:
        remedy = f"see to plugins.enabled, plugins.deny and allowPromptInjection in {_settings()}"
        found.append(("OpenClaw's settings hold our plugin back", remedy))
    if (allowed := value_at(settings, "tools", "allow")) and {
        SERVER,
        "*",
        "group:plugins",
        *OWN_NAMES,
    }.isdisjoint(allowed):
        found.append(("OpenClaw does not offer our tools", f'add "{SERVER}" to tools.allow in {_settings()}'))
    if settings.get("channels") and not Policy(link.home).has_owners():
        found.append(("in OpenClaw's messengers, you count as a stranger", _how_to_be_known(link)))
    return found


def plan(link: Link, *, remove: bool, replace: bool) -> ConnectionPlan:
    files = {
        _script().with_name(name): f"{json.dumps(value, indent=2)}\n".encode()
        for name, value in DOCUMENTS.items()
    }
    files[_script()] = plugin_files.script_of("openclaw", link)
    # OpenClaw follows its settings as they change, and they must not name a plugin that is not there.
    if remove:
        changes = [*_edit(remove=True), *plugin_files.removing(*files)] if connected() else []
    else:
        plugin_files.refuse_another(_script())
        changes = [*plugin_files.installing(files), *_edit(remove=False)]
    advice = ["Run `openclaw gateway restart` for this to take effect."]
    if not remove:
        advice.append(
            f"If you talk to it through a messenger, {_how_to_be_known(link)}. All other chats are untrusted."
        )
    return ConnectionPlan(changes, advice if changes else [])


def _edit(*, remove: bool) -> list[Change]:
    settings, written = jsonc.read(_settings()), read_if_there(_settings())
    try:
        edited, lines = _without_us(written, settings) if remove else _with_us(written, settings)
    except ValueError as error:
        raise fault_in(_settings(), error) from None
    if not lines:
        return []
    return [
        Change(_settings(), None, lines) if edited.strip() == "{}" else rewritten(_settings(), edited, lines)
    ]


def _with_us(written: str, settings: dict[str, Any]) -> tuple[str, list[str]]:
    lines = []
    for path in SWITCHES:
        if value_at(settings, *path) is not True:
            written = jsonc.with_value(written, path, True)
            lines.append(f"+ {'.'.join(path)}: true")
    if "bxctl" in str(value_at(settings, *PLAIN_SERVER, "command")):
        written = jsonc.without_value(written, PLAIN_SERVER)
        lines.append(f"- {'.'.join(PLAIN_SERVER)}: the plugin takes its place")
    if (allowed := _allowed(settings)) and SERVER not in allowed:
        written = jsonc.with_item(written, ALLOWED, SERVER)
        lines.append(f"+ plugins.allow: {SERVER}")
    return written, lines


def _without_us(written: str, settings: dict[str, Any]) -> tuple[str, list[str]]:
    lines = []
    if value_at(settings, *ENTRY) is not None:
        written = jsonc.without_value(written, ENTRY)
        lines.append(f"- {'.'.join(ENTRY)}")
    if SERVER in (allowed := _allowed(settings)) and len(allowed) > 1:  # an empty list would allow all
        written = jsonc.without_item(written, ALLOWED, SERVER)
        lines.append(f"- plugins.allow: {SERVER}")
    return written, lines


def _allowed(settings: dict[str, Any]) -> list[object]:
    if not isinstance(allowed := value_at(settings, *ALLOWED) or [], list):
        raise ValueError("`plugins.allow` is not a list")
    return allowed


def _how_to_be_known(link: Link) -> str:
    return f'say who you are in {link.home.hosts}: owners = ["telegram:YOUR_ID"]'


def _folder() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    name = ".openclaw" if profile == "default" else f".openclaw-{profile}"
    usual = Path(os.environ.get("OPENCLAW_HOME") or "~", name)
    return Path(os.environ.get("OPENCLAW_STATE_DIR") or usual).expanduser()


def _settings() -> Path:
    return Path(os.environ.get("OPENCLAW_CONFIG_PATH") or _folder() / "openclaw.json").expanduser()


def _script() -> Path:
    return _folder() / "extensions" / SERVER / "index.js"
