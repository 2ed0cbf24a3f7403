"""The Python client of memoryd, and what the service's own parts share.

The names in `__all__` are the public API. The modules beside this one are internal.
"""

TYPE_CHECKING = False  # `typing` alone would cost a host's hook a noticeable part of its start

if TYPE_CHECKING:
    from boxmaker.bxcore.async_client import AsyncClient
    from boxmaker.bxcore.client import Client
    from boxmaker.bxcore.errors import ServiceUnavailable
    from boxmaker.bxcore.messages import Hit, Reply

__all__ = ["AsyncClient", "Client", "Hit", "Reply", "ServiceUnavailable"]

_MODULES = {
    "AsyncClient": "async_client",
    "Client": "client",
    "Hit": "messages",
    "Reply": "messages",
    "ServiceUnavailable": "errors",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that importing one small module does not import anyio and msgspec.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
