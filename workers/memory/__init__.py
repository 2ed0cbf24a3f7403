"""The memory worker keeps files, logs, sanitizer, review and recall. It never uses the network."""
