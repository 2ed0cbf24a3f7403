"""Keeps the owner's settings that `connect` has set aside, so that `--remove` can put them back."""

from pathlib import Path

from boxmaker.bxctl.connect.editor import SettingsFile, value_at


class Displaced(SettingsFile):
    """This file lies in the host's folder, since `--remove` may be given another home than `connect` was."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "memoryd-displaced.json")

    def keep(self, file: SettingsFile, *keys: str) -> None:
        """Notes a setting that is about to be switched off or taken over."""
        name = ".".join(keys)
        if not self.get(file.path.name, name):
            self.set((file.path.name, name), {"was": file.get(*keys)}, f"+ {name} as it was, for --remove")

    def put_back(self, file: SettingsFile, *, for_good: bool) -> None:
        """Restores what the owner has not set anew since. `for_good` leaves out a plain server of ours."""
        kept = self.get(file.path.name)
        for name in kept if isinstance(kept, dict) else ():
            keys, was = tuple(name.split(".")), value_at(kept, name, "was")
            if not file.get(*keys) and not (for_good and "bxctl" in str(was)):
                file.set(keys, was, f"- {name}" if was is None else f"+ {name}, as it was before")
        self.set((file.path.name,), None, f"- what was kept of {file.path.name}")
