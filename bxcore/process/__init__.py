"""Holds what the service's processes share: the frame of a worker, serving, the lock and the log."""
