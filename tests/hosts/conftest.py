import pytest

from tests.hosts.claude import QuickClaude


@pytest.fixture
def session(request):
    return "".join(letter if letter.isalnum() else "-" for letter in request.node.name)[:100]


@pytest.fixture
def claude(shared, tmp_path, session):
    yield QuickClaude(shared.home, tmp_path, session)
    (shared.home / "hosts.toml").unlink(missing_ok=True)
