"""How neighbors decide a label or a target. Every sum runs from the nearest voter to the farthest."""

from typing import NamedTuple

import numpy as np

from vicinal.core.machine.kernels import inner, kernel
from vicinal.values.requests import TIES, Vote
from vicinal.values.table import Array

_WEIGHTED, _RANDOM = TIES.index("weighted"), TIES.index("random")
_LARGEST = np.finfo(np.float64).max
_MIXER = np.uint64(0xD6E8FEB86659FD93)


class _Ballots(NamedTuple):
    """Queries × k voters, and the bits of each query, from which a random tie is drawn."""

    classes: Array
    distances: Array
    weights: Array
    query_bits: Array


class _Rules(NamedTuple):
    divisors: Array
    ties: int
    seed: int


def classify(
    distances: Array, classes: Array, class_sizes: Array, queries: Array, vote: Vote
) -> tuple[Array, Array]:
    """Each query's winning class, and the share of the vote that every class got."""
    drawn_from = queries if vote.ties == "random" else queries[:, :0]
    bits = (drawn_from.astype(np.float64, order="C") + 0.0).view(np.uint64)  # -0.0 draws as 0.0 does.
    ballots = _Ballots(
        np.ascontiguousarray(classes), np.ascontiguousarray(distances), _weights(distances, vote), bits
    )
    divisors = class_sizes.astype(np.float64) if vote.balanced else np.ones(len(class_sizes))
    winners, shares = np.empty(len(classes), np.int64), np.zeros((len(classes), len(class_sizes)))
    scratch = (
        np.empty(classes.shape[1], np.int64),
        np.zeros(len(class_sizes)),
        np.zeros(len(class_sizes), bool),
    )
    _count(ballots, _Rules(divisors, TIES.index(vote.ties), vote.seed), winners, shares, *scratch)
    return winners, shares


def regress(distances: Array, targets: Array, vote: Vote) -> Array:
    """The weighted mean of queries × k targets, each a number or a row of them."""
    means = np.empty((len(targets), *targets.shape[2:]))
    width = int(np.prod(targets.shape[2:]))
    flat = np.ascontiguousarray(targets).reshape(*targets.shape[:2], width)
    _average(_weights(distances, vote), flat, means.reshape(len(means), width))
    return means


def _weights(distances: Array, vote: Vote) -> Array:
    """nearest/d cannot overflow as 1/d can. If some voters are at 0, only they count."""
    weights = np.ones(distances.shape)
    if vote.weights == "distance":
        np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
    return weights


@kernel
def _average(weights: Array, targets: Array, means: Array) -> None:
    for query in range(len(means)):
        for column in range(means.shape[1]):
            for shrink in (1.0, 2.0**-64):  # The second try is for a sum that overflows.
                total = weight = 0.0
                for voter in range(weights.shape[1]):
                    total += weights[query, voter] * (targets[query, voter, column] * shrink)
                    weight += weights[query, voter]
                # Rounding can carry the mean of the largest floats just past them.
                means[query, column] = min(max(total / weight / shrink, -_LARGEST), _LARGEST)
                if np.isfinite(total):
                    break


@kernel
def _count(
    ballots: _Ballots,
    rules: _Rules,
    winners: Array,
    shares: Array,
    running: Array,
    sums: Array,
    is_running: Array,
) -> None:
    """`running` lists the classes that may still win, by nearest voter. The other scratch is left clear."""
    for query in range(len(winners)):
        classes, totals, count, whole = ballots.classes[query], shares[query], 0, 0.0
        for voter, choice in enumerate(classes):
            totals[choice] += ballots.weights[query, voter]
            running[count] = choice
            count += not is_running[choice]
            is_running[choice] = True
        for choice in running[:count]:
            totals[choice] /= rules.divisors[choice]
            whole += totals[choice]
        count = _keep_leaders(running[:count], totals, is_running)
        if count > 1 and rules.ties == _WEIGHTED:
            _add_closeness(classes, ballots.distances[query], is_running, rules.divisors, sums)
            count = _keep_leaders(running[:count], sums, is_running)
        if rules.ties == _RANDOM:
            winners[query] = running[_draw(ballots.query_bits[query], rules.seed) % np.uint64(count)]
        else:
            winners[query] = _reduce(classes, ballots.weights[query], is_running, count)
        for choice in classes:
            sums[choice], is_running[choice] = 0.0, True
        for choice in classes:
            if is_running[choice]:
                totals[choice], is_running[choice] = totals[choice] / whole, False


@inner
def _keep_leaders(running: Array, totals: Array, is_running: Array) -> int:
    best, count = 0.0, 0
    for choice in running:
        best = max(best, totals[choice])
    for choice in running:
        running[count], is_running[choice] = choice, totals[choice] == best
        count += is_running[choice]
    return count


@inner
def _add_closeness(classes: Array, distances: Array, is_running: Array, divisors: Array, sums: Array) -> None:
    """Σ 1/d for the running classes, in units of their nearest voter."""
    nearest = np.inf
    for voter, choice in enumerate(classes):
        if is_running[choice]:
            nearest = min(nearest, distances[voter])
            sums[choice] += (nearest / distances[voter] if distances[voter] > 0 else 1.0) / divisors[choice]


@inner
def _reduce(classes: Array, weights: Array, is_running: Array, count: int) -> int:
    """Drop the farthest voter until one class leads. A class that loses a vote can never catch up."""
    voter = len(classes) - 1
    while count > 1 or not is_running[classes[voter]]:
        if is_running[classes[voter]] and weights[voter] > 0:
            is_running[classes[voter]] = False
            count -= 1
        voter -= 1
    return int(classes[voter])


@inner
def _draw(bits: Array, seed: int) -> np.uint64:
    state = np.uint64(seed)
    for place in range(len(bits) + 1):
        state = (state + _MIXER) ^ (bits[place] if place < len(bits) else np.uint64(0))
        for _ in range(2):
            state = (state ^ (state >> np.uint64(32))) * _MIXER
    return state >> np.uint64(32)
