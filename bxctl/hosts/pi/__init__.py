"""Pi loads an extension of ours, and keeps transcripts."""

from boxmaker.bxctl.connect.host import Host, folder_from


def describe() -> Host:
    folder = folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent")
    return Host(
        name="pi",
        title="Pi",
        folder=folder,
        memory=("AGENTS.md", "sessions"),
        signs=("sessions/--*--",),
        history=folder_from("PI_CODING_AGENT_SESSION_DIR", folder / "sessions"),
        plugin=folder / "extensions" / "memoryd.js",
    )
