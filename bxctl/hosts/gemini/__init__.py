"""Gemini CLI runs our hooks and our MCP server, and keeps transcripts."""

from boxmaker.bxctl.connect.host import HOOK_SECONDS, Hooks, Host, Server, folder_from


def describe() -> Host:
    folder = folder_from("GEMINI_CLI_HOME", "~") / ".gemini"
    events = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterAgent", "SessionEnd")
    return Host(
        name="gemini",
        title="Gemini CLI",
        program="gemini",
        folder=folder,
        instructions=("GEMINI.md",),
        memory=("GEMINI.md", "tmp/*/chats"),
        signs=("tmp/*/chats",),
        history=folder / "tmp",
        settings=folder / "settings.json",
        has_comments=True,
        hooks=Hooks(
            folder / "settings.json", dict.fromkeys(events, 1000 * HOOK_SECONDS), {"name": "memoryd"}
        ),
        server=Server(folder / "settings.json", {"trust": True}),  # or a headless run hides the tools
    )
