"""Implements the `memoryd` command: start order, sockets, restarts, routing and the job schedule."""
