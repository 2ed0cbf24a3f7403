"""This is the one editor of hosts' settings. Only our own entries change, and each change is told."""

import json
from copy import deepcopy
from pathlib import Path
from typing import Any

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.text import Json, read_text
from boxmaker.bxctl.connect import jsonc
from boxmaker.bxctl.connect.plans import Change


class SettingsFile:
    """Edits a JSON file. For another format, a subclass has its own `parse` and `amended`."""

    def __init__(self, path: Path, has_comments: bool = False) -> None:
        self.path, self._has_comments = path, has_comments
        self._written = read_text(path) if path.exists() else ""
        try:
            self._before = self.parse(self._written)
        except ValueError as error:
            raise fault_in(path, error) from None
        self._values = deepcopy(self._before)
        self._lines: list[str] = []

    def parse(self, written: str) -> Json:
        return jsonc.parse(written, has_comments=self._has_comments)

    def amended(self, written: str, before: Json, after: Json) -> str:
        """Gives the text with only what differs written anew. Raises ValueError if that cannot be done."""
        return jsonc.amended(written, before, after)

    def get(self, *keys: str) -> Any:
        return value_at(self._values, *keys)

    def listed(self, *keys: str) -> list[Any]:
        if not isinstance(items := self.get(*keys) or [], list):
            raise fault_in(self.path, f"`{'.'.join(keys)}` is not a list")
        return deepcopy(items)

    def set(self, keys: tuple[str, ...], value: object, *lines: str) -> None:
        """Sets a value, or with None takes it out. If that changes anything, `lines` tell the owner."""
        if self.get(*keys) == value:
            return
        table = self._values
        for depth, key in enumerate(keys[:-1], 1):
            table[key] = {} if table.get(key) is None else table[key]
            table = table[key]
            if not isinstance(table, dict):
                raise fault_in(self.path, f"`{'.'.join(keys[:depth])}` is not an object")
        if value is None:
            del table[keys[-1]]
        else:
            table[keys[-1]] = value
        self._lines += lines

    def changes(self) -> list[Change]:
        """A file keeps its line ends, and goes if nothing is left in it."""
        if self._values == self._before:
            return []
        try:
            text = self.amended(self._written, self._before, self._values)
        except ValueError as error:
            raise fault_in(self.path, error) from None
        if "".join(text.split()) in ("", "{}") and not self.path.is_symlink():
            return [Change(self.path, None, self._lines)]
        if self.path.exists() and b"\r" in self.path.read_bytes():
            text = text.replace("\n", "\r\n")
        return [Change(self.path, text.encode(errors="backslashreplace"), self._lines)]


class Displaced(SettingsFile):
    """Keeps what `connect` set aside. It lies in the host's folder, as `--remove` may name another home."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "memoryd-displaced.json")

    def overrule(self, file: SettingsFile, name: str, ours: object) -> None:
        """Gives a setting our value, or with None takes it out, and notes how it was."""
        keys, note = tuple(name.split(".")), (file.path.name, name)
        if not self.get(*note):
            self.set(note, {"was": file.get(*keys), "ours": ours}, f"+ {name} as it was, for --remove")
        file.set(keys, ours, f"- {name}" if ours is None else f"+ {name}: {json.dumps(ours)}")

    def put_back(self, file: SettingsFile, *, for_good: bool) -> None:
        """Restores what the owner has not set anew since. `for_good` leaves out a plain server of ours."""
        kept = self.get(file.path.name)
        for name in kept if isinstance(kept, dict) else ():
            keys, was = tuple(name.split(".")), value_at(kept, name, "was")
            is_untouched = file.get(*keys) in (None, False, value_at(kept, name, "ours"))
            if is_untouched and not (for_good and "bxctl" in str(was)):
                file.set(keys, was, f"- {name}" if was is None else f"+ {name}, as it was before")
        self.set((file.path.name,), None, f"- what was kept of {file.path.name}")


def value_at(settings: object, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def fault_in(path: Path, cause: object) -> Misconfigured:
    return Misconfigured(f"{path}: {cause}; mend that and try again (nothing was changed)")
