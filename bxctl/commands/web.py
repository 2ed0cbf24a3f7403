"""`bxctl web`."""

import typer

commands = typer.Typer()
