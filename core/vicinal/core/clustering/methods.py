"""The function behind each method's name."""

from collections.abc import Callable

from vicinal.core.clustering.density.dbscan import dbscan
from vicinal.core.clustering.density.hdbscan import hdbscan
from vicinal.core.clustering.density.spanning import single_linkage
from vicinal.core.clustering.kmeans import kmeans
from vicinal.core.clustering.kmedoids import kmedoids
from vicinal.core.clustering.points import Points
from vicinal.core.clustering.som import som
from vicinal.core.clustering.table_linkage import table_linkage
from vicinal.core.clustering.ward import ward
from vicinal.values.clustering import Clustering, Method

Function = Callable[[Points, Method], Clustering]

_FUNCTIONS: dict[str, Function] = {
    "dbscan": dbscan,
    "hdbscan": hdbscan,
    "single": single_linkage,
    "complete": table_linkage,
    "average": table_linkage,
    "ward": ward,
    "kmeans": kmeans,
    "kmedoids": kmedoids,
    "som": som,
}


def find_groups(points: Points, method: Method, function: Function | None = None) -> Clustering:
    """`function` takes the place of the method's usual one."""
    method.require_metric(points.metric)
    method.require_rows(points.count)
    with points.job.stage(0, 1):
        return (function or _FUNCTIONS[method.name])(points, method)
