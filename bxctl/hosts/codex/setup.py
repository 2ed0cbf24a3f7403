"""Codex keeps its servers in TOML, and skips a hook until the owner has trusted it."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import tomlkit

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.connect.editor import SettingsFile, value_at
from boxmaker.bxctl.connect.plans import Change
from boxmaker.bxctl.connect.wiring import Trouble, Wiring, hooks_of
from boxmaker.bxctl.trust.policy import SERVER

TRUST = "start Codex, type /hooks, and trust the hooks that run bxctl"
SERVERS = "mcp_servers"
# Our table, or one within it, up to its last key: comments after that are about what follows.
_OUR_TABLE = re.compile(
    rf"""(?m)(?:^\n)?^[ \t]*\[ *{SERVERS}\.["']?{SERVER}["']?(?:\..*)? *\].*\n"""
    r"(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*[^\s\[#].*\n)*+"
)


class Setup(Wiring):
    def read(self, path: Path) -> SettingsFile:
        return ConfigFile(path) if path.suffix == ".toml" else super().read(path)

    def findings(self) -> Iterator[Trouble]:
        yield from super().findings()
        if skipped := ", ".join(self._skipped_hooks()):
            yield f"Codex skips hooks that it has not been told to trust ({skipped})", TRUST

    def advice(self, changes: list[Change], remove: bool) -> Iterator[str]:
        hooks = next((change for change in changes if change.path.name == "hooks.json"), None)
        if hooks and not remove:
            yield f"One step is left, as Codex skips a new hook in silence: {TRUST}."
        else:
            yield from super().advice(changes, remove)
        if hooks and hooks.content and remove:
            yield "Codex trusts a hook by its place in the file, so check your other hooks with /hooks."

    def _skipped_hooks(self) -> Iterator[str]:
        """Names the events whose hook of ours is not trusted as it now stands, or is switched off."""
        assert self.host.hooks
        file, events, _ = self.host.hooks
        table, config = self.read(file).get("hooks"), self.settings()
        for event in events:
            name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
            for group, hook in hooks_of(table, event):
                place = f"{name}:{table[event].index(group)}:{group['hooks'].index(hook)}"
                paths = file, file.parent.resolve() / file.name
                states = [config.get("hooks", "state", f"{path}:{place}") for path in paths]
                enabled = (state for state in states if value_at(state, "enabled") is not False)
                trusted = [value_at(state, "trusted_hash") for state in enabled]
                if self.is_ours(hook) and _hash_of(name, group, hook) not in trusted:
                    yield event


def _hash_of(event: str, group: Json, hook: Json) -> str:
    """Works the hash out as Codex does; tests/e2e checks that it still does."""
    identity = group | {"event_name": event, "hooks": [{"async": False} | hook]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode(errors='replace')).hexdigest()}"


class ConfigFile(SettingsFile):
    """Edits our server's entry in `config.toml`. All other text stays as it is."""

    def parse(self, written: str) -> Json:
        return tomllib.loads(written)

    def amended(self, written: str, before: Json, after: Json) -> str:
        # tomlkit would drop the comments after our table, so it edits only what is not written as one.
        for rewrite in (_as_table, _in_place):
            with suppress(ValueError, TypeError):
                edited = rewrite(written, value_at(after, SERVERS, SERVER))
                if {SERVERS: {}} | tomllib.loads(edited) == after:
                    return edited
        raise ValueError(f"the {SERVER} entry cannot be changed as it is written; take it out")


def _as_table(written: str, entry: Json | None) -> str:
    rest = _OUR_TABLE.sub("", written.removesuffix("\n") + "\n" if written else "")
    return "\n".join(filter(None, [rest, tomlkit.dumps({SERVERS: {SERVER: entry}}) if entry else ""]))


def _in_place(written: str, entry: Json | None) -> str:
    document = tomlkit.parse(written)
    servers = document.setdefault(SERVERS, {})
    if entry:
        servers[SERVER] = entry
    else:
        del servers[SERVER]
    return document.as_string()
