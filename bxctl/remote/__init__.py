"""Serves memory to agents on other machines.

On the server, `api` answers HTTP, and each request passes the `gate` of its token on its way to the agent
socket. On the agent's machine, `joining` stores the server's address and a token, and `away` uses them.
"""
