"""Predictions agree with scikit-learn's on its real data sets, wherever nothing ties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from tests.contract.helpers import METRICS, named

K = 5

# Nearly every Hamming distance between measurements ties, so it has its own test.
every_metric = pytest.mark.parametrize(
    "metric", [m for m in METRICS[:-1] if m["metric"] != "hamming"], ids=named
)
raw_or_standardized = pytest.mark.parametrize("standardize", [False, True], ids=["raw", "standardized"])


def compare(api, rows, outcomes, kind, metric, standardize=False):
    """Compare the queries whose voters are beyond doubt, under both weightings, and count them."""
    rows, queries, outcomes, _ = train_test_split(
        rows, outcomes, test_size=min(len(rows) // 2, 100), random_state=0
    )
    model = api.fit(rows, **{kind: outcomes}, **metric, standardize=standardize)
    scale = StandardScaler(with_mean=standardize, with_std=standardize).fit(rows).transform
    estimator = KNeighborsClassifier if kind == "labels" else KNeighborsRegressor
    for weights in ("uniform", "distance"):
        peer = estimator(K, weights=weights, algorithm="brute", **metric).fit(scale(rows), outcomes)
        distances = peer.kneighbors(scale(queries), K + 1)[0]
        # Beside ties for the last place, leave out duplicates: scikit-learn puts them near 0 and not at it.
        clear = queries[(distances[:, K] > distances[:, K - 1] * (1 + 1e-6)) & (distances[:, 0] > 1e-7)]
        ours, theirs = model.predict(clear, K, weights=weights), peer.predict(scale(clear))
        if kind == "targets":
            assert_allclose(ours.values, theirs, rtol=1e-6, strict=True)
            continue
        shares = peer.predict_proba(scale(clear))
        runner_up, first = np.sort(shares)[:, -2:].T
        decided = first > runner_up + 1e-6
        assert_array_equal(ours.classes, peer.classes_)
        assert_allclose(ours.probabilities, shares, atol=1e-6)
        assert_array_equal(ours.values[decided], theirs[decided])
    return len(clear)


@every_metric
@raw_or_standardized
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_classifying(api, name, metric, standardize):
    rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert compare(api, rows[:700], labels[:700], "labels", metric, standardize) >= 10


def test_classifying_by_hamming(api):
    assert compare(api, *datasets.load_digits(return_X_y=True), "labels", {"metric": "hamming"}) >= 10


@every_metric
@raw_or_standardized
@pytest.mark.parametrize("name", ["diabetes", "linnerud"])
def test_regression(api, name, metric, standardize):
    rows, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert compare(api, rows, targets, "targets", metric, standardize) >= 4
