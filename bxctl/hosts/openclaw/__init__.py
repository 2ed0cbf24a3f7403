"""OpenClaw loads a plugin of ours."""

import os

from boxmaker.bxctl.connect.host import Host, folder_from


def describe() -> Host:
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    name = ".openclaw" if profile == "default" else f".openclaw-{profile}"
    folder = folder_from("OPENCLAW_STATE_DIR", folder_from("OPENCLAW_HOME", "~") / name)
    may_inject = "plugins.entries.memoryd.hooks.allowPromptInjection"
    return Host(
        name="openclaw",
        title="OpenClaw",
        folder=folder,
        memory=("workspace*",),
        signs=("agents/*/agent/openclaw-*",),
        settings=folder_from("OPENCLAW_CONFIG_PATH", folder / "openclaw.json"),
        has_comments=True,
        switches={"plugins.enabled": True, "plugins.deny": False, may_inject: True},
        defaults={"session.dmScope": "per-channel-peer"},  # or strangers share the owner's conversation
        plugin=folder / "extensions" / "memoryd" / "index.js",
    )
