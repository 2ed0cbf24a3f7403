"""The two clients, `blocking` and `asynchronous`, the `calls` that they share, and their way over HTTP."""
