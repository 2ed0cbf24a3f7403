"""The store keeps the files and logs on disk. Every change goes through `commit`."""
