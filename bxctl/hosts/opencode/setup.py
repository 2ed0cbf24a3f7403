"""OpenCode loads our plugin with no change to its settings, unless it is told to load none."""

import os
from collections.abc import Iterator

from boxmaker.bxctl.connect.wiring import Trouble, Wiring


class Setup(Wiring):
    def findings(self) -> Iterator[Trouble]:
        if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            yield "with OPENCODE_PURE set, OpenCode loads no plugin", "unset it"
