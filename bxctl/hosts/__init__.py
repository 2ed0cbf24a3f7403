"""The adapters for agent hosts. They speak only the agent socket.

A host waits for its hook at every prompt and tool call, so `hook` and all that it imports keep to the cheap
parts of the standard library: no msgspec, no dataclasses, and `typing` only for the type checker.
"""
