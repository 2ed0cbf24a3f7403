"""OpenClaw wants a manifest beside our plugin, and leave in its settings to run it."""

import json
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxctl.connect.editor import Displaced
from boxmaker.bxctl.connect.plans import Change
from boxmaker.bxctl.connect.wiring import MESSENGERS, OWNERS, Files, Trouble, Wiring
from boxmaker.bxctl.sessions.forwarding import OWN_NAMES
from boxmaker.bxctl.trust.policy import SERVER, Policy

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


class Setup(Wiring):
    def findings(self) -> Iterator[Trouble]:
        yield from super().findings()
        settings = self.settings()
        allowed = settings.listed("tools", "allow")
        if allowed and {SERVER, "*", "group:plugins", *OWN_NAMES}.isdisjoint(allowed):
            yield "OpenClaw does not offer our tools", f'add "{SERVER}" to tools.allow in {settings.path}'
        if settings.get("channels") and not Policy(self.link.home).lists["owners"]:
            yield "in OpenClaw's messengers, you count as a stranger", OWNERS.format(self.link.home.hosts)

    def plugin_files(self) -> dict[Path, bytes]:
        [(script, content)] = super().plugin_files().items()
        documents = {script.with_name(name): json.dumps(value, indent=2) for name, value in DOCUMENTS.items()}
        return {path: f"{text}\n".encode() for path, text in documents.items()} | {script: content}

    def edit(self, files: Files, displaced: Displaced, *, remove: bool, replace: bool) -> None:
        settings = files[self.host.settings]
        allowed = settings.listed(*ALLOWED)
        if not remove:
            for keys in SWITCHES:
                settings.set(keys, True, f"+ {'.'.join(keys)}: true")
            if "bxctl" in str(settings.get(*PLAIN_SERVER, "command")):
                displaced.overrule(settings, ".".join(PLAIN_SERVER), None)  # the plugin takes its place
            if allowed and SERVER not in allowed:
                settings.set(ALLOWED, [*allowed, SERVER], f"+ plugins.allow: {SERVER}")
        elif self.connected():
            settings.set(ENTRY, None, f"- {'.'.join(ENTRY)}")
            if others := [name for name in allowed if name != SERVER]:  # an empty list would allow all
                settings.set(ALLOWED, others, f"- plugins.allow: {SERVER}")

    def advice(self, changes: list[Change], remove: bool) -> Iterator[str]:
        yield "Run `openclaw gateway restart` for this to take effect."
        if not remove:
            yield MESSENGERS.format(self.link.home.hosts)
