"""Claude Code: its hook events, its settings and its transcripts."""
