"""These are the worker processes. Each may import `bxcore`; none imports another."""
