"""Implements `bxctl web`."""

from typing import Annotated

import typer

from boxmaker.bxcore.protocol.owner import ShowFiles
from boxmaker.bxctl.link.admin import fetch

commands = typer.Typer()


@commands.command()
def web(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port on 127.0.0.1. Default: a free one.")
    ] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Open memory in your browser: review, search, correct and undo.

    The link that it prints lets one browser in, once. The page is served until you press Ctrl-C.
    """
    from boxmaker.bxctl.web.server import serve

    fetch(ShowFiles())  # starts the service now, and never again behind the owner's back
    serve(port, open_browser=not no_open)
