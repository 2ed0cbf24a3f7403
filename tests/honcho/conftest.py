import pytest
import trio.testing

from tests.honcho.double import Double
from tests.honcho.rig import Rig


@pytest.fixture
def honcho():
    with Double() as double:
        yield double


@pytest.fixture
def syncing(honcho, stopped):
    stopped.configure(honcho.settings())
    return stopped.start()


@pytest.fixture
async def rig(tmp_path, nursery):
    assert isinstance(trio.lowlevel.current_clock(), trio.testing.MockClock), "name `autojump_clock` too"
    return Rig(tmp_path, nursery)
