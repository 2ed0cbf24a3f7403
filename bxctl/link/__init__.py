"""These modules lead to the service: its sockets or a remote, starting it, and what waits for it."""
