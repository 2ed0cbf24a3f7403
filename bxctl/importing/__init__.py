"""`bxctl import`: bringing another agent's memory along. Start at `sources.py`, then `run.py`."""
