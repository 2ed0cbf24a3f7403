"""Fetching an embedding model, and making it a home's model folder."""
