"""One record describes a host. Hooks import this, so it stays light."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from boxmaker.bxcore.text import Json

HOOK_SECONDS = 20  # above the wait for a service that is starting


class Hooks(NamedTuple):
    """The host runs commands that `file` lists as `hooks: {EVENT: [{"hooks": [...]}]}`."""

    file: Path
    timeouts: Mapping[str, int]  # by event, in the host's own unit
    fields: Json = {}  # that each of its hooks needs besides


class Server(NamedTuple):
    """The host starts the MCP servers that `file` lists under `table`."""

    file: Path
    fields: Json = {}  # that our entry needs besides its command
    table: str = "mcpServers"


class Host(NamedTuple):
    name: str
    title: str
    folder: Path
    memory: tuple[str, ...] = ()  # patterns of what an import reads in that folder
    instructions: tuple[str, ...] = ()  # patterns of the files that it loads itself, from a project's top
    signs: tuple[str, ...] = ()  # patterns of which any gives a copy of that folder away
    history: Path | None = None  # where its past conversations lie
    settings: Path | None = None  # its main file of settings
    has_comments: bool = False  # its JSON files may
    switches: Mapping[str, bool] = {}  # what settings must be for us to run; of a list, whether it names us
    defaults: Mapping[str, str] = {}  # the settings that `connect` makes, unless the owner has
    off_variable: str = ""  # with this in its environment, it loads nothing of ours
    proof: str = ""  # the file that shows it installed, if other programs use its folder too
    hooks: Hooks | None = None
    server: Server | None = None  # with no hooks, this makes it a plain MCP host
    plugin: Path | None = None  # the script of ours that it loads
    memory_switch: str = ""  # if it has a memory of its own, that is on unless this setting is false
    memory_files: str = ""  # a pattern for what that has stored, if it lies in the host's folder
    longest_context: int | None = None  # the most that it injects whole
    command: str = ""  # that starts it, if that is not its name

    @property
    def program(self) -> str:
        return self.command or self.name


def folder_from(variable: str, default: str | Path) -> Path:
    """Gives the folder that an environment variable names, or else the usual one."""
    return Path(os.environ.get(variable) or default).expanduser().absolute()
