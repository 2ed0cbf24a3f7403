"""Finds the shell commands that a slash command or a skill runs as it expands. No hook hears of those."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from boxmaker.bxcore import text
from boxmaker.bxctl.capture.projects import real_path


def scripts_of(typed: str, folder: str | None, config_folder: Path) -> list[str]:
    """Lists the scripts of `/NAME ARGUMENTS`, from every definition that may be the one meant."""
    if not (command := re.fullmatch(r"(?s)/(?:[\w.-]+:)*(\w[\w.-]*)(?:\s+(.*))?", typed.strip())):
        return []
    name, arguments = command.groups("")
    scripts = []
    for path in _definitions(name, folder, config_folder):
        with suppress(OSError):
            found = re.findall(r"(?s)```!(.*?)```|!`([^`]+)`", text.decode(path.read_bytes()))
            scripts += [
                (fenced or inline).strip().replace("$ARGUMENTS", arguments) for fenced, inline in found
            ]
    return scripts


def _definitions(name: str, folder: str | None, config_folder: Path) -> Iterator[Path]:
    above = [real_path(folder), *real_path(folder).parents] if folder else []
    plugins = config_folder.glob("plugins/cache/*/*/*")
    for base in dict.fromkeys([*(place / ".claude" for place in above), config_folder, *plugins]):
        with suppress(OSError):
            yield from base.glob(f"commands/**/{name}.md")
        yield base / "skills" / name / "SKILL.md"
