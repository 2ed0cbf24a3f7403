import pytest

from tests.service import Memoryd


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One service for a module's tests, which keep apart by their session ids."""
    with Memoryd(tmp_path_factory.mktemp("shared") / "home") as service:
        yield service


@pytest.fixture
def session(request):
    return "".join(letter if letter.isalnum() else "-" for letter in request.node.name)[:100]
