"""These are the hosts. Each folder's `__init__` has `describe()`, and beside it may lie:

events       `handle(event, outbox)` maps the host's events onto a `HostSession`; a plain MCP host has none
transcripts  `logs(path)` reads its past conversations, if the record has a `history`
setup        `Setup` is a `Wiring` that does what the record cannot say
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from boxmaker.bxctl.capture.logs import SessionLog
from boxmaker.bxctl.connect.host import Host
from boxmaker.bxctl.link.connection import Link

if TYPE_CHECKING:
    from boxmaker.bxctl.connect.wiring import Wiring

HOSTS = (
    *("claude-code", "codex", "copilot", "gemini", "opencode", "pi", "openclaw", "hermes"),
    *("cursor", "claude-desktop"),
)


def describe(name: str) -> Host:
    host: Host = import_module(f"{__package__}.{name.replace('-', '_')}").describe()
    return host


def part_of(name: str, part: str) -> ModuleType | None:
    """Imports a module of a host's folder only now, so that a hook pays for no host but its own."""
    folder = Path(__file__).with_name(name.replace("-", "_"))
    return import_module(f"{__package__}.{folder.name}.{part}") if (folder / f"{part}.py").exists() else None


def wiring_of(name: str, link: Link) -> "Wiring":
    from boxmaker.bxctl.connect.wiring import Wiring

    kind: type[Wiring] = setup.Setup if (setup := part_of(name, "setup")) else Wiring
    return kind(describe(name), link)


def logs_at(path: Path) -> Iterator[tuple[str, SessionLog]]:
    """Finds every log in a file or a folder, with the host that wrote it."""
    for name in HOSTS:
        if transcripts := part_of(name, "transcripts"):
            yield from ((name, log) for log in transcripts.logs(path))
