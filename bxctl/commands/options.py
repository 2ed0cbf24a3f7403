"""Defines the arguments and options that several commands take, and works out what they mean."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.text import decode, undecoded_line
from boxmaker.bxctl.capture.projects import aliases_of, project_of


def read_dash(text: str) -> str:
    """Returns an argument's text, or with `-` all of standard input."""
    text = decode(sys.stdin.buffer.read()) if text == "-" else text
    if line := undecoded_line(text):
        raise Failure(Code.BAD_REQUEST, f"line {line} of the text is not UTF-8; check its encoding")
    return text


def project_named(name: str) -> tuple[str | None, list[str]]:
    """Gives the project that a name or a folder stands for, with its other names. `docs` is no folder."""
    is_path = "/" in name or name in (".", "..", "~")
    if is_path and os.path.isdir(os.path.expanduser(name)):
        return project_of(name), aliases_of(name)
    return name, []


def only_project(name: str | None) -> tuple[str | None, list[str]]:
    """Reads a `--project` that narrows a command down, and so must never come to mean all of memory."""
    project, aliases = (None, []) if name is None else project_named(name)
    if name is not None and not project:
        raise Failure(Code.BAD_REQUEST, f"--project: {name!r} is no project; `bxctl projects` lists them")
    return project, aliases


Text = Annotated[str, Argument(metavar="TEXT", help="The text, or - for standard input.", callback=read_dash)]
YesFlag = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
DryRunFlag = Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")]
TrustedFlag = Annotated[bool, Option("--trusted", help="Trust a plain MCP host that has no outside tools.")]
ProjectOption = Annotated[str | None, Option(metavar="NAME", help="Only this project. A folder will do.")]
SocketOption = Annotated[
    Path | None, Option(metavar="PATH", help="Another user's agent socket. Default: $BOXMAKER_SOCKET.")
]
