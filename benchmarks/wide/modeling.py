"""Predicting, tuning and diagnosing."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import vicinal.sklearn as ours
from benchmarks.harness import Side, require
from benchmarks.wide import tables
from benchmarks.wide.tables import KINDS
from benchmarks.wide.work import Case, Work

KS = [1, 3, 5, 9, 15]
DIAGNOSIS_BUDGET = 2


def _require_close(answer: Any, theirs: Any) -> None:
    require(np.allclose(answer, theirs, rtol=1e-6, atol=1e-9), "the answer is not scikit-learn's")


def classify(queries: int, rows: int) -> Work:
    """Votes are weighted by distance, so none ties."""
    data, labels = KINDS["table"].data(rows).asking(queries), tables.choices(rows, 12, "class")
    frame, asked = (pd.DataFrame(tables.columns_of(each)) for each in (data.rows, data.queries))
    own, peer = (
        each.KNeighborsClassifier(weights="distance").fit(frame, labels) for each in (ours, neighbors)
    )
    return Work(
        f"text labels, pandas, {data}",
        given=lambda api: api.fit(frame, labels=labels),
        call=lambda model: model.predict(asked, weights="distance").values,
        sklearn=partial(own.predict, asked),
        peers=[Side("scikit-learn", partial(peer.predict, asked))],
        check=lambda answer, theirs: require(np.array_equal(answer, theirs), "the classes differ"),
    )


def probabilities(rows: int) -> Work:
    data, labels = KINDS["vectors"].data(rows), np.arange(rows) % min(1000, rows // 4)
    own, peer = (each.KNeighborsClassifier(25).fit(data.rows, labels) for each in (ours, neighbors))
    return Work(
        f"k = 25, {len(own.classes_):,} classes, {data}",
        given=lambda api: api.fit(data.rows, labels=labels),
        call=lambda model: model.predict(data.queries, 25).probabilities,
        sklearn=partial(own.predict_proba, data.queries),
        peers=[Side("scikit-learn", partial(peer.predict_proba, data.queries))],
        check=_require_close,
    )


def after_a_write(rows: int) -> Work:
    """Five rows to a name, as with faces. The peer must fit again to take in a row."""
    data, labels = KINDS["vectors"].data(rows), np.array(tables.choices(rows, rows // 5, "person"), object)
    query, peer = data.queries[:1], neighbors.KNeighborsClassifier(1)

    def write_and_predict(model: Any) -> Any:
        model.upsert(data.rows[-1], rows - 1)
        return model.predict(query, 1).values

    return Work(
        f"upsert first, {rows // 5:,} classes, {data.asking(1)}",
        given=lambda api: api.fit(data.rows, labels=labels),
        call=write_and_predict,
        peers=[Side("scikit-learn", lambda: peer.fit(data.rows, labels).predict(query))],
        check=lambda answer, theirs: require(np.array_equal(answer, theirs), "the classes differ"),
    )


def regress(rows: int) -> Work:
    kind = KINDS["narrow"]
    data, targets = kind.data(rows), tables.random().random((rows, 3))
    own, peer = (
        each.KNeighborsRegressor(**kind.parameters).fit(data.rows, targets) for each in (ours, neighbors)
    )
    return Work(
        f"3 targets, {data}",
        given=lambda api: api.fit(data.rows, targets=targets, **kind.options),
        call=lambda model: model.predict(data.queries).values,
        sklearn=partial(own.predict, data.queries),
        peers=[Side("scikit-learn", partial(peer.predict, data.queries))],
        check=_require_close,
    )


def tune_by_folds(rows: int) -> Work:
    data, labels = KINDS["table"].data(rows), tables.choices(rows, 12, "class")
    folds = np.arange(rows) % 5
    estimator = neighbors.KNeighborsClassifier(weights="distance")
    grid = GridSearchCV(estimator, {"n_neighbors": KS}, cv=PredefinedSplit(folds), refit=False)
    return Work(
        f"5 ks, 5 folds, {data.name} {rows:,} × 23",
        given=lambda api: api.fit(data.rows, labels=labels),
        call=lambda model: model.tune(KS, folds=folds, weights="distance").scores[0],
        peers=[Side("GridSearchCV", lambda: grid.fit(data.rows, labels).cv_results_["mean_test_score"])],
        check=_require_close,
    )


def tune_leaving_one_out(rows: int) -> Work:
    """A grid search would fit once a row, so the peer searches once and averages with NumPy."""
    kind = KINDS["narrow"]
    data, targets = kind.data(rows), tables.random().random(rows)
    search = neighbors.NearestNeighbors(n_neighbors=KS[-1], n_jobs=-1, **kind.parameters).fit(data.rows)

    def peer() -> Any:
        voters = targets[search.kneighbors(return_distance=False)]
        return [np.abs(voters[:, :k].mean(axis=1) - targets).mean() for k in KS]

    return Work(
        f"5 ks, {data.name} {rows:,} × {kind.columns}",
        given=lambda api: api.fit(data.rows, targets=targets, **kind.options),
        call=lambda model: model.tune(KS, folds="loo").scores[0],
        peers=[Side("scikit-learn and NumPy", peer)],
        check=_require_close,
    )


def diagnose(name: str, rows: int) -> Work:
    kind = KINDS[name]
    data = kind.data(rows)
    shares = data.rows.var(axis=0) / data.rows.var(axis=0).sum()
    return Work(
        f"{data.name} {rows:,} × {kind.columns}",
        given=lambda api: api.fit(data.rows, **kind.options),
        call=lambda model: model.diagnose().column_shares,
        budget=DIAGNOSIS_BUDGET,
        check=lambda answer, _: require(
            np.abs(answer - shares).sum() < 0.2, "the shares are not the variances'"
        ),
    )


CASES = [
    Case("predict/labels", partial(classify, 200), 30_000),
    Case("predict/lone", partial(classify, 1), 30_000),
    Case("predict/probabilities", probabilities, 20_000),
    Case("predict/changed", after_a_write, 20_000),
    Case("predict/targets", regress, 30_000),
    Case("tune/folds", tune_by_folds, 2_000, growth=2),
    Case("tune/loo", tune_leaving_one_out, 5_000),
    *(Case(f"diagnose/{name}", partial(diagnose, name), 10_000) for name in ("counts", "zeros")),
]
