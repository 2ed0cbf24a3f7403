"""The two clients, `blocking` and `asynchronous`, and the `calls` that they share."""
