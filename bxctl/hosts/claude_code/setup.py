"""Claude Code can switch hooks off, and has others that could answer for the owner."""

import re
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.projects import checkout_of
from boxmaker.bxctl.connect.displaced import Displaced
from boxmaker.bxctl.connect.plans import Change
from boxmaker.bxctl.connect.wiring import Trouble, Wiring, hooks_of
from boxmaker.bxctl.hosts.claude_code import SWITCH
from boxmaker.bxctl.trust.policy import OWN_PREFIX


class Setup(Wiring):
    def findings(self) -> Iterator[Trouble]:
        yield from super().findings()
        project = (checkout_of(Path.cwd()) or Path.cwd()) / ".claude"
        plugins = self.host.folder.glob("plugins/cache/*/*/*/hooks/hooks.json")
        in_force = (self.host.settings, project / "settings.json", project / "settings.local.json", *plugins)
        for settings in map(self.read, dict.fromkeys(in_force)):
            path = settings.path
            if settings.get("disableAllHooks"):
                yield "all hooks are switched off, so no turn is stored", f"unset disableAllHooks in {path}"
            if any(
                _hears_of_memory(group) for group, _ in hooks_of(settings.get("hooks"), "PermissionRequest")
            ):
                trouble = f"a PermissionRequest hook in {path} could approve a change to memory in your place"
                yield trouble, f"give it a matcher that leaves out {OWN_PREFIX}memory"

    def advice(self, changes: list[Change], remove: bool) -> Iterator[str]:
        yield from super().advice(changes, remove)
        # With no note of it, the owner may have turned it off themselves.
        if (
            remove
            and self.read().get(SWITCH) is False
            and not Displaced(self.host.folder).get("settings.json")
        ):
            yield f"Its own memory is off; to have it back, take {SWITCH} out of {self.host.settings}."


def _hears_of_memory(group: Json) -> bool:
    matcher = str(group.get("matcher") or "")
    try:
        return matcher == "*" or bool(re.search(matcher, f"{OWN_PREFIX}memory"))
    except re.error:
        return True
