"""The jobs that a new home starts with."""
