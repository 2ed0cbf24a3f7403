"""Codex keeps its servers in TOML, and skips a hook until the owner has trusted it."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.connect.editor import SettingsFile, value_at
from boxmaker.bxctl.connect.plans import Change
from boxmaker.bxctl.connect.wiring import Trouble, Wiring, hooks_of
from boxmaker.bxctl.hosts.codex.config import SERVERS, ConfigFile
from boxmaker.bxctl.trust.policy import SERVER

TRUST = "start Codex, type /hooks, and trust the hooks that run bxctl"


class Setup(Wiring):
    def read(self, path: Path | None = None) -> SettingsFile:
        return ConfigFile(path) if path and path.suffix == ".toml" else super().read(path)

    def findings(self) -> Iterator[Trouble]:
        config = self.read(self.host.folder / "config.toml")
        if config.get("features", "hooks") is False:
            yield "hooks are switched off, so no turn is stored", "run `codex features enable hooks`"
        if skipped := ", ".join(self._skipped_hooks(config)):
            yield f"Codex skips hooks that it has not been told to trust ({skipped})", TRUST
        if config.get(SERVERS, SERVER, "enabled") is False:
            remedy = f"take `enabled = false` out of [{SERVERS}.{SERVER}] in {config.path}"
            yield "the memory tools are switched off", remedy

    def advice(self, changes: list[Change], remove: bool) -> Iterator[str]:
        hooks = next((change for change in changes if change.path.name == "hooks.json"), None)
        if hooks and not remove:
            yield f"One step is left, as Codex skips a new hook in silence: {TRUST}."
        else:
            yield from super().advice(changes, remove)
        if hooks and hooks.content and remove:
            yield "Codex trusts a hook by its place in the file, so check your other hooks with /hooks."

    def _skipped_hooks(self, config: SettingsFile) -> Iterator[str]:
        """Names the events whose hook of ours is not trusted as it now stands, or is switched off."""
        assert self.host.hooks
        file, events, _ = self.host.hooks
        table = self.read(file).get("hooks")
        for event in events:
            name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
            for group, hook in hooks_of(table, event):
                place = f"{name}:{table[event].index(group)}:{group['hooks'].index(hook)}"
                paths = file, file.parent.resolve() / file.name
                states = [config.get("hooks", "state", f"{path}:{place}") for path in paths]
                if self.is_ours(hook) and not any(
                    value_at(state, "trusted_hash") == _hash_of(name, group, hook)
                    and state.get("enabled", True)
                    for state in states
                ):
                    yield event


def _hash_of(event: str, group: Json, hook: Json) -> str:
    """Works the hash out as Codex does; tests/e2e checks that it still does."""
    identity = group | {"event_name": event, "hooks": [{"async": False} | hook]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode(errors='replace')).hexdigest()}"
