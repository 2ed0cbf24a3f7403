"""Serves memory to other machines: `api` answers HTTP, and each request passes its token's `gate`."""
