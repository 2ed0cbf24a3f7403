"""OpenClaw: the plugin that runs inside it, that plugin's events, and its settings."""
