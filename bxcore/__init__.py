"""Holds the Python client of memoryd, and what the service's own parts share.

The names in `__all__` are the public API. The modules beside this one are internal.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boxmaker.bxcore.client.asynchronous import AsyncClient
    from boxmaker.bxcore.client.blocking import Client
    from boxmaker.bxcore.errors import ServiceUnavailable
    from boxmaker.bxcore.protocol.messages import Hit, Reply

__all__ = ["AsyncClient", "Client", "Hit", "Reply", "ServiceUnavailable"]

_MODULES = {
    "AsyncClient": "client.asynchronous",
    "Client": "client.blocking",
    "Hit": "protocol.messages",
    "Reply": "protocol.messages",
    "ServiceUnavailable": "errors",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that importing one small module does not import anyio and msgspec.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
