"""Claude Code runs our hooks and our MCP server, and keeps transcripts."""

from boxmaker.bxctl.connect.host import HOOK_SECONDS, Hooks, Host, Server, folder_from


def describe() -> Host:
    folder = folder_from("CLAUDE_CONFIG_DIR", "~/.claude")
    events = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd")
    in_project = ("CLAUDE*.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md")
    state = folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json"
    return Host(
        name="claude-code",
        title="Claude Code",
        command="claude",
        folder=folder,
        instructions=(*in_project, f"{folder}/projects/*/memory/MEMORY.md"),
        memory=("CLAUDE.md", "rules", "projects"),
        signs=("projects/-*",),
        history=folder / "projects",
        settings=folder / "settings.json",
        switches={"disableAllHooks": False},
        defaults={"env.MCP_CONNECT_TIMEOUT_MS": str(1000 * HOOK_SECONDS)},  # its own 5 s are too few
        hooks=Hooks(folder / "settings.json", dict.fromkeys(events, HOOK_SECONDS)),
        server=Server(state, {"type": "stdio", "alwaysLoad": True}),  # or the model sees only tools' names
        memory_switch="autoMemoryEnabled",
        memory_files="projects/*/memory/*.md",
        longest_context=10_000,  # past this the model is shown only a preview
    )
