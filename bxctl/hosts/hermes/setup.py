"""Hermes runs one memory provider at a time, so ours may displace another, and gives it its place back."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.connect.displaced import Displaced
from boxmaker.bxctl.connect.editor import SettingsFile
from boxmaker.bxctl.connect.plans import Change
from boxmaker.bxctl.connect.wiring import Files, Trouble, Wiring
from boxmaker.bxctl.hosts.hermes.config import PROVIDER, ConfigFile
from boxmaker.bxctl.trust.policy import SERVER

MANIFEST = f"name: {SERVER}\nkind: exclusive\ndescription: Memory that its owner can read, edit and trust\n"
LOSS = (
    "Hermes runs one memory provider at a time, so it loses the tools and the recall of {0}, "
    "and {0} no longer sees conversations. What {0} has stored stays there, unimported."
)


class Setup(Wiring):
    def read(self, path: Path | None = None) -> SettingsFile:
        return ConfigFile(self.host.folder / "config.yaml")

    def connected(self) -> bool:
        return self._provider() == SERVER

    def findings(self) -> Iterator[Trouble]:
        memory = self.read().get("memory") or {}
        if memory.get("memory_enabled", True) or memory.get("user_profile_enabled", True):
            yield (
                "Hermes's own memory is on. It competes with ours, and keeps what a web page tells it to",
                f"run `bxctl import {self.host.folder}`, then set memory.memory_enabled and "
                "memory.user_profile_enabled to false in its config.yaml",
            )

    def edit(self, files: Files, displaced: Displaced, *, remove: bool, replace: bool) -> None:
        current, wanted = self._provider(), self._displaced() if remove else SERVER
        if current not in (SERVER, "") and not (remove or replace):
            cause = f"Hermes uses the provider {current}; pass --replace to displace it."
            raise Failure(Code.CONFLICT, f"{cause} {LOSS.format(current)}")
        if wanted != current:
            lines = (
                f"{sign} memory.provider: {name}" for sign, name in (("-", current), ("+", wanted)) if name
            )
            files[self.host.settings].set(PROVIDER, wanted, *lines)

    def plugin(self, remove: bool) -> list[Change]:
        if not remove:
            return super().plugin(remove)
        files = [*self.plugin_files(), *self._plugin_folder.glob("__pycache__/__init__.*")]
        return [Change(path, None, ["- deleted"]) for path in files if path.is_file()]

    def plugin_files(self) -> dict[Path, bytes]:
        connection = {"command": self.plugin_command(), "displaced": self._displaced()}
        return {
            self._plugin_folder / "__init__.py": Path(__file__).with_name("provider.py").read_bytes(),
            self._plugin_folder / "connection.json": json.dumps(connection, indent=2).encode() + b"\n",
            self._plugin_folder / "plugin.yaml": MANIFEST.encode(),
        }

    def advice(self, changes: list[Change], remove: bool) -> Iterator[str]:
        if not remove and (current := self._provider()) not in (SERVER, ""):
            yield f"{LOSS.format(current)} `bxctl connect hermes --remove` brings it back."
        yield from super().advice(changes, remove)
        if not remove:
            yield f"To bring its own memory along: bxctl import {self.host.folder}"
            yield (
                f"If you talk to it through a messenger, say who you are in {self.link.home.hosts}: "
                'owners = ["telegram:YOUR_ID"]. All other chats are untrusted.'
            )

    @property
    def _plugin_folder(self) -> Path:
        return self.host.folder / "plugins" / SERVER

    def _provider(self) -> str:
        return self.read().get(*PROVIDER) or ""

    def _displaced(self) -> str:
        """Names the provider that is in ours' place, or was."""
        if (current := self._provider()) != SERVER:
            return current
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads((self._plugin_folder / "connection.json").read_bytes())["displaced"])
        return ""
