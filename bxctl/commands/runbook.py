"""Implements `bxctl runbook`."""

import re
from typing import Annotated

import typer

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxctl.commands.terminal import say


def runbook(
    anchor: Annotated[
        str | None, typer.Argument(metavar="ANCHOR", help="What follows `runbook.md#` in a message.")
    ] = None,
) -> None:
    """Show the runbook entry that a message points to, or list them all."""
    from importlib.resources import files

    page = files("boxmaker.docs").joinpath("runbook.md").read_text(encoding="utf-8")
    entries = dict(re.findall(r"(?ms)^## (\S+)\n(.*?)(?=^## |\Z)", page))
    if anchor is None:
        say("\n".join(entries))
    elif entry := entries.get(anchor.rpartition("#")[2]):
        say(entry.strip())
    else:
        raise Failure(Code.NOT_FOUND, f"the runbook has no entry {anchor}; `bxctl runbook` lists them")
