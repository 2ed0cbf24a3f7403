"""Fetches an embedding model, and makes it a home's model folder."""
