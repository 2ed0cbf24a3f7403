"""Holds all that crosses a socket or is stored in a log, as msgspec types, and its framing in `wire`."""
