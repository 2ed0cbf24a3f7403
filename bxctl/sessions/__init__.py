"""These modules follow a session, live or past, whichever host it runs in."""
