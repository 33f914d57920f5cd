"""`api` runs a test twice: through `core`, and through the client and a real server."""

import uuid
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from vicinal import core
from vicinal.server import embedded


@pytest.fixture(autouse=True, scope="session")
def _no_real_store(tmp_path_factory):
    """No server that a test starts, in this process or another, may find the user's own models."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VICINAL_STORE", "memory")
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="module")
def shared_client():
    with embedded() as client:
        yield client


@pytest.fixture
def remote(shared_client):
    """The client in the shape of `core`: a fit needs no name, and is dropped when the test ends."""
    yield SimpleNamespace(
        fit=lambda rows, **options: shared_client.fit(f"m{uuid.uuid4().hex}", rows, **options),
        cluster=shared_client.cluster,
        pairwise=shared_client.pairwise,
        pairwise_blocks=shared_client.pairwise_blocks,
    )
    for model in shared_client.models():
        shared_client.drop(model.name)


@pytest.fixture(params=["core", "server"])
def api(request):
    return core if request.param == "core" else request.getfixturevalue("remote")


@pytest.fixture
def crowd():
    """Eleven people: `rows` of height in cm and weight in kg, their `groups`, and the rows as a `frame`."""
    frame = pd.read_csv(Path(__file__).parent.parent / "examples" / "crowd.csv")
    groups = frame.pop("group").tolist()
    return SimpleNamespace(rows=frame.to_numpy(float), groups=groups, frame=frame)
