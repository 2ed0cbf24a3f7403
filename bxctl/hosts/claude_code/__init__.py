"""Claude Code runs our hooks and our MCP server, and keeps transcripts."""

from boxmaker.bxctl.connect.host import HOOK_SECONDS, Hooks, Host, OwnMemory, Server, folder_from

SWITCH = "autoMemoryEnabled"


def describe() -> Host:
    folder = folder_from("CLAUDE_CONFIG_DIR", "~/.claude")
    events = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd")
    return Host(
        name="claude-code",
        title="Claude Code",
        program="claude",
        folder=folder,
        instructions=(
            "CLAUDE*.md",
            ".claude/CLAUDE.md",
            ".claude/rules/**/*.md",
            f"{folder}/projects/*/memory/MEMORY.md",
        ),
        memory=("CLAUDE.md", "rules", "projects"),
        signs=("projects/-*",),
        history=folder / "projects",
        settings=folder / "settings.json",
        hooks=Hooks(folder / "settings.json", dict.fromkeys(events, HOOK_SECONDS)),
        # Without `alwaysLoad` the model sees only the tools' names.
        server=Server(
            folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json", {"type": "stdio", "alwaysLoad": True}
        ),
        own_memory=OwnMemory(SWITCH, "projects/*/memory/*.md"),
        longest_context=10_000,  # past this the model is shown only a preview
    )
