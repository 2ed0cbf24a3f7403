"""These modules decide what stays out of memory, what counts as outside, and what the owner approved."""
