"""Rules about the project itself: its layers, its runbook, its docs and its demo."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PARTS = ("bxcore", "bxctl", "supervisor", "workers/memory", "workers/honcho_sync", "workers/tiering")
NETWORK = {"httpx", "httpcore", "http", "urllib", "ssl", "huggingface_hub", "requests"}
DOCS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def sources(part):
    files = sorted((ROOT / part).rglob("*.py"))
    assert files
    return files


def imports(path):
    """Every module that a file imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 1, f"{path} reaches up with a relative import"


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("part", PARTS)
def test_a_part_imports_only_itself_and_bxcore(part):
    allowed = ("boxmaker.bxcore.", f"boxmaker.{part.replace('/', '.')}.")
    ours = [
        (path.name, name) for path in sources(part) for name in imports(path) if name.startswith("boxmaker")
    ]
    assert [(file, name) for file, name in ours if not f"{name}.".startswith(allowed)] == []


def test_the_memory_worker_imports_nothing_that_uses_the_network():
    used = {
        name.split(".")[0]
        for part in ("workers/memory", "bxcore")
        for p in sources(part)
        for name in imports(p)
    }
    assert used & NETWORK == set()


def test_bxctl_starts_without_the_slow_imports():
    check = "import sys, boxmaker.bxctl.app; print(*{'trio', 'httpx', 'mcp', 'numpy'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, check=True).stdout == b"\n"


def test_every_pointer_to_the_runbook_has_its_entry_and_every_entry_a_pointer():
    pointer = re.compile(r"""(?:runbook\(\s*["']|runbook\.md#(?=\w))([\w-]+)""")
    pointers = {
        anchor for part in PARTS for path in sources(part) for anchor in pointer.findall(path.read_text())
    }
    assert pointers == anchors(ROOT / "docs/runbook.md") - {"runbook"}


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [t for t in targets if not t[0].exists() or (t[1] and t[1] not in anchors(t[0]))] == []
    assert page.name == "README.md" or f"(docs/{page.name})" in DOCS[0].read_text()


def test_the_demo_shows_a_write_a_refusal_a_flag_and_a_recall():
    shown = subprocess.run(
        [sys.executable, ROOT / "examples/demo.py"], capture_output=True, text=True, check=True
    )
    for part in (
        "added 1 entry",
        "memory refused",
        "rule instruction-phrase",
        "> The kiln is fired on Mondays.",
    ):
        assert part in shown.stdout
