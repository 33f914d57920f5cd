import inspect

import pytest

from tools.generate import generated_files
from vicinal.client import AsyncClient, AsyncModel, Client, Model


def test_the_stubs_and_the_async_twin_are_current():
    stale = [path.name for path, text in generated_files().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make generate`"


@pytest.mark.parametrize(("plain", "twin"), [(Client, AsyncClient), (Model, AsyncModel)])
def test_every_method_has_an_async_twin_with_the_same_parameters(plain, twin):
    for name, method in inspect.getmembers(plain, inspect.isfunction):
        if not name.startswith("_"):
            other = getattr(twin, name)
            assert inspect.iscoroutinefunction(other) or inspect.isasyncgenfunction(other), name
            assert inspect.signature(other).parameters == inspect.signature(method).parameters
