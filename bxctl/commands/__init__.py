"""Holds the commands of `bxctl`, a module for each group."""
