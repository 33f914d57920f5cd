"""Tuning against scikit-learn's grid search, and the time that a diagnosis takes."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import vicinal.core as core
from benchmarks import datasets
from benchmarks.harness import Case, Figure, Side, Target, alternate, require

KS = range(1, 31)
FOLDS = 5


def tune() -> Iterator[Figure]:
    """The grid search takes so long that it runs once. Our time includes the fit."""
    rows = datasets.normal(20_000, 64).rows
    labels = rows[:, :8].sum(axis=1) + np.random.default_rng(1).normal(size=len(rows)) > 0
    folds = np.arange(len(rows)) % FOLDS
    [ours] = alternate(
        Side("Vicinal", lambda: core.fit(rows, labels=labels, standardize=True).tune(KS, folds=folds))
    )
    steps = Pipeline([("scale", StandardScaler()), ("vote", KNeighborsClassifier(algorithm="brute"))])
    grid = GridSearchCV(steps, {"vote__n_neighbors": KS}, cv=PredefinedSplit(folds), refit=False)
    wide, start = rows.astype(np.float64), time.perf_counter()
    theirs = grid.fit(wide, labels).cv_results_["mean_test_score"]
    seconds = time.perf_counter() - start
    # Between two classes only an even k can tie, which each side settles in its own way.
    require(
        np.allclose(ours.answer.scores[0, ::2], theirs[::2], rtol=1e-12), "the scores are not GridSearchCV's"
    )
    work = f"k = 1…30, {FOLDS} folds of 20,000 × 64"
    yield Figure(work, ours.seconds, "scikit-learn's GridSearchCV", seconds, Target("faster", 20))


def diagnose(metric: str) -> Iterator[Figure]:
    rows = datasets.normal(1_000_000, 128).rows
    [ours] = alternate(Side("Vicinal", core.fit(rows, metric=metric).diagnose))
    require(np.allclose(ours.answer.column_shares, 1 / 128, rtol=0.25), "like columns have unlike shares")
    yield Figure("diagnosis of 1,000,000 × 128", ours.seconds, "the time allowed", 2, Target("within", 1))


CASES = [
    Case("tune", tune),
    *(
        Case(f"diagnose/{metric}", partial(diagnose, metric))
        for metric in ("euclidean", "cosine", "manhattan")
    ),
]
