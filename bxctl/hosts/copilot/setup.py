"""Copilot CLI has switches that hold hooks and servers back."""

from collections.abc import Iterator

from boxmaker.bxctl.connect.wiring import Trouble, Wiring
from boxmaker.bxctl.trust.policy import SERVER


class Setup(Wiring):
    def findings(self) -> Iterator[Trouble]:
        yield from super().findings()
        settings = self.read()
        if settings.get("disableAllHooks"):
            yield (
                "all hooks are switched off, so no turn is stored",
                f"unset disableAllHooks in {settings.path}",
            )
        if SERVER in settings.listed("disabledMcpServers"):
            yield "the memory tools are switched off", f"run `copilot mcp enable {SERVER}`"
