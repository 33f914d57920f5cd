import asyncio

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, LeaveOneOut, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from vicinal import core
from vicinal.client import AsyncClient, InvalidInput, LimitExceeded
from vicinal.core.modeling import tuning
from vicinal.core.modeling.curves import elbow
from vicinal.core.segments import Segments
from vicinal.server import embedded


def two_classes(count=120, columns=4):
    """With two classes and an odd k, no vote ties."""
    rng = np.random.default_rng(0)
    labels = (rng.random(count) < 0.35).astype(int)
    return (rng.normal(size=(count, columns)) + labels[:, None]) * 3.0 ** np.arange(columns), labels


def grid_scores(steps, rows, outcomes, ks, cv, metrics=("euclidean",), scoring=None):
    grid = {"knn__metric": list(metrics), "knn__n_neighbors": ks}
    search = GridSearchCV(Pipeline(steps), grid, cv=cv, scoring=scoring, refit=False).fit(rows, outcomes)
    return search.cv_results_["mean_test_score"].reshape(len(metrics), len(ks))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_accuracy_is_scikit_learns(api, weights):
    (rows, labels), ks, metrics = two_classes(), [1, 3, 9], ["euclidean", "manhattan", "cosine"]
    result = api.fit(rows, labels=labels, standardize=True).tune(ks, metrics=metrics, weights=weights)
    steps = [("scale", StandardScaler()), ("knn", KNeighborsClassifier(weights=weights))]
    expected = grid_scores(steps, rows, labels, ks, PredefinedSplit(result.folds), metrics)
    assert_allclose(result.scores, expected, rtol=1e-14)
    metric, k = np.unravel_index(result.scores.argmax(), result.scores.shape)
    assert (result.best_metric, result.best_k) == (metrics[metric], ks[k])
    assert (result.best_score, result.measure, result.sqrt_k) == (result.scores.max(), "accuracy", 11)


@pytest.mark.parametrize("target_columns", [(), (3,)])
def test_rmse_is_scikit_learns_on_uneven_folds(api, target_columns):
    (rows, _), rng = two_classes(), np.random.default_rng(1)
    targets = rows @ rng.normal(size=(4, *target_columns))
    folds = rng.choice([-1, 0, 4, 9], len(rows), p=[0.1, 0.5, 0.3, 0.1])
    result = api.fit(rows, targets=targets, standardize=True).tune([1, 2, 8], folds=folds)
    steps = [("scale", StandardScaler()), ("knn", KNeighborsRegressor())]
    scoring = "neg_root_mean_squared_error"
    expected = -grid_scores(steps, rows, targets, [1, 2, 8], PredefinedSplit(folds), scoring=scoring)
    assert_allclose(result.scores, expected, rtol=1e-12)
    assert (result.best_k, result.measure) == ([1, 2, 8][expected.argmin()], "RMSE")


def test_leaving_one_out_is_scikit_learns(api):
    rows, labels = two_classes(25)
    result = api.fit(rows, labels=labels).tune([1, 5], folds="loo")
    assert_allclose(
        result.scores, grid_scores([("knn", KNeighborsClassifier())], rows, labels, [1, 5], LeaveOneOut())
    )
    result = api.fit(rows, targets=rows[:, 0]).tune([2], folds="loo")
    steps, scoring = [("knn", KNeighborsRegressor())], "neg_root_mean_squared_error"
    assert_allclose(result.scores, -grid_scores(steps, rows, rows[:, 0], [2], LeaveOneOut(), scoring=scoring))
    assert result.measure == "mean absolute error"


@pytest.mark.parametrize("folds", [4, "loo"])
@pytest.mark.parametrize(
    "vote",
    [{}, {"ties": "weighted"}, {"ties": "random", "seed": 3}, {"balanced": True}, {"weights": "distance"}],
    ids=str,
)
def test_each_fold_votes_as_predict_does_among_ties_and_copies(folds, vote):
    rng = np.random.default_rng(2)
    rows, labels = rng.integers(4, size=(40, 2)), rng.choice(list("abc"), 40, p=[0.5, 0.3, 0.2])
    result = core.fit(rows, labels=labels).tune([1, 2, 4, 6], folds=folds, **vote)
    expected = []
    for fold in np.unique(result.folds):
        out = result.folds == fold
        model, truth = core.fit(rows[~out], labels=labels[~out]), labels[out]
        right = np.array([model.predict(rows[out], k, **vote).values == truth for k in result.ks])
        groups = [truth == label for label in set(truth)] if vote.get("balanced") else [slice(None)]
        expected.append(np.mean([right[:, group].mean(axis=1) for group in groups], axis=0))
    assert_allclose(result.scores[0], np.mean(expected, axis=0), rtol=1e-14)


def test_a_metric_of_ones_own_is_tuned_like_any_other():
    def blocks(queries, rows):
        return cdist(queries, rows, "cityblock")

    rows, labels = two_classes()
    expected = core.fit(rows, labels=labels).tune(metrics="manhattan").scores[0]
    assert_array_equal(core.fit(rows, labels=labels, metric=blocks).tune().scores[0], expected)
    result = core.fit(rows, labels=labels).tune(metrics=["cosine", blocks])
    assert result.metrics == ("cosine", "blocks")
    assert_array_equal(result.scores[1], expected)
    with embedded(metrics={"blocks": blocks}) as client:
        served = client.fit("two", rows, labels=labels).tune(metrics=["blocks"], progress=lambda *_: None)
    assert_array_equal(served.scores[0], expected)


def test_progress_rises_to_the_total(api):
    (rows, labels), reports = two_classes(), []
    model = api.fit(rows, labels=labels)
    model.tune(folds=2, metrics=["euclidean", "cosine"], progress=lambda *report: reports.append(report))
    assert [done / total for done, total in reports] == [0.25, 0.5, 0.75, 1]


def test_the_async_client_tunes_and_diagnoses(shared_client, crowd):
    async def ask():
        async with AsyncClient(shared_client.address) as client:
            model = await client.fit("async", crowd.rows, labels=crowd.groups, replace=True)
            return await model.tune(), await model.diagnose()

    tuned, found = asyncio.run(ask())
    model = core.fit(crowd.rows, labels=crowd.groups)
    assert_array_equal(tuned.scores, model.tune().scores)
    assert_array_equal(found.column_shares, model.diagnose().column_shares)


def test_it_searches_once_for_each_fold_and_metric(monkeypatch):
    rows, labels = two_classes()
    searches, search = [], Segments.search
    monkeypatch.setattr(Segments, "search", lambda *given: searches.append(given[3]) or search(*given))
    core.fit(rows, labels=labels).tune(folds=3, metrics=["euclidean", "cosine"])
    assert searches == [30] * 6


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    rows, labels = two_classes()
    model = core.fit(rows, labels=labels)
    whole = model.tune(balanced=True)
    monkeypatch.setattr(tuning, "_VOTES_AT_ONCE", 200)
    pieces = model.tune(balanced=True)
    assert_array_equal(pieces.scores, whole.scores)
    assert_array_equal(pieces.suspects, whole.suspects)


def test_folds_are_stratified_and_follow_the_seed_but_not_the_names_of_classes(api):
    rows, labels = two_classes()
    model = api.fit(rows, labels=labels)
    folds = model.tune([1], folds=7).folds
    for members in (labels == 0, labels == 1, labels >= 0):
        assert np.ptp(np.bincount(folds[members], minlength=7)) <= 1
    assert_array_equal(api.fit(rows, labels=np.array(["z", "a"])[labels]).tune([1], folds=7).folds, folds)
    assert (model.tune([1], folds=7, seed=1).folds != folds).any()


def test_standardize_can_be_tried_without_another_fit(api):
    rows, labels = two_classes()
    raw, standardized = (api.fit(rows, labels=labels, standardize=each) for each in (False, True))
    assert_array_equal(raw.tune(standardize=True).scores, standardized.tune().scores)
    assert_array_equal(standardized.tune(standardize=False).scores, raw.tune().scores)
    assert raw.tune().best_score < standardized.tune().best_score


def test_suspects_are_the_mislabeled_rows_worst_first(api):
    rows = np.concatenate([np.arange(30.0), 100 + np.arange(30.0), [64.4]])[:, None]
    labels = np.array(["low"] * 30 + ["high"] * 31)
    labels[15] = "high"
    assert api.fit(rows, labels=labels).tune([9], folds="loo").suspects.tolist() == [15, 60]
    targets = np.zeros(61)
    targets[[10, 45]] = 80, -100
    assert api.fit(rows, targets=targets).tune([9]).suspects.tolist() == [45, 10]


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_targets_of_any_size_are_scored(unit):
    rows, _ = two_classes()
    plain, scaled = (core.fit(rows, targets=rows[:, 1] * each).tune([3]) for each in (1, unit))
    assert_array_equal(scaled.scores, plain.scores * unit)


def test_the_elbow_is_where_the_gain_levels_off():
    ks = np.arange(1, 8)
    assert ks[elbow(ks, np.array([10, 6, 2, 1.9, 1.8, 1.7, 1.6]))] == 3
    assert ks[elbow(ks, np.ones(7))] == 1
    assert ks[elbow(ks, np.array([9, 9, 9, 9, 9, 8, 1.0]))] == 7


def test_defaults_fit_a_small_model_and_p_goes_to_minkowski_alone(api, crowd):
    model = api.fit(crowd.rows, labels=crowd.groups, metric="manhattan")
    assert (model.tune().ks.tolist(), model.tune().metrics) == ([1, 2, 3, 4, 5, 6, 7, 8], ("manhattan",))
    result = model.tune([3, 1, 3], metrics=["Manhattan", "minkowski", "manhattan"], p=1)
    assert (result.ks.tolist(), result.metrics, result.p) == ([1, 3], ("manhattan", "minkowski"), 1)
    assert_array_equal(result.scores[0], result.scores[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ks": []}, "ks is empty"),
        ({"ks": [0]}, "k must be at least 1"),
        ({"ks": [1.5]}, "k must be a whole number"),
        ({"ks": [9]}, "k is 9, but a fold leaves only 8 rows"),
        ({"folds": 1}, "folds must be at least 2"),
        ({"folds": 12}, "folds is 12, but the model has 11 rows"),
        ({"folds": "all"}, "a count, 'loo', or one whole number a row"),
        ({"folds": [0, 1]}, "2 fold numbers for 11 rows"),
        ({"folds": [3] * 11}, "every row is in fold 3"),
        ({"folds": [-2] + [0] * 10}, "at least -1"),
        ({"folds": "loo", "standardize": True}, "would leak into the standardizing"),
        ({"metrics": ["l2"]}, "did you mean 'euclidean'"),
        ({"metrics": ["minkowski"]}, "needs its order p"),
        ({"metrics": ["cosine"], "p": 3}, "p belongs to the minkowski metric"),
        ({"cv": 3}, "no option 'cv'"),
    ],
)
def test_bad_options_are_refused(api, crowd, options, message):
    with pytest.raises(InvalidInput, match=message):
        api.fit(crowd.rows, labels=crowd.groups).tune(**options)


def test_what_cannot_be_tuned_is_refused(api, crowd):
    with pytest.raises(InvalidInput, match="fit it with labels or targets"):
        api.fit(crowd.rows).tune()
    with pytest.raises(InvalidInput, match="at least 2 rows"):
        api.fit([[1]], labels=["a"]).tune()
    with pytest.raises(InvalidInput, match=r"within a fold of 4 training rows.*pca"):
        api.fit(np.eye(8), labels=[0, 1] * 4, pca=6).tune(folds=2)
    with pytest.raises(LimitExceeded, match="more than 10,000"):
        api.fit(crowd.rows, labels=crowd.groups).tune(range(1, 10**15))
