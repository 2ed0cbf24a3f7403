"""Copilot CLI runs our hooks and our MCP server, and keeps transcripts."""

from boxmaker.bxctl.connect.host import HOOK_SECONDS, Hooks, Host, Server, folder_from


def describe() -> Host:
    folder = folder_from("COPILOT_HOME", "~/.copilot")
    # Named as Claude Code names them, they are given its form of payload.
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd")
    return Host(
        name="copilot",
        title="Copilot CLI",
        folder=folder,
        memory=("copilot-instructions.md", "session-state/*/events.jsonl"),
        signs=("session-state/*/events.jsonl",),
        history=folder / "session-state",
        settings=folder / "settings.json",
        has_comments=True,
        switches={"disableAllHooks": False, "disabledMcpServers": False},
        hooks=Hooks(folder / "hooks" / "memoryd.json", dict.fromkeys(events, HOOK_SECONDS)),
        server=Server(folder / "mcp-config.json", {"type": "stdio", "tools": ["*"]}),
        memory_switch="memory",  # which GitHub keeps, so it cannot be imported
    )
