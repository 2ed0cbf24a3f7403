"""The files and logs on disk, and the `state` that they add up to. Every change goes through `commit`."""
