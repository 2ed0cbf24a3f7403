import os

import pytest
from hypothesis import settings

from tests.service import Memoryd

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test may reach the real home, settings or init of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface"))
        patch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
        for name in list(os.environ):
            if name.startswith(
                (
                    "BOXMAKER_",
                    "XDG_",
                    "CLAUDE",
                    "HERMES_",
                    "CODEX_",
                    "COPILOT_",
                    "GEMINI_",
                    "PI_",
                    "OPENCLAW_",
                    "OPENCODE_",
                    "NOTIFY_SOCKET",
                    "WATCHDOG_",
                )
            ):
                patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # tests start many processes
        yield


@pytest.fixture
def stopped(tmp_path):
    """A service that has not been started yet."""
    service = Memoryd(tmp_path / "home")
    yield service
    service.stop()


@pytest.fixture
def service(stopped):
    return stopped.start()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One service for a module's tests, which keep apart by their session ids."""
    with Memoryd(tmp_path_factory.mktemp("shared") / "home") as service:
        yield service
