"""Holds the two clients, `blocking` and `asynchronous`, the `calls` that they share, and HTTP."""
