"""Claude Desktop starts our MCP server, and tells it nothing else."""

from boxmaker.bxcore import system
from boxmaker.bxctl.connect.host import Host, Server


def describe() -> Host:
    folder = system.applications_folder() / "Claude"
    server = Server(folder / "claude_desktop_config.json")
    return Host("claude-desktop", "Claude Desktop", folder, server=server)
