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

_FUNCTIONS: dict[str, Callable[[Points, Method], Clustering]] = {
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


def find_groups(points: Points, method: Method) -> Clustering:
    method.require_metric(points.metric)
    method.require_rows(points.count)
    with points.job.stage(0, 1):
        return _FUNCTIONS[method.name](points, method)
