"""Claude Code has a memory that competes with ours, and hooks that could answer for the owner."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxcore.text import Json
from boxmaker.bxctl.capture.projects import checkout_of
from boxmaker.bxctl.connect.plans import Change, ConnectionPlan, OwnMemory
from boxmaker.bxctl.connect.wiring import Files, Trouble, Wiring, hooks_of
from boxmaker.bxctl.trust.policy import OWN_PREFIX

OWN_MEMORY = "autoMemoryEnabled"
COMPETES = "Claude Code's own memory is on. It competes with this one, and keeps what a web page tells it to"


class Setup(Wiring):
    def findings(self) -> Iterator[Trouble]:
        if self._has_own_memory():
            yield COMPETES, f"`{self._replacing()}` imports it and turns it off"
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

    def plan(self, *, remove: bool = False, replace: bool = False) -> ConnectionPlan:
        plan = super().plan(remove=remove, replace=replace)
        if self._has_own_memory() and not remove:
            folders = sorted({path.parent for path in self.host.folder.glob("projects/*/memory/*.md")})
            plan.own_memory = OwnMemory(COMPETES, folders, self._replacing())
        return plan

    def edit(self, files: Files, *, remove: bool, replace: bool) -> None:
        if replace and not remove:
            files[self.host.settings].set((OWN_MEMORY,), False, f"+ {OWN_MEMORY}: false")

    def advice(self, changes: list[Change], remove: bool) -> Iterator[str]:
        yield from super().advice(changes, remove)
        if remove and not self._has_own_memory():
            yield f"Its own memory is off; to have it back, take {OWN_MEMORY} out of {self.host.settings}."

    def _has_own_memory(self) -> bool:
        return self.read().get(OWN_MEMORY) is not False

    def _replacing(self) -> str:
        return shlex.join(["bxctl", "connect", self.host.name, "--replace", *self.link.options()])


def _hears_of_memory(group: Json) -> bool:
    matcher = str(group.get("matcher") or "")
    try:
        return matcher == "*" or bool(re.search(matcher, f"{OWN_PREFIX}memory"))
    except re.error:
        return True
