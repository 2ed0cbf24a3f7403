"""Hermes Agent loads a memory provider of ours, and keeps its history in SQLite."""

from boxmaker.bxctl.connect.host import Host, folder_from


def describe() -> Host:
    folder = folder_from("HERMES_HOME", "~/.hermes")
    return Host(
        name="hermes",
        title="Hermes",
        folder=folder,
        memory=("memories", "state.db", "SOUL.md"),
        signs=("memories/MEMORY.md", "memories/USER.md"),
        history=folder / "state.db",
        settings=folder / "config.yaml",
    )
