"""Reads of the shared models, which race the writes."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from soak.callers import METRICS, Caller
from soak.faults import require, require_close, require_same
from soak.ledger import LASTING_IDS, SMALL, Kind, Ledger, Rows
from tests import oracle
from vicinal.client import Diagnosis, ModelInfo, Neighbors, Prediction, StoredRows, Tuning
from vicinal.values.table import Array

_CELLS_MEASURED = 2_000_000
_FILTERS: list[tuple[Any, Callable[[Rows], Any]]] = [
    (None, lambda rows: slice(None)),
    (None, lambda rows: slice(None)),
    ({"color": "red"}, lambda rows: rows.color == "red"),
    (
        {"color": {"not": "red"}, "year": {"gte": 2010}},
        lambda rows: (rows.color != "red") & (rows.year >= 2010),
    ),
    ({"id": {"lt": LASTING_IDS}}, lambda rows: rows.ids < LASTING_IDS),
]
_NARROW_FILTERS: list[tuple[Any, Callable[[Rows], Any]]] = [
    ({"year": [2003, 1990], "color": "blue"}, lambda rows: (rows.year == 2003) & (rows.color == "blue")),
    ({"color": "plaid"}, lambda rows: slice(0)),
]


def search(caller: Caller) -> None:
    """By k or by radius, from queries or from stored rows."""
    ledger = caller.ledger()
    kind, (where, matching) = ledger.kind, caller.choice(_FILTERS + _NARROW_FILTERS)
    metric, queries = _question(caller, kind)
    ids = caller.random.permutation(LASTING_IDS)[: len(queries)] if caller.random.random() < 0.3 else None
    reach: dict[str, Any] = {"k": caller.choice([1, 5, 10, 30])}
    if caller.random.random() < 0.3:
        sample = oracle.distances(queries[:1], kind.cells(caller.random, 50), **metric or METRICS[0])
        reach = {"radius": sample.min(), "limit": caller.choice([None, 20])}
    include = caller.choice([[], [kind.outcome, "tags"]])

    def ask() -> Any:
        model, options = caller.model(ledger), {"where": where, "include": include, **reach, **metric}
        if ids is not None:
            return model.query_stored(ids, **options)
        return (model.query if "k" in reach else model.query_radius)(queries, **options)

    def check(found: Neighbors, stored: Rows, own: dict[str, Any]) -> None:
        origins = queries if ids is None else stored.cells[stored.places_of(ids)]
        rows, most = stored.taken(matching(stored)), reach.get("k", reach.get("limit"))
        require(len(found.ids) == len(origins), "wrong count of answers")
        for query, distances in enumerate(oracle.distances(origins, rows.cells, **metric or own)):
            wanted = distances <= reach.get("radius", np.inf)
            places = np.flatnonzero(wanted if ids is None else wanted & (rows.ids != ids[query]))
            places = places[np.argsort(distances[places], kind="stable")][:most]
            require_same(found.ids[query], rows.ids[places], f"neighbors under {metric or own}")
            require_same(found.distances[query], distances[places], f"distances under {metric or own}")
            if include:
                require_same(getattr(found, kind.outcome)[query], rows.outcomes[places], kind.outcome)
                require_same((found.tags or {})["color"][query], rows.color[places], "tags")

    ledger.judge(ask, check)


def predict(caller: Caller) -> None:
    ledger, (where, matching), k = caller.ledger(), caller.choice(_FILTERS), caller.choice([1, 4, 9])
    metric, queries = _question(caller, ledger.kind)

    def check(found: Prediction, rows: Rows, own: dict[str, Any]) -> None:
        voters = rows.taken(matching(rows))
        _, nearest = oracle.nearest(oracle.distances(queries, voters.cells, **metric or own), k)
        votes = voters.outcomes[nearest]
        if ledger.kind.outcome == "targets":
            require_close(found.values, votes.mean(axis=1), "targets")
        else:
            shares = (votes[:, :, np.newaxis] == np.unique(rows.outcomes)).mean(axis=1)
            require_same(found.values, list(map(_winner, votes.tolist())), "labels")
            require_close(found.probabilities, shares, "probabilities")

    ledger.judge(lambda: caller.model(ledger).predict(queries, k, where=where, **metric), check)


def pairwise(caller: Caller) -> None:
    ledger = caller.ledger()
    metric, queries = _question(caller, ledger.kind)

    def check(found: Array, rows: Rows, own: dict[str, Any]) -> None:
        require_same(found, oracle.distances(queries, rows.cells, **metric or own), "table")

    ledger.judge(lambda: caller.model(ledger).pairwise(queries, **metric), check)
    sent = ledger.kind.cells(caller.random, 100)
    expected = oracle.distances(queries, sent, **metric or METRICS[0])
    require_same(caller.client.pairwise(queries, sent, **metric), expected, "table of sent rows")


def tune(caller: Caller) -> None:
    ledger, metric, ks = caller.ledgers[SMALL], caller.choice(METRICS[:6])["metric"], [1, 4, 7]
    seed = caller.choice(range(100))

    def check(found: Tuning, rows: Rows, _own: dict[str, Any]) -> None:
        require(len(found.folds) == len(rows.ids), "wrong count of rows in folds")
        scores = []
        for fold in range(3):
            held, trained = rows.taken(found.folds == fold), rows.taken(found.folds != fold)
            _, nearest = oracle.nearest(oracle.distances(held.cells, trained.cells, metric), max(ks))
            votes = trained.outcomes[nearest].tolist()
            scores.append([np.mean(held.outcomes == [_winner(each[:k]) for each in votes]) for k in ks])
        require_close(found.scores[0], np.mean(scores, axis=0), "scores")

    ledger.judge(lambda: caller.model(ledger).tune(ks, folds=3, metrics=[metric], seed=seed), check)


def diagnose(caller: Caller) -> None:
    def check(found: Diagnosis, rows: Rows, _own: dict[str, Any]) -> None:
        variances = rows.cells.var(axis=0)
        require_close(found.column_shares, variances / variances.sum(), "column shares")

    ledger = caller.ledgers[SMALL]
    ledger.judge(lambda: caller.model(ledger).diagnose(metric="euclidean"), check)


def describe(caller: Caller) -> None:
    def check(found: ModelInfo, rows: Rows, own: dict[str, Any]) -> None:
        require((found.rows, found.metric) == (len(rows.ids), own["metric"]), f"wrong description {found}")

    ledger = caller.ledger()
    ledger.judge(lambda: caller.model(ledger).info(), check)
    require(not any(each.unavailable for each in caller.client.models()), "a model is unavailable")


def get(caller: Caller, ledger: Ledger | None = None) -> None:
    def check(found: StoredRows, rows: Rows, _own: dict[str, Any]) -> None:
        held = Rows(found.ids, found.rows, getattr(found, chosen.kind.outcome), **found.tags)
        for name in Rows._fields:
            require_same(getattr(held, name), getattr(rows, name), f"stored {name}")

    chosen = ledger or caller.ledger()
    chosen.judge(lambda: caller.model(chosen).get(), check)


def _question(caller: Caller, kind: Kind) -> tuple[dict[str, Any], Array]:
    """A metric, or none for the model's, and as many queries as the oracle can measure quickly."""
    metric = caller.choice([*METRICS, {}, {}, {}])
    most = _CELLS_MEASURED // (kind.count * kind.columns * (20 if "p" in metric else 1))
    return metric, kind.cells(caller.random, max(1, min(most, caller.choice([1, 1, 1, 3, 8, 40]))))


def _winner(votes: list[str]) -> str:
    """Among the tied classes, the farthest voter is dropped until one leads."""
    counts = Counter(votes)
    most = max(counts.values())
    tied = [vote for vote in votes if counts[vote] == most]
    while len(leaders := Counter(tied).most_common(2)) > 1 and leaders[0][1] == leaders[1][1]:
        tied.pop()
    return leaders[0][0]
