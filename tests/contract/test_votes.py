"""Predictions against a slow, literal reading of the rules, in exact fractions."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import accuracy_score

from tests.contract.helpers import definition

# Each query has nine rows of its own, at 0 or a power of two, so that weights are exact and often tie.
_rng = np.random.default_rng(0)
QUERIES = 1000.0 * np.arange(400)[:, np.newaxis]
_GAPS = _rng.choice([0, 1, 2, 4, 8], (400, 9), p=[0.08, 0.12, 0.3, 0.3, 0.2]) * _rng.choice([-1, 1], (400, 9))
ROWS = (QUERIES + _GAPS).reshape(-1, 1)
LABELS = _rng.permutation(np.repeat(["ash", "elm", "oak", "yew"], [600, 600, 1200, 1200]))
SIZES = Counter(LABELS.tolist())

every_weighting = pytest.mark.parametrize("weights", ["uniform", "distance"])
balanced_or_not = pytest.mark.parametrize("balanced", [False, True], ids=["plain", "balanced"])
every_tie_rule = pytest.mark.parametrize("ties", ["reduce", "weighted", "random"])


def voters_of_each_query(k):
    """The (distance, label) of each neighbor, nearest first."""
    distances, ids = definition(QUERIES, ROWS, k)
    return [list(zip(*pair, strict=True)) for pair in zip(distances, LABELS[ids].tolist(), strict=True)]


def totals(voters, weights, balanced):
    some_at_zero = any(distance == 0 for distance, _ in voters)
    sums = dict.fromkeys(sorted(SIZES), Fraction(0))
    for distance, label in voters:
        if weights == "uniform":
            sums[label] += 1
        else:
            sums[label] += int(distance == 0) if some_at_zero else 1 / Fraction(distance)
    return {label: total / (SIZES[label] if balanced else 1) for label, total in sums.items()}


def leaders(sums, among):
    most = max(sums[label] for label in among)
    return {label for label in among if sums[label] == most}


def winner(voters, weights, balanced, ties):
    tied = leaders(totals(voters, weights, balanced), SIZES)
    voters = [voter for voter in voters if voter[1] in tied]
    if ties == "weighted":
        tied = leaders(totals(voters, "distance", balanced), tied)
    while len(leading := leaders(totals(voters, weights, balanced), tied)) > 1:
        voters = voters[:-1]
    return leading.pop()


@every_weighting
@balanced_or_not
@pytest.mark.parametrize("k", [2, 4, 7, 9])
def test_votes_follow_the_rules(api, weights, balanced, k):
    model, voters = api.fit(ROWS, labels=LABELS), voters_of_each_query(k)
    sums = [totals(each, weights, balanced) for each in voters]
    tied = [leaders(each, SIZES) for each in sums]
    assert sum(len(each) > 1 for each in tied) >= 10
    shares = [[float(total / sum(each.values())) for total in each.values()] for each in sums]
    for ties in ("reduce", "weighted", "random"):
        answer = model.predict(QUERIES, k, weights=weights, balanced=balanced, ties=ties)
        assert answer.classes.tolist() == sorted(SIZES)
        assert_allclose(answer.probabilities, shares, rtol=1e-14)
        if ties == "random":
            assert all(value in each for value, each in zip(answer.values, tied, strict=True))
        else:
            assert answer.values.tolist() == [winner(each, weights, balanced, ties) for each in voters]


def test_the_defaults_are_five_equal_votes_and_reducing(api):
    expected = [winner(each, "uniform", False, "reduce") for each in voters_of_each_query(5)]
    assert api.fit(ROWS, labels=LABELS).predict(QUERIES).values.tolist() == expected


@pytest.mark.parametrize(("ties", "expected"), [("reduce", "b"), ("weighted", "a")])
def test_a_class_outside_the_tie_has_no_say_in_it(api, ties, expected):
    """The row at 0 would take all the weight, and win if the voters were reduced to one."""
    model = api.fit([[0], [1], [4], [5], [6]], labels=["c", "a", "b", "b", "a"])
    assert model.predict([0], k=5, ties=ties).values.tolist() == [expected]


@every_tie_rule
@every_weighting
def test_renaming_the_classes_never_changes_who_wins(api, ties, weights):
    numbers = {"ash": 9, "elm": 2, "oak": 5, "yew": -1}
    named, numbered = (
        api.fit(ROWS, labels=labels).predict(QUERIES, k=4, ties=ties, weights=weights).values.tolist()
        for labels in (LABELS, [numbers[label] for label in LABELS])
    )
    assert [numbers[label] for label in named] == numbered


@every_tie_rule
def test_neither_a_batch_nor_the_type_of_a_query_changes_a_vote(api, ties):
    model = api.fit(ROWS, labels=LABELS)

    def votes(queries):
        return model.predict(queries, k=2, ties=ties, seed=3).values.tolist()

    together = votes(QUERIES)
    assert votes(QUERIES[::-1]) == together[::-1]
    assert [votes(query)[0] for query in QUERIES[:30]] == together[:30]
    assert votes(QUERIES.astype(np.int32)) == votes(QUERIES.astype(np.float32)) == together


def test_a_random_tie_is_fair_and_follows_the_seed(api):
    model, queries = api.fit([[0], [1], [2]], labels=[0, 1, 2]), np.arange(3000)[:, np.newaxis]
    first, again, other = (model.predict(queries, k=3, ties="random", seed=seed).values for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert_allclose(np.bincount(first), 1000, atol=130)  # Five deviations.
    assert_allclose((first == other).sum(), 1000, atol=130)


@every_weighting
@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_regression_is_the_weighted_mean_of_the_targets(api, weights, shape):
    targets = np.random.default_rng(1).random((len(ROWS), *shape))
    expected = []
    for distances, ids in zip(*definition(QUERIES, ROWS, 6), strict=True):
        inverse = distances == 0 if distances[0] == 0 else 1 / distances
        expected.append(np.average(targets[ids], axis=0, weights=inverse if weights == "distance" else None))
    answer = api.fit(ROWS, targets=targets).predict(QUERIES, k=6, weights=weights)
    assert_allclose(answer.values, np.array(expected), rtol=1e-14, strict=True)
    assert answer.classes is None
    assert answer.probabilities is None


def test_weights_hold_where_one_over_the_distance_would_overflow(api):
    rows = [[2.0**-1070], [-3 * 2.0**-1070]]
    assert_allclose(api.fit(rows, targets=[0, 8]).predict([0], k=2, weights="distance").values, [2])
    vote = api.fit(rows, labels=["near", "far"]).predict([0], k=2, weights="distance")
    assert_allclose(vote.probabilities, [[0.25, 0.75]])


def test_a_mean_holds_where_the_sum_of_the_targets_would_overflow(api):
    assert_allclose(api.fit([[0], [1]], targets=[1.5e308, 1.7e308]).predict([0], k=2).values, [1.6e308])


def test_a_vote_can_be_taken_under_another_metric(api, crowd):
    model = api.fit(crowd.rows, labels=crowd.groups, metric="manhattan")
    assert model.predict([150, 45], k=3, metric="cosine").values.tolist() == ["adult"]


def test_the_mean_of_the_largest_floats_is_finite(api):
    points, ends = np.random.default_rng(0).random((60, 2)), np.finfo(float).max * np.array([1, -1])
    model = api.fit(points[:20], targets=np.tile(ends, (20, 1)))
    np.testing.assert_allclose(model.predict(points[20:], 7, weights="distance").values / ends, 1, rtol=1e-14)


def test_a_prediction_stands_for_its_values(api):
    predicted = api.fit([[0], [10]], labels=["ash", "elm"]).predict([[1], [9], [2]], k=1)
    truth = ["ash", "elm", "elm"]
    assert (predicted == truth).tolist() == (np.array(truth) == predicted).tolist() == [True, True, False]
    assert (predicted != truth).tolist() == [False, False, True]
    assert list(predicted) == np.asarray(predicted).tolist() == ["ash", "elm", "ash"]
    assert accuracy_score(truth, predicted) == 2 / 3
