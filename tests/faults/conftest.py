import pytest

pytest.register_assert_rewrite("tests.faults.rig")

from tests.faults.writes import furnish  # noqa: E402


@pytest.fixture
def root(tmp_path):
    return tmp_path / "home"


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    return furnish(tmp_path_factory.mktemp("furnished") / "home")
