"""Codex CLI: its hook events, its settings and its transcripts."""
