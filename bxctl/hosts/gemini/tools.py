"""Puts Gemini CLI's tool calls and custom commands into the form that the policy judges."""

import re
from collections.abc import Iterator
from pathlib import Path

from boxmaker.bxcore import text
from boxmaker.bxctl.capture.entries import LogEntry, ReadOutside, UsedTool

OUTSIDE = ("google_web_search", "web_fetch", "read_mcp_resource", "list_mcp_resources")
BUILT_IN_PROMPTS = ("init",)
_SHELL_IN_COMMAND = r"!\{((?:[^{}]|\{[^{}]*\})*+)"


def uses_of(name: str, arguments: object, server: str | None = None) -> list[UsedTool]:
    """Gives a use for each page that a call fetches. `server` is that of an MCP tool named `name`."""
    if server:
        return [UsedTool(f"mcp__{server}__{name}", arguments)]
    use = UsedTool(name, arguments, outside=name in OUTSIDE)
    given = use.arguments
    if name == "web_fetch" and (
        urls := re.findall(r"\S*://\S+", f"{given.get('url')} {given.get('prompt')}")
    ):
        return [UsedTool(name, {"url": url}, outside=True) for url in urls]
    if "serverName" in given:
        use.arguments = given | {"server": given["serverName"]}
    return [use]


def run_by_command(typed: str, config_folders: list[Path]) -> Iterator[LogEntry]:
    """Yields what `/NAME ARGUMENTS` ran. No hook hears of its `!{...}`, nor does the transcript."""
    import tomllib

    name, *arguments = typed[1:].split(maxsplit=1) or [""]
    relative = f"commands/{name.replace(':', '/')}.toml"
    places = [*config_folders, *(each for top in config_folders for each in top.glob("extensions/*"))]
    try:
        file = next(place / relative for place in places if (place / relative).is_file())
        prompt = str(tomllib.loads(text.decode(file.read_bytes()))["prompt"])
    except (StopIteration, OSError, ValueError, KeyError):
        if name not in BUILT_IN_PROMPTS:  # an MCP server's prompt, or a file that has gone since
            yield ReadOutside(f"a command whose source could not be read: /{name}")
        return
    for script in re.findall(_SHELL_IN_COMMAND, prompt.replace("{{args}}", "".join(arguments))):
        yield UsedTool("run_shell_command", {"command": script})
