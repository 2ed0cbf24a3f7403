"""The hosts. Each is a folder here, with up to three modules.

events       `handle(event, outbox)`: its hook events, mapped onto a `HostSession`
setup        `plan(link, remove=, replace=)`, `installed()`, `connected()` and `findings(link)`
transcripts  `history()`, where its past conversations lie, and `logs(path)`, which reads them
"""

import os
from types import ModuleType

TITLES = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "opencode": "OpenCode",
    "openclaw": "OpenClaw",
    "hermes": "Hermes",
}
HOSTS = tuple(TITLES)


def part_of(host: str, name: str) -> ModuleType:
    """Imported only now, so that a hook pays for no host but its own."""
    return __import__(f"{__package__}.{_folder(host)}.{name}", fromlist=["*"])


def hosts_with(name: str) -> dict[str, ModuleType]:
    """That module of every host that has it."""
    here = os.path.dirname(__file__)
    return {
        host: part_of(host, name) for host in HOSTS if os.path.isfile(f"{here}/{_folder(host)}/{name}.py")
    }


def _folder(host: str) -> str:
    return host.replace("-", "_")
