"""Claude Code takes settings from projects and plugins too, whose hooks could answer for the owner."""

import re
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.projects import checkout_of
from boxmaker.bxctl.connect.editor import SettingsFile
from boxmaker.bxctl.connect.wiring import Trouble, Wiring, hooks_of
from boxmaker.bxctl.trust.policy import OWN_PREFIX

ANSWERS = "a PermissionRequest hook in {} could approve a change to memory in your place"


class Setup(Wiring):
    def settings_in_force(self) -> list[SettingsFile]:
        project = (checkout_of(Path.cwd()) or Path.cwd()) / ".claude"
        plugins = self.host.folder.glob("plugins/cache/*/*/*/hooks/hooks.json")
        paths = (self.settings().path, project / "settings.json", project / "settings.local.json", *plugins)
        return list(map(self.read, dict.fromkeys(paths)))

    def findings(self) -> Iterator[Trouble]:
        yield from super().findings()
        for file in self.settings_in_force():
            if any(_hears_of_memory(group) for group, _ in hooks_of(file.get("hooks"), "PermissionRequest")):
                yield ANSWERS.format(file.path), f"give it a matcher that leaves out {OWN_PREFIX}memory"


def _hears_of_memory(group: Json) -> bool:
    try:
        return bool(re.search(str(group.get("matcher") or ""), f"{OWN_PREFIX}memory"))
    except re.error:  # as `*` is
        return True
