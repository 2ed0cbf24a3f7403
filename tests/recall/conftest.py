import pytest

from tests.recall.store import Store, running


@pytest.fixture
def store():
    return Store()


@pytest.fixture
async def recall(tmp_path, store):
    async with running(tmp_path, store) as recall:
        yield recall
