import numpy as np
import pytest
from minisom import MiniSom
from numpy.testing import assert_allclose, assert_array_equal

from tests import oracle
from tests.clustering.shapes import TABLES, digits, normal
from vicinal import core
from vicinal.client import InvalidInput, LimitExceeded

SOURCES = {name: TABLES[name] for name in ("wine", "cancer", "plane", "wide", "clumps")}
SOURCES |= {"digits": digits, "sampled": lambda: normal(6000, 4)}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("grid", [(4, 7), (10, 10)])
def test_the_error_is_no_worse_than_minisoms(source, grid):
    """Over a few seeds, since on a small table each side's error varies by a few percent with its seed."""
    rows, ours, theirs = SOURCES[source](), 0, 0
    for seed in range(3):
        peer = MiniSom(*grid, rows.shape[1], random_seed=seed)
        peer.random_weights_init(rows)
        peer.train(rows, 6000, random_order=True)
        theirs += peer.quantization_error(rows)
        found = core.cluster(rows, "som", grid=grid, seed=seed)
        ours += oracle.paired(rows, found.centers[found.labels], "euclidean").mean()
    assert ours <= theirs


def test_a_label_is_the_nearest_unit(api, crowd):
    for grid in ((1, 1), (2, 3), (6, 6)):
        found = api.cluster(crowd.rows, "som", grid=grid, epochs=9)
        table = oracle.distances(crowd.rows, found.centers, "euclidean")
        assert found.centers.shape == (grid[0] * grid[1], 2)
        assert_array_equal(found.labels, table.argmin(axis=1), strict=True)
        assert_allclose(found.cost, np.square(table.min(axis=1)).sum(), rtol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_the_map_unfolds_with_its_units_row_by_row(seed):
    rows = np.random.default_rng(0).random((5000, 2)) * [1, 2]
    centers = core.cluster(rows, "som", grid=(5, 10), seed=seed).centers.reshape(5, 10, 2)
    for axis in range(2):
        assert len(set(np.sign(np.diff(centers[:, :, axis], axis=axis)).ravel())) == 1


def test_the_seed_decides():
    costs = [core.cluster(normal(200, 5), "som", grid=(3, 3), seed=seed).cost for seed in (0, 0, 1)]
    assert costs[0] == costs[1] != costs[2]


def test_a_standardized_map_is_in_the_units_sent(api):
    rows, units = normal(300, 3), 2.0 ** np.array([-700, 0, 700])
    found, expected = (
        api.cluster(each, "som", grid=(3, 4), standardize=True) for each in (rows * units, rows)
    )
    assert_array_equal(found.centers, expected.centers * units)
    assert found.cost == expected.cost


def test_equal_rows_cost_nothing():
    found = core.cluster([[0.1, 1e300]] * 9, "som", grid=(3, 3))
    assert (found.centers.tolist(), found.cost) == ([[0.1, 1e300]] * 9, 0)


def test_what_cannot_be_held_is_refused(api):
    with pytest.raises(LimitExceeded, match="1,000,000,000,000 units, and the limit is 65,536"):
        api.cluster([[1]], "som", grid=(10**6, 10**6))
    for size in (1e200, 1.7e308):
        with pytest.raises(InvalidInput, match="too large for float64"):
            api.cluster([[-size], [0], [size]], "som", grid=(1, 2))
