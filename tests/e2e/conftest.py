from pathlib import Path

import pytest

from tests.e2e import installs  # noqa: F401  (it notes the environment before any fixture changes it)
from tests.e2e.sandbox import Sandbox


def pytest_ignore_collect(config):
    """These tests are slow and install programs, so they run only when their folder is named."""
    return None if any("e2e" in Path(argument).resolve().parts for argument in config.args) else True


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as sandbox:
        yield sandbox
