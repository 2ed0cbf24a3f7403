"""Cursor starts our MCP server, and tells it nothing else."""

from pathlib import Path

from boxmaker.bxctl.connect.host import Host, Server


def describe() -> Host:
    folder = Path.home() / ".cursor"
    return Host("cursor", "Cursor", folder, has_comments=True, server=Server(folder / "mcp.json"))
