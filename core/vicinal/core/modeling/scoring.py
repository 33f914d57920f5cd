"""How well the neighbors of one fold's held-out rows predict them."""

from typing import NamedTuple

import numpy as np

from vicinal.core.modeling.folds import Split
from vicinal.core.modeling.votes import classify, regress
from vicinal.values.requests import Vote
from vicinal.values.table import Array

_SUSPECT_ERRORS = 3  # Times the root mean square error.


class Voters(NamedTuple):
    """The neighbors of some held-out rows, queries × k, beside those rows' values and true outcomes."""

    distances: Array
    outcomes: Array
    queries: Array
    truth: Array

    def nearest(self, k: int) -> "Voters":
        return self._replace(distances=self.distances[:, :k], outcomes=self.outcomes[:, :k])


class Verdict(NamedTuple):
    """Each row's doubt, which is 0 if it was predicted exactly, and a tally that adds up over a fold."""

    doubts: Array
    tally: Array


class LabelScorer:
    """A misclassified row's doubt is the share of the vote that went to other classes."""

    sign = 1

    def __init__(self, classes: Array, split: Split, vote: Vote) -> None:
        self.outcomes, self.width = classes, int(classes.max()) + 1
        self._vote, self._leaves_one_out = vote, split.leaves_one_out
        self._trained, self._held_out = (
            np.bincount(classes[rows], minlength=self.width) for rows in (split.training, split.held_out)
        )
        # A fold of one row has one class, so its balanced accuracy is its accuracy.
        self.measure = "balanced accuracy" if vote.balanced and not split.leaves_one_out else "accuracy"

    def judge(self, voters: Voters) -> Verdict:
        if self._leaves_one_out and self._vote.balanced:
            doubts = np.empty(len(voters.truth))
            for own in np.unique(voters.truth):  # A row left out does not count toward its class's size.
                members, sizes = voters.truth == own, self._trained - (np.arange(self.width) == own)
                doubts[members] = self._doubts(Voters(*(part[members] for part in voters)), sizes)
        else:
            doubts = self._doubts(voters, self._trained)
        return Verdict(doubts, np.bincount(voters.truth[doubts == 0], minlength=self.width))

    def score(self, tally: Array) -> float:
        if self.measure == "accuracy":
            return float(tally.sum() / self._held_out.sum())
        present = self._held_out > 0
        return float(np.mean(tally[present] / self._held_out[present]))

    @staticmethod
    def are_suspect(doubts: Array) -> Array:
        return doubts > 0

    def _doubts(self, voters: Voters, sizes: Array) -> Array:
        winners, shares = classify(voters.distances, voters.outcomes, sizes, voters.queries, self._vote)
        return np.where(winners == voters.truth, 0, 1 - shares[np.arange(len(shares)), voters.truth])


class TargetScorer:
    """A row's doubt is its error. Several targets are scored apart, and their scores averaged."""

    sign = -1

    def __init__(self, targets: Array, split: Split, vote: Vote) -> None:
        # In this unit, a power of two, the square of an error neither overflows nor vanishes.
        self._unit = np.ldexp(1.0, np.frexp(np.abs(targets).max())[1] - 1)
        self.outcomes = targets.reshape(len(targets), -1) / self._unit
        self.width, self._vote, self._held_out = self.outcomes.shape[1], vote, len(split.held_out)
        # The RMSE of a fold of one row is its absolute error.
        self.measure, self._power = ("mean absolute error", 1) if split.leaves_one_out else ("RMSE", 2)

    def judge(self, voters: Voters) -> Verdict:
        errors = np.abs(regress(voters.distances, voters.outcomes, self._vote) - voters.truth)
        return Verdict(errors.mean(axis=1), (errors**self._power).sum(axis=0))

    def score(self, tally: Array) -> float:
        return float(np.mean((tally / self._held_out) ** (1 / self._power)) * self._unit)

    @staticmethod
    def are_suspect(doubts: Array) -> Array:
        return np.asarray(doubts > _SUSPECT_ERRORS * np.sqrt(np.mean(np.square(doubts, dtype=np.float64))))
