"""`hosts.toml`: what stays out of memory, what counts as outside, and who the owner is."""

import json
import os
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import durable, text
from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.hosts import context, outside
from boxmaker.bxctl.hosts.projects import real_path, repository_of

KEYS = ("ignore", "outside_tools", "inside_tools", "outside_commands", "inside_commands", "owners")
SERVER = "memoryd"
OWN_TOOLS = tuple(f"mcp__{SERVER}__{name}" for name in ("memory", "recall", "share"))
OFF = "memory is switched off here, by BOXMAKER_OFF or by `ignore` in hosts.toml"


class Policy:
    def __init__(self, home: Home) -> None:
        self._lists = {key: list[str]() for key in KEYS} | _load(home)

    def ignores(self, folder: str | Path | None) -> bool:
        if not folder or not self._lists["ignore"]:
            return False
        places = [real_path(folder), repository_of(folder)]
        ignored = [real_path(path) for path in self._lists["ignore"]]
        return any(place and place.is_relative_to(path) for place in places for path in ignored)

    def is_off(self, *folders: str | Path | None) -> bool:
        switched_off = os.environ.get("BOXMAKER_OFF", "").lower() not in ("", "0", "false", "no")
        return switched_off or any(self.ignores(folder) for folder in folders)

    def is_owner(self, account: str) -> bool:
        return account in self._lists["owners"]

    def brings_outside(self, prompt: str) -> bool:
        """Whether a prompt holds another agent's message, or a shell command of the owner's that fetches."""
        typed = prompt.partition("<bash-input>")[2].rpartition("</bash-input>")[0]
        return context.is_from_agent(prompt) or bool(typed and self.reads_outside("Bash", {"command": typed}))

    def reads_outside(self, tool: str, arguments: object) -> bool:
        lists = self._lists
        given = arguments if isinstance(arguments, dict) else {}
        reads_our_block = "McpResource" in tool and given.get("server") == SERVER
        if tool in OWN_TOOLS or reads_our_block or outside.matches(tool, lists["inside_tools"]):
            return False
        if outside.matches(tool, [*outside.TOOLS, *lists["outside_tools"]]):
            return True
        script = given.get("command")
        commands = [*outside.COMMANDS, *lists["outside_commands"]]
        return isinstance(script, str) and outside.fetches(script, commands, lists["inside_commands"])


def _load(home: Home) -> dict[str, list[str]]:
    """The lists, by way of a parsed copy: importing a TOML parser would take a hook past its budget."""
    path, copy = home.hosts, home.host_state / "policy.json"
    if not os.path.lexists(path):
        return {}
    content = text.read_text(path)
    with suppress(OSError, ValueError, TypeError):
        source, parsed = json.loads(copy.read_bytes())
        if source == content:
            return dict(parsed)
    lists = _parse(content, path)
    with suppress(OSError):  # the folder is not made for this, so that a dry run leaves no trace
        durable.replace(copy, json.dumps([content, lists]).encode())
    return lists


def _parse(content: str, path: Path) -> dict[str, list[str]]:
    import tomllib

    try:
        lists = tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        raise Misconfigured(f"{path} is not valid TOML: {error}") from None
    for key, value in lists.items():
        if key not in KEYS:
            raise Misconfigured(f"{path}: unknown setting `{key}`; the keys are {', '.join(KEYS)}")
        if not isinstance(value, list) or not all(isinstance(item, str) and item.strip() for item in value):
            raise Misconfigured(f"{path}: `{key}` must be a list of texts, none of them empty")
    for folder in lists.get("ignore", []):
        if not os.path.isabs(os.path.expanduser(folder)):
            raise Misconfigured(f"{path}: `ignore`: {folder} must start with / or ~")
    return lists
