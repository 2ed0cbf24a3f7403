"""The hosts. Each is a folder here, with `events.handle` for its hooks and `setup.plan` for `connect`."""

from types import ModuleType

HOSTS = ("claude-code", "hermes")


def part_of(host: str, name: str) -> ModuleType:
    """Imported only now, so that a hook pays for no host but its own."""
    return __import__(f"boxmaker.bxctl.hosts.{host.replace('-', '_')}.{name}", fromlist=["*"])
