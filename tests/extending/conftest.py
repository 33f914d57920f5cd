"""`own` is `api` for a module that has `PLUGINS`: a test runs in `core`, and on a server with them."""

from types import SimpleNamespace

import pytest

from vicinal import core
from vicinal.server import embedded


@pytest.fixture(scope="module")
def client(request):
    with embedded(metrics=request.module.PLUGINS) as client:
        yield client


@pytest.fixture(params=["core", "server"])
def own(request, client):
    """`metric(name)` is what stands for one of the plugins."""
    if request.param == "core":
        plugins = request.module.PLUGINS
        return SimpleNamespace(fit=core.fit, pairwise=core.pairwise, cluster=core.cluster, metric=plugins.get)
    return SimpleNamespace(
        fit=lambda rows, **options: client.fit("own", rows, replace=True, **options),
        pairwise=client.pairwise,
        cluster=client.cluster,
        metric=str,
    )
