"""Who may import whom, and what must stay pure."""

import ast
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from boxmaker.bxctl.hosts.registry import HOSTS

ROOT = Path(__file__).parents[1]
PARTS = ("bxcore", "bxctl", "supervisor", "workers/memory", "workers/honcho_sync", "workers/tiering")
SANITIZER = "boxmaker.workers.memory.sanitizer."  # the one thing that parts share outside bxcore
# In each of these, a part may import those before it.
MEMORY_LAYERS = ("sanitizer", "rules", "state", "store", "recall", "actions", "api")
BXCTL_ROOMS = (
    *("link", "capture", "trust", "tools", "sessions", "connect", "hosts"),
    *("exporting", "importing", "model", "remote", "web", "commands"),
)
NETWORK = {"httpx", "httpcore", "http", "urllib", "ssl", "huggingface_hub", "requests"}
IMPURE = (
    *("os", "io", "pathlib", "shutil", "socket", "subprocess", "time", "random", "trio", "anyio"),
    *(f"boxmaker.bxcore.{name}" for name in ("durable", "process", "client", "home", "formats", "settings")),
)
IMPURE_CALLS = {"open", "print", "read_text", "now", "today"}


def sources(folder):
    files = sorted((ROOT / folder).rglob("*.py"))
    assert files
    return files


@cache
def nodes(folder):
    return [(path.name, node) for path in sources(folder) for node in ast.walk(ast.parse(path.read_text()))]


def imports(folder):
    """Every file's name with each module that it imports, at its top or inside a function."""
    for file, node in nodes(folder):
        if isinstance(node, ast.Import):
            yield from ((file, f"{alias.name}.") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from ((file, f"{node.module}.{alias.name}.") for alias in node.names)


def ours_outside(folder, allowed):
    return [it for it in imports(folder) if it[1].startswith("boxmaker.") and not it[1].startswith(allowed)]


@pytest.mark.parametrize("part", PARTS)
def test_a_part_imports_only_itself_bxcore_and_the_sanitizer(part):
    assert ours_outside(part, ("boxmaker.bxcore.", f"boxmaker.{part.replace('/', '.')}.", SANITIZER)) == []


@pytest.mark.parametrize("layer", MEMORY_LAYERS)
def test_the_memory_workers_layers_point_one_way(layer):
    below = MEMORY_LAYERS[: MEMORY_LAYERS.index(layer) + 1]
    allowed = ("boxmaker.bxcore.", *(f"boxmaker.workers.memory.{name}." for name in below))
    assert ours_outside(f"workers/memory/{layer}", allowed) == []


@pytest.mark.parametrize("room", BXCTL_ROOMS)
def test_the_rooms_of_bxctl_point_one_way(room):
    below = (*BXCTL_ROOMS[: BXCTL_ROOMS.index(room) + 1], "archive")
    allowed = ("boxmaker.bxcore.", SANITIZER, *(f"boxmaker.bxctl.{name}." for name in below))
    assert ours_outside(f"bxctl/{room}", allowed) == []


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_imports_no_other_host(host):
    own = host.replace("-", "_")
    used = {name.split(".")[3] for _, name in imports(f"bxctl/hosts/{own}") if ".bxctl.hosts." in name}
    assert used <= {own}


@pytest.mark.parametrize("folder", ["workers/memory/rules", "workers/memory/sanitizer"])
def test_rules_are_free_of_io_and_of_the_clock(folder):
    assert [it for it in imports(folder) if it[1].startswith(tuple(f"{name}." for name in IMPURE))] == []
    called = {
        getattr(node.func, "id", getattr(node.func, "attr", ""))
        for _, node in nodes(folder)
        if isinstance(node, ast.Call)
    }
    assert called & IMPURE_CALLS == set()
    assert not any(isinstance(node, ast.AsyncFunctionDef) for _, node in nodes(folder))


def test_the_memory_worker_imports_nothing_that_uses_the_network():
    # endpoint.py is the clients' way to a URL, and is imported only once one is given.
    found = (it for part in ("workers/memory", "bxcore") for it in imports(part))
    used = {name.split(".")[0] for file, name in found if file != "endpoint.py"}
    assert used & NETWORK == set()


def test_bxctl_starts_without_the_slow_imports():
    check = "import sys, boxmaker.bxctl.app; print(*{'trio', 'httpx', 'mcp', 'numpy'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, check=True).stdout == b"\n"
