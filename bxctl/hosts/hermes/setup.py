"""Hermes runs one memory provider at a time, so ours may displace another, and gives it its place back."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.text import Json
from boxmaker.bxctl.connect.editor import Displaced, SettingsFile, value_at
from boxmaker.bxctl.connect.plans import Change
from boxmaker.bxctl.connect.wiring import COMPETES, MESSENGERS, Files, Trouble, Wiring, swapped
from boxmaker.bxctl.trust.policy import SERVER

PLUGIN = f"plugins/{SERVER}"
MANIFEST = f"name: {SERVER}\nkind: exclusive\ndescription: Memory that its owner can read, edit and trust\n"
LOSS = (
    "Hermes runs one memory provider at a time, so it loses the tools and the recall of {0}, "
    "and {0} no longer sees conversations. What {0} has stored stays there, unimported."
)
PROVIDER = ("memory", "provider")
_APPENDED = f"memory:\n  provider: {SERVER}\n"  # to a file that had no such table


class Setup(Wiring):
    def read(self, path: Path) -> SettingsFile:
        return ConfigFile(path)

    def connected(self) -> bool:
        return self._provider() == SERVER

    def findings(self) -> Iterator[Trouble]:
        memory = self.settings().get("memory") or {}
        if memory.get("memory_enabled", True) or memory.get("user_profile_enabled", True):
            switches = "memory.memory_enabled and memory.user_profile_enabled"
            remedy = f"run `bxctl import {self.host.folder}`, then set {switches} to false in its config.yaml"
            yield COMPETES.format(self.host.title), remedy

    def edit(self, files: Files, displaced: Displaced, *, remove: bool, replace: bool) -> None:
        current, wanted = self._provider(), self._displaced() if remove else SERVER
        if current not in (SERVER, "") and not (remove or replace):
            cause = f"Hermes uses the provider {current}; pass --replace to displace it."
            raise Failure(Code.CONFLICT, f"{cause} {LOSS.format(current)}")
        if wanted != current:
            files[self.host.settings].set(PROVIDER, wanted, *swapped("memory.provider", [current], [wanted]))

    def plugin(self, remove: bool) -> list[Change]:
        if not remove:
            return super().plugin(remove)
        files = [*self.plugin_files(), *self.host.folder.glob(f"{PLUGIN}/__pycache__/__init__.*")]
        return [Change(path, None, ["- deleted"]) for path in files if path.is_file()]

    def plugin_files(self) -> dict[Path, bytes]:
        connection = {"command": self.plugin_command(), "displaced": self._displaced()}
        folder = self.host.folder / PLUGIN
        return {
            folder / "__init__.py": Path(__file__).with_name("provider.py").read_bytes(),
            folder / "connection.json": json.dumps(connection, indent=2).encode() + b"\n",
            folder / "plugin.yaml": MANIFEST.encode(),
        }

    def advice(self, changes: list[Change], remove: bool) -> Iterator[str]:
        if not remove and (current := self._provider()) not in (SERVER, ""):
            yield f"{LOSS.format(current)} `bxctl connect hermes --remove` brings it back."
        yield from super().advice(changes, remove)
        if not remove:
            yield f"To bring its own memory along: bxctl import {self.host.folder}"
            yield MESSENGERS.format(self.link.home.hosts)

    def _provider(self) -> str:
        return self.settings().get(*PROVIDER) or ""

    def _displaced(self) -> str:
        """Names the provider that is in ours' place, or was."""
        if (current := self._provider()) != SERVER:
            return current
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads((self.host.folder / PLUGIN / "connection.json").read_bytes())["displaced"])
        return ""


class ConfigFile(SettingsFile):
    def parse(self, written: str) -> Json:
        try:
            config = yaml.safe_load(written) or {}
        except yaml.YAMLError as error:  # its own message quotes the line, which may hold a key
            mark = getattr(error, "problem_mark", None)
            raise ValueError(f"{f'line {mark.line + 1}' if mark else 'it'} is not valid YAML") from None
        if not isinstance(config, dict):
            raise ValueError("it does not hold a YAML mapping")
        memory = config.get("memory") or {}
        if not isinstance(memory, dict) or not isinstance(memory.get("provider") or "", str):
            raise ValueError("`memory` must be a mapping, and its `provider` a name")
        return config

    def amended(self, written: str, before: Json, after: Json) -> str:
        """Changes only the name of the provider, so that comments and layout stay."""
        name = value_at(after, *PROVIDER)
        if not name and f"\n{written}".endswith(f"\n{_APPENDED}"):
            return written.removesuffix(_APPENDED)
        value = name if re.fullmatch(r"[a-z][\w-]{5,}", name) else json.dumps(name)
        memory = _member(yaml.compose(written), "memory")
        if provider := _member(memory, "provider"):
            start, end = provider.start_mark.index, provider.end_mark.index
            value = value if start < end else f" {value}"
        elif isinstance(memory, yaml.MappingNode) and memory.value:
            first = memory.value[0][0].start_mark
            start = end = first.index
            value = f"provider: {value}" + (", " if memory.flow_style else "\n" + " " * first.column)
        elif memory:
            start, end = memory.start_mark.index, memory.end_mark.index
            value = f"{' ' * (start == end)}{{provider: {value}}}"
        else:
            start = end = len(written)
            value = ("\n" if written.rpartition("\n")[2] else "") + f"memory:\n  provider: {value}\n"
        edited = written[:start] + value + written[end:]
        with suppress(yaml.YAMLError):
            if yaml.safe_load(edited) == before | {"memory": after["memory"]}:  # and no alias of it changed
                return edited
        raise ValueError(f"its layout cannot be edited safely, so set `memory.provider: {name}`")


def _member(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {name.value: value for name, value in pairs if isinstance(name, yaml.ScalarNode)}.get(key)
