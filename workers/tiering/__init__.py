"""The tiering worker counts recalls, and finds the notes that have earned a place in the block."""
