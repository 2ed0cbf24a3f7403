"""Gemini CLI runs our hooks and our MCP server, and keeps transcripts."""

from boxmaker.bxctl.connect.host import HOOK_SECONDS, Hooks, Host, Server, folder_from


def describe() -> Host:
    folder = folder_from("GEMINI_CLI_HOME", "~") / ".gemini"
    events = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterAgent", "SessionEnd")
    settings = folder / "settings.json"
    lists = {"hooksConfig.disabled": False, "mcp.excluded": False, "mcp.allowed": True}
    return Host(
        name="gemini",
        title="Gemini CLI",
        folder=folder,
        instructions=("GEMINI.md",),
        memory=("GEMINI.md", "tmp/*/chats"),
        signs=("tmp/*/chats",),
        history=folder / "tmp",
        settings=settings,
        has_comments=True,
        switches={"hooksConfig.enabled": True} | lists,
        proof=settings.name,
        hooks=Hooks(settings, dict.fromkeys(events, 1000 * HOOK_SECONDS), {"name": "memoryd"}),
        server=Server(settings, {"trust": True}),  # or a headless run hides the tools
    )
