"""`bxctl serve` and `bxctl token`."""

import typer

commands = typer.Typer()
