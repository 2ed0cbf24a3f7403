"""OpenCode loads a plugin of ours, and keeps its history in SQLite."""

from boxmaker.bxctl.connect.host import Host, folder_from


def describe() -> Host:
    folder = folder_from("OPENCODE_CONFIG_DIR", folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode")
    return Host(
        name="opencode",
        title="OpenCode",
        folder=folder,
        instructions=("AGENTS.md",),
        memory=("AGENTS.md",),
        history=folder_from("XDG_DATA_HOME", "~/.local/share") / "opencode" / "opencode.db",
        off_variable="OPENCODE_PURE",
        plugin=folder / "plugins" / "memoryd.js",
    )
