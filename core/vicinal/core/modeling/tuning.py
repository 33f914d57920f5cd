"""Cross-validation. Each fold and metric is searched once, at the largest k, and every k votes from that."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.model import LocalModel
from vicinal.core.modeling.curves import elbow
from vicinal.core.modeling.folds import Folds, Split
from vicinal.core.modeling.scoring import LabelScorer, TargetScorer, Voters
from vicinal.core.searching import query_blocks
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.metric import Metric, choices_of
from vicinal.values.requests import QueryRequest, Vote
from vicinal.values.results import Hits
from vicinal.values.table import Array, Table
from vicinal.values.tuning import LARGEST_DEFAULT_K, NEVER_HELD_OUT, TuneRequest, Tuning

_VOTES_AT_ONCE = 2**19


class _Trial(NamedTuple):
    """One metric's score at each k, and what its best k makes of the rows."""

    scores: Array
    merits: Array  # The scores, signed so that higher is better.
    measure: str
    suspects: Array


def tune(model: LocalModel, request: TuneRequest, job: Job) -> Tuning:
    model.require_outcomes(request.vote)
    model.require_rows()
    choices = choices_of(request.metrics or [model.metric.name], request.p)
    metrics = list(dict.fromkeys(choice.resolve(model.metric) for choice in choices))
    rows, positions = model.segments.count, model.segments.positions()
    outcomes = model.segments.outcomes_at(positions)
    folds = Folds.of(request.folds, rows, None if model.classes is None else outcomes, request.vote.seed)
    ks = _ks(request.ks, folds.fewest_training_rows())
    standardize = model.info().standardize if request.standardize is None else request.standardize
    is_scaled = standardize and any(metric.name != "hamming" for metric in metrics)
    if folds.leave_one_out and (is_scaled or model.projection):
        leak = "standardizing" if is_scaled else "PCA"
        raise InvalidInput(
            f"with 'loo' each held-out row would leak into the {leak}, which is fitted on all the "
            "rows: give folds a count, such as 10, and it is fitted again for each"
        )
    validation = _Validation(model, positions, outcomes, folds, ks, standardize, request.vote, job)
    trials = []
    for place, metric in enumerate(metrics):
        with job.stage(place / len(metrics), (place + 1) / len(metrics)):
            trials.append(validation.run(metric))
    winner = int(np.argmax([trial.merits.max() for trial in trials]))
    best = trials[winner]
    return Tuning(
        ks=ks,
        metrics=tuple(metric.name for metric in metrics),
        scores=np.array([trial.scores for trial in trials]),
        measure=best.measure,
        best_k=int(ks[best.merits.argmax()]),
        best_metric=metrics[winner].name,
        best_score=float(best.scores[best.merits.argmax()]),
        elbow_k=int(ks[elbow(ks, -np.maximum.accumulate(best.merits))]),
        sqrt_k=round(math.sqrt(rows)),
        suspects=model.segments.ids_at(positions[best.suspects]),
        folds=folds.numbers,
        standardize=standardize,
        p=next((metric.p for metric in metrics if metric.p), None),
        version=model.version,
    )


def _ks(asked: Array | None, most: int) -> Array:
    if asked is None:
        return np.arange(1, min(LARGEST_DEFAULT_K, most) + 1)
    if asked[-1] > most:
        raise InvalidInput(
            f"k is {asked[-1]}, but a fold leaves only {most} rows to search: lower ks, or use more folds"
        )
    return asked


@dataclass(frozen=True, eq=False)
class _Validation:
    """Folds number the live rows from 0, and `positions` says where each is in the model."""

    model: LocalModel
    positions: Array
    outcomes: Array
    folds: Folds
    ks: Array
    standardize: bool
    vote: Vote
    job: Job

    def run(self, metric: Metric) -> _Trial:
        scorer_type = TargetScorer if self.model.classes is None else LabelScorer
        doubts, by_fold = np.zeros((len(self.ks), len(self.outcomes)), np.float32), []
        held_out, done = np.flatnonzero(self.folds.numbers != NEVER_HELD_OUT), 0
        for split in self.folds.splits():
            scorer = scorer_type(self.outcomes, split, self.vote)
            tallies = np.zeros((len(self.ks), scorer.width))
            for rows, voters in _naming_the_fold(self._voters(metric, split, scorer), split):
                verdicts = in_parallel(scorer.judge, map(voters.nearest, self.ks), self.job)
                doubts[:, rows] = [verdict.doubts for verdict in verdicts]
                tallies += [verdict.tally for verdict in verdicts]
                self.job.report(done := done + len(rows), len(held_out))
            by_fold.append([scorer.score(tally) for tally in tallies])
        scores = np.mean(by_fold, axis=0)
        merits = scorer_type.sign * scores
        at_best = doubts[merits.argmax()]
        suspects = held_out[scorer_type.are_suspect(at_best[held_out])]
        # Among equals, the row that the other ks doubt most is the worse.
        order = np.lexsort((-doubts[:, suspects].mean(axis=0), -at_best[suspects]))
        return _Trial(scores, merits, scorer.measure, suspects[order])

    def _voters(
        self, metric: Metric, split: Split, scorer: LabelScorer | TargetScorer
    ) -> Iterator[tuple[Array, Voters]]:
        """Blocks of held-out rows, by position, with their neighbors among the training rows."""
        fitted = self.model.refitted(self.positions[split.training], metric, self.standardize, self.job)
        k = int(self.ks[-1])
        votes_each = k * scorer.outcomes[0].size + scorer.width + self.model.columns
        for some in spans(len(split.held_out), _VOTES_AT_ONCE // votes_each):
            rows = split.held_out[some]
            values = self.model.segments.values_at(self.positions[rows])
            asked = QueryRequest(ids=rows, k=k) if split.leaves_one_out else QueryRequest(Table(values), k=k)
            distances, neighbors = Hits.join(query_blocks(fitted, asked, self.job)).by_query(k)
            outcomes = scorer.outcomes[split.training[neighbors]]
            yield rows, Voters(distances, outcomes, values, scorer.outcomes[rows])


def _naming_the_fold(blocks: Iterator[tuple[Array, Voters]], split: Split) -> Iterator[tuple[Array, Voters]]:
    """A fold's model counts and numbers its own rows, and so do its errors."""
    try:
        yield from blocks
    except InvalidInput as error:
        raise InvalidInput(f"within a fold of {len(split.training):,} training rows, {error}") from error
