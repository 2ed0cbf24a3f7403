"""Gemini CLI has several switches that hold hooks and servers back."""

import shutil
from collections.abc import Iterator

from boxmaker.bxctl.connect.wiring import Trouble, Wiring
from boxmaker.bxctl.trust.policy import SERVER


class Setup(Wiring):
    def installed(self) -> bool:
        """Other programs use its folder too, so only its settings count."""
        return bool(shutil.which(self.host.program)) or (self.host.folder / "settings.json").is_file()

    def findings(self) -> Iterator[Trouble]:
        settings, where = self.read(), f"in {self.host.settings}"
        if settings.get("hooksConfig", "enabled") is False:
            yield "hooks are switched off, so no turn is stored", f"set `hooksConfig.enabled` to true {where}"
        if SERVER in settings.listed("hooksConfig", "disabled"):
            remedy = f"take {SERVER} out of `hooksConfig.disabled` {where}"
            yield "our hooks are switched off, so no turn is stored", remedy
        if SERVER in settings.listed("mcp", "excluded"):
            yield "the memory tools are switched off", f"take {SERVER} out of `mcp.excluded` {where}"
        if (allowed := settings.listed("mcp", "allowed")) and SERVER not in allowed:
            yield "the memory tools are not allowed", f"add {SERVER} to `mcp.allowed` {where}"
