"""Writes commands.md, the command reference, from the commands' own help."""

import inspect
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from boxmaker.bxctl.app import app

PAGE = Path(__file__).with_suffix(".md")
OPENING = """\
# Commands

This page lists every command and option of `memoryd` and `bxctl`. Any command shows the same with `--help`.

```console
$ bxctl memory add user.md "Prefers tea to coffee."
added 1 entry to user.md (22 of 2000 characters)
```

`bxctl` exits with 0 when it is done, 1 when it failed, and 2 after a usage error.
`--json` prints JSON for programs. Where a command takes a text, `-` reads it from standard input.

The page is generated. To change it, edit the command's help and run `.venv/bin/python docs/commands.py`.
"""


def memoryd_help() -> str:
    command = [sys.executable, "-m", "boxmaker.supervisor", "--help"]
    environment = os.environ | {"COLUMNS": "100", "NO_COLOR": "1"}
    return subprocess.check_output(command, env=environment, text=True).strip()


def row(given: str, meaning: str) -> str:
    given = re.sub(r" <(str|list\[\w+\])>|(?<=^N) <int range>", "", given).replace("<int range>", "N")
    cells = (f"`{given}`", " ".join(meaning.split()))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def sections(command: Any, name: str, parent: Any = None) -> Iterator[str]:
    context = command.context_class(command, info_name=name, parent=parent)
    children = getattr(command, "commands", {})
    records = dict(filter(None, (parameter.get_help_record(context) for parameter in command.params)))
    usage = (
        [] if children else [re.sub("[{}]", "", piece) for piece in command.collect_usage_pieces(context)[1:]]
    )
    usage += ["[--json]"] if records.pop("--json", None) else []
    yield " ".join(["###" if parent and parent.parent else "##", context.command_path, *usage])
    yield inspect.cleandoc(command.help or "")
    if rows := [row(*record) for record in records.items()]:
        yield "\n".join(["| Takes | Meaning |", "|---|---|", *rows])
    for child_name, child in children.items():
        if not child.hidden:
            yield from sections(child, child_name, context)


def render() -> str:
    bxctl = filter(None, sections(typer.main.get_command(app), "bxctl"))
    return "\n\n".join([OPENING.strip(), "## memoryd", f"```\n{memoryd_help()}\n```", *bxctl]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
