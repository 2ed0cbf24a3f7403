"""The memory worker: files, logs, sanitizer, review and recall. It never uses the network."""
