import pytest

from tests.service import Memoryd
from tests.web.rig import Visitor, serving


@pytest.fixture(scope="package")
def memoryd(tmp_path_factory):
    """One for all of these tests, which keep apart by their sessions and words."""
    with Memoryd(tmp_path_factory.mktemp("web") / "home") as service:
        yield service


@pytest.fixture(scope="package")
def owner(memoryd):
    with serving(memoryd) as link, Visitor(link) as visitor:
        visitor.get(link).raise_for_status()
        yield visitor
