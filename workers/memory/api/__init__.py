"""These handlers serve the three sockets. They decode a request and hand it to an action."""
