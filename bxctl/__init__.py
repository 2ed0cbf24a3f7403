"""Holds the owner's command, and the adapters for agent hosts."""
