"""The estimator that clusters."""

from typing import Any, Self

import numpy as np
from sklearn import cluster
from sklearn.utils.validation import validate_data

from vicinal import core
from vicinal.sklearn.neighbors import NearestNeighbors
from vicinal.sklearn.translation import is_precomputed, space_of, threads_of
from vicinal.values.table import Array


class DBSCAN(cluster.DBSCAN):
    """`sklearn.cluster.DBSCAN`, on Vicinal's engine."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find `labels_`, `core_sample_indices_` and `components_`."""
        if is_precomputed(self):
            super().fit(X, y, sample_weight)
            return self
        self._validate_params()
        X = validate_data(self, X, accept_sparse="csr", order="C")
        if sample_weight is None:
            space = space_of(self)
            options: dict[str, Any] = {"radius": space.radius(self.eps), "min_samples": self.min_samples}
            with threads_of(self):
                found = core.cluster(space.rows(X), "dbscan", metric=space.metric, p=space.p, **options)
            self.labels_, self.core_sample_indices_ = found.labels, np.flatnonzero(np.asarray(found.core))
        else:
            self.labels_, self.core_sample_indices_ = self._weighted(X, sample_weight)
        self.components_ = X[self.core_sample_indices_]
        return self

    def _weighted(self, X: Any, sample_weight: Any) -> tuple[Array, Array]:
        """The engine only counts rows. So it finds the neighborhoods, and scikit-learn weighs them."""
        search = NearestNeighbors(
            radius=self.eps,
            metric=self.metric,
            p=self.p or 2,
            metric_params=self.metric_params,
            n_jobs=self.n_jobs,
        )
        graph = search.fit(X).radius_neighbors_graph(X, mode="distance")
        found = cluster.DBSCAN(self.eps, min_samples=self.min_samples, metric="precomputed")
        found.fit(graph, sample_weight=sample_weight)
        return found.labels_, found.core_sample_indices_
