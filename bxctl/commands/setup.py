"""`bxctl setup`."""

import typer

commands = typer.Typer()
