"""PCA, a metric of one's own and the estimators, against scikit-learn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import BallTree, KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import vicinal.core as core
import vicinal.sklearn as estimators
from benchmarks import datasets
from benchmarks.datasets import Source
from benchmarks.harness import Case, Figure, Side, Target, alternate, race, require, speedup
from vicinal.core.machine.cpu import chosen_cpu
from vicinal.core.metrics.haversine import EARTH_RADIUS_KM
from vicinal.core.rows.pca import fit_projection
from vicinal.core.rows.scaling import UNSCALED
from vicinal.values.job import Job
from vicinal.values.pca import Pca
from vicinal.values.table import Array

K = 10
TALL, FEW_COLUMNS = partial(datasets.normal, 200_000, 128), partial(datasets.normal, 200_000, 3, 20_000)


def pca(source: Source, dtype: type, components: int) -> Iterator[Figure]:
    """scikit-learn picks its own solver, and works in the rows' type. Vicinal always works in float64."""
    data = source().astype(dtype)

    def fit_transform() -> Array:
        projection = fit_projection(data.rows, UNSCALED, Pca(components), chosen_cpu(), Job())
        return projection.apply(data.rows, UNSCALED, chosen_cpu(), Job())

    ours, peer = race(fit_transform, [Side("scikit-learn", lambda: PCA(components).fit_transform(data.rows))])
    exact = PCA(components, svd_solver="covariance_eigh").fit_transform(data.rows.astype(np.float64))
    require(np.allclose(ours.answer, exact, atol=1e-7 * exact.std()), "the components are not scikit-learn's")
    rows, columns = data.rows.shape
    yield speedup(f"{data.name} {rows:,} × {columns} {data.rows.dtype} to {components}", ours, peer, 1)


def pca_and_prediction() -> Iterator[Figure]:
    data = TALL()
    labels, steps = data.rows[:, 0] > 0, make_pipeline(PCA(32), KNeighborsClassifier(K + 1))
    ours, peer = race(
        lambda: core.fit(data.rows, labels=labels, pca=32).predict(data.queries, K + 1).values,
        [Side("scikit-learn", lambda: steps.fit(data.rows, labels).predict(data.queries))],
    )
    require((ours.answer == peer.answer).mean() > 0.99, "the predictions are not scikit-learn's")
    yield speedup(f"{data} to 32, fit included", ours, peer, 1)


def own_metric() -> Iterator[Figure]:
    data = datasets.uniform(20_000, 2, 200).astype(np.float64)
    model = core.fit(90 * data.rows, metric=core.haversine)

    def brute() -> Array:
        def nearest(table: Array, _start: int) -> Array:
            return np.sort(np.partition(table, K, axis=1)[:, :K])

        angles = np.radians(90 * data.queries), np.radians(90 * data.rows)
        blocks = pairwise_distances_chunked(*angles, reduce_func=nearest, metric="haversine", n_jobs=-1)
        return np.vstack(list(blocks))

    tree = BallTree(np.radians(90 * data.rows), metric="haversine")
    peers = [
        Side("scikit-learn, brute", brute),
        Side("scikit-learn's BallTree", lambda: tree.query(np.radians(90 * data.queries), K)[0]),
    ]
    ours, peer = race(lambda: model.query(90 * data.queries, K), peers)
    require(np.allclose(ours.answer.distances, EARTH_RADIUS_KM * peer.answer), "a distance is wrong")
    yield speedup(str(data), ours, peer, 2)


def classifier(source: Source) -> Iterator[Figure]:
    data = source()
    labels = np.arange(len(data.rows)) % 10
    mine, model = (
        estimators.KNeighborsClassifier(K).fit(data.rows, labels),
        core.fit(data.rows, labels=labels),
    )
    theirs: Any = KNeighborsClassifier(K, n_jobs=-1).fit(data.rows, labels)
    ours, engine, peer = alternate(
        Side("Vicinal", lambda: mine.predict(data.queries)),
        Side("core", lambda: model.predict(data.queries, K)),
        Side("scikit-learn", lambda: theirs.predict(data.queries)),
    )
    require(np.allclose(mine.predict_proba(data.queries), engine.answer.probabilities), "a vote is wrong")
    require((ours.answer == peer.answer).mean() > 0.99, "the predictions are not scikit-learn's")
    yield Figure(str(data), ours.seconds, engine.side.name, engine.seconds, Target("within", 1.25))
    yield Figure(str(data), ours.seconds, peer.side.name, peer.seconds, None)


CASES = [
    Case("pca/float64", partial(pca, TALL, np.float64, 32)),
    Case("pca/float32", partial(pca, TALL, np.float32, 32)),
    Case("pca/mnist", partial(pca, datasets.mnist, np.float32, 50)),
    Case("pca/predict", pca_and_prediction),
    Case("own/haversine", own_metric),
    Case("sklearn/many-columns", partial(classifier, TALL)),
    Case("sklearn/few-columns", partial(classifier, FEW_COLUMNS)),
]
