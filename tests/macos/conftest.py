import runpy
from pathlib import Path

import pytest

from boxmaker.bxcore import system

SEAM = Path(__file__).with_name("as_mac")


@pytest.fixture(autouse=True)
def user(monkeypatch, tmp_path):
    """A new HOME, on a machine where this process and those that it starts take macOS's branches."""
    for name in ("sys", "fcntl"):
        monkeypatch.setattr(system, name, getattr(system, name))  # to have it put back
    runpy.run_path(str(SEAM / "sitecustomize.py"))
    monkeypatch.setenv("PYTHONPATH", str(SEAM))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))  # so that the only launchctl is a test's own
    return tmp_path
