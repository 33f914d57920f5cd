"""Clustering the rows that come with a request."""

from vicinal.core.clustering.methods import find_groups
from vicinal.core.clustering.points import Points
from vicinal.core.rows.scaling import UNSCALED, fit_scaling, scaling_under
from vicinal.core.search.index import Paths
from vicinal.values.clustering import Clustering, ClusterRequest
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.requests import require_cells


def cluster_rows(request: ClusterRequest, job: Job, paths: Paths | None = None) -> Clustering:
    metric, rows = request.metric.resolve().simplified(), request.rows
    if rows is None:
        raise InvalidInput("there is nothing to cluster: give rows, or name a model")
    require_cells(rows)
    rows.require_exact("rows")
    scaling = scaling_under(metric, fit_scaling(rows.values, job) if request.standardize else UNSCALED)
    points = Points(rows.values, scaling, metric, paths or Paths(), job, rows.names)
    return find_groups(points, request.method)
