"""Rules about the project itself: its runbook, its docs and its demo."""

import re
import runpy
import subprocess
import sys

import pytest

from tests.service import BIN
from tests.test_layers import PARTS, ROOT, sources

DOCS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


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
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in DOCS[0].read_text()


def test_the_command_reference_is_up_to_date():
    rendered = runpy.run_path(str(ROOT / "docs/commands.py"))["render"]()
    assert (ROOT / "docs/commands.md").read_text() == rendered, "run `.venv/bin/python docs/commands.py`"


def test_the_runbook_command_prints_what_the_runbook_shows():
    page = (ROOT / "docs/runbook.md").read_text()
    anchor, output = re.search(r"(?s)\$ bxctl runbook (\S+)\n(.*?)```", page).groups()
    assert subprocess.check_output([BIN / "bxctl", "runbook", anchor], text=True) == output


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
