import pytest

from vicinal import core


@pytest.fixture
def set_threads():
    yield core.set_threads
    core.set_threads(None)
