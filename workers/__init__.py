"""The worker processes. Each may import `bxcore`; none imports another."""
