"""The clients of the sockets. `blocking` and `asynchronous` share the agent's `calls`; `admin` is the owner's."""
