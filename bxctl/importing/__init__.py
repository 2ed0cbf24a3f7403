"""Brings another agent's memory along, for `bxctl import`. Start at `sources.py`, then `run.py`."""
