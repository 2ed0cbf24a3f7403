"""Implements `bxctl export`: all of memory as Markdown. `importing/exported.py` is the way back."""
