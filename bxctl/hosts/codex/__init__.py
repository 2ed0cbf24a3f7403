"""Codex CLI runs our hooks and our MCP server, and keeps transcripts."""

from boxmaker.bxctl.connect.host import HOOK_SECONDS, Hooks, Host, Server, folder_from


def describe() -> Host:
    folder = folder_from("CODEX_HOME", "~/.codex")
    events = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "SubagentStop", "Stop")
    hurried = {"Interrupt": 3, "SessionEnd": 3}  # Codex allows these no more
    server = {
        "required": True,  # or the first request goes out before the tools are there
        "startup_timeout_sec": HOOK_SECONDS,
        "default_tools_approval_mode": "approve",  # the server asks by itself, when a change needs it
    }
    return Host(
        name="codex",
        title="Codex",
        folder=folder,
        instructions=("AGENTS*.md",),
        memory=("AGENTS*.md", "memories", "sessions", "archived_sessions"),
        signs=("sessions/*/*/*/rollout-*",),
        history=folder / "sessions",
        settings=folder / "config.toml",
        switches={"features.hooks": True, "mcp_servers.memoryd.enabled": True},
        hooks=Hooks(folder / "hooks.json", dict.fromkeys(events, HOOK_SECONDS) | hurried),
        server=Server(folder / "config.toml", server, "mcp_servers"),
        longest_context=10_000,  # past this Codex cuts out the middle
    )
