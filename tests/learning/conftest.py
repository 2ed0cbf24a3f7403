import pytest

from tests.learning.rig import Pupil
from tests.tiering.server import serving


@pytest.fixture
def model():
    with serving() as server:
        yield server


@pytest.fixture
def pupil(shared, model, tmp_path):
    pupil = Pupil(shared, model, tmp_path.name)
    yield pupil
    model.first, model.status = [], 200
    pupil.learn(catch_up=True)  # so that the next test finds nothing left
