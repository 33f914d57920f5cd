"""Searches for k rows."""

from benchmarks import peers
from benchmarks.checks import Judge
from benchmarks.peers import K
from benchmarks.wide import tables
from benchmarks.wide.work import Case, Work
from vicinal.sklearn import NearestNeighbors
from vicinal.values.metric import Metric


def batch(rows: int) -> Work:
    data, metric = tables.vectors(rows, 97), Metric("euclidean")
    estimator = NearestNeighbors().fit(data.rows)
    return Work(
        str(data),
        given=lambda api: api.fit(data.rows),
        call=lambda model: model.query(data.queries, K),
        sklearn=lambda: estimator.kneighbors(data.queries, K),
        peers=peers.both(data, metric),
        check=lambda ours, theirs: Judge(data, metric).nearest(ours, K, theirs),
    )


CASES = [Case("query/vectors", batch, 20_000)]
