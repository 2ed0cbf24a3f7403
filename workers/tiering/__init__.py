"""The tiering worker: how often each note is recalled, and which notes have earned a place in the block."""
