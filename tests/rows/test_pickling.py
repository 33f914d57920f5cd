"""A model of the engine, pickled for another process or copied."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

from vicinal import core

ROWS = np.random.default_rng(0).uniform(-80, 80, (40, 2))


@pytest.mark.parametrize("protocol", [4, 5])
@pytest.mark.parametrize(
    "options",
    [{"standardize": True, "pca": 1}, {"metric": "minkowski", "p": 3}, {"metric": core.haversine}],
    ids=["pca", "minkowski", "own"],
)
def test_a_pickled_model_gives_the_same_answers(options, protocol):
    ids = [f"row {place}" for place in range(40)]
    model = core.fit(ROWS, ids=ids, labels=list("ab") * 20, tags={"size": range(40)}, **options)
    model.delete(ids[:5])
    model.upsert(ROWS[:1], ["row 9"])
    loaded = pickle.loads(pickle.dumps(model, protocol))
    for ask in (
        lambda each: each.get(),
        lambda each: each.query(ROWS, 3, where={"size": {"lt": 30}}),
        lambda each: each.predict(ROWS, 3),
    ):
        assert_equal(vars(ask(loaded)), vars(ask(model)))
    assert (loaded.info().metric, loaded.info().version) == (model.info().metric, 3)


def test_a_copy_changes_by_itself():
    model = core.fit(ROWS)
    model.delete([39])
    other = copy.deepcopy(model)
    assert other.upsert(ROWS[:1]).tolist() == [40]
    assert (model.info().rows, other.info().rows) == (39, 40)
