"""Each agent host has a folder here, and a row in `registry`.

A host waits for its hook at every prompt and tool call, so `hook` and all that it imports keep to the cheap
parts of the standard library: no msgspec, and no dataclasses.
"""
