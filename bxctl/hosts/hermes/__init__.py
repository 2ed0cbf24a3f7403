"""Hermes Agent: the provider that runs inside it, that provider's events, and its settings."""
