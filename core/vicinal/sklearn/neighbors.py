"""The estimators that search."""

from typing import Any, Self

import numpy as np
from sklearn import neighbors
from sklearn.base import BaseEstimator
from sklearn.neighbors._base import _get_weights
from sklearn.utils.validation import check_is_fitted, validate_data

from vicinal import core
from vicinal.core.machine.threads import spans
from vicinal.sklearn.translation import is_precomputed, space_of, threads_of
from vicinal.values.errors import InvalidInput
from vicinal.values.options import whole_number

_TOTALS_AT_ONCE = 2**16


class _OnEngine(BaseEstimator):
    """Goes before one of scikit-learn's estimators, whose predictions and graphs all call `kneighbors`."""

    algorithm: str

    def _fit(self, X: Any, y: Any = None) -> Self:
        # For a brute search scikit-learn checks the input and numbers the classes, and builds nothing.
        algorithm, self.algorithm = self.algorithm, "brute"
        try:
            super()._fit(X, y)
        finally:
            self.algorithm = algorithm
        self._space: Any = None if is_precomputed(self) else space_of(self)
        self._index_rows()
        return self

    def _check_algorithm_metric(self) -> None:
        """The engine chooses its own path, so every `algorithm` goes with every metric."""

    def _index_rows(self) -> None:
        if (space := self._space) is not None:
            self._fit_method = "vicinal"  # Under "brute", a classifier would search for itself.
            with threads_of(self):
                self._engine = core.fit(space.rows(self._fit_X), metric=space.metric, p=space.p)

    def __getstate__(self) -> dict[str, Any]:
        """The index points at this process's machine code, so a pickle holds the rows alone."""
        return {name: value for name, value in super().__getstate__().items() if name != "_engine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_space" in state:
            self._index_rows()

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Each query's nearest rows, and among equals the earliest. No `X` asks about the fitted rows."""
        check_is_fitted(self)
        if is_precomputed(self):
            return super().kneighbors(X, n_neighbors, return_distance)
        k = whole_number("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors, 1)
        queries = None if X is None else self._queries(X)
        if k + (X is None) > self.n_samples_fit_:
            raise InvalidInput(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, "
                f"but n_neighbors = {k}, n_samples_fit = {self.n_samples_fit_}"
            )
        with threads_of(self):
            found = self._engine.query_stored(k=k) if X is None else self._engine.query(queries, k)
        return (self._space.distances(found.distances), found.ids) if return_distance else found.ids

    def _queries(self, X: Any) -> Any:
        """scikit-learn's check outlasts a lone search, so an array that would pass goes around it."""
        is_sound = (
            type(X) is np.ndarray
            and X.dtype.kind in "biuf"
            and X.shape[1:] == (self.n_features_in_,)
            and not hasattr(self, "feature_names_in_")
            and 0 < np.count_nonzero(np.isfinite(X)) == X.size
        )
        return self._space.rows(X if is_sound else validate_data(self, X, accept_sparse="csr", reset=False))


class NearestNeighbors(_OnEngine, neighbors.NearestNeighbors):
    """`sklearn.neighbors.NearestNeighbors`, on Vicinal's engine."""

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """The rows within `radius` (one, or one a query) of each query, always nearest first."""
        check_is_fitted(self)
        if is_precomputed(self):
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        if sort_results and not return_distance:
            raise InvalidInput("sort_results needs return_distance=True")
        radius = self.radius if radius is None else radius
        widest = self._space.radius(np.max(radius))
        with threads_of(self):
            if X is None:
                distances, ids = self._engine.query_stored(radius=widest)
            else:
                distances, ids = self._engine.query_radius(self._queries(X), widest)
        distances = list(map(self._space.distances, distances))
        if np.ndim(radius):
            for query, reach in enumerate(np.broadcast_to(radius, len(ids))):
                is_near = distances[query] <= reach
                distances[query], ids[query] = distances[query][is_near], ids[query][is_near]
        distances, ids = (np.fromiter(each, object, len(each)) for each in (distances, ids))
        return (distances, ids) if return_distance else ids


class KNeighborsClassifier(_OnEngine, neighbors.KNeighborsClassifier):
    """`sklearn.neighbors.KNeighborsClassifier`, on Vicinal's engine. A tied vote goes to the first class."""

    def predict(self, X: Any) -> Any:
        """Each query's class. The inherited count makes a pass a class, and can outlast the search."""
        check_is_fitted(self)
        if self.outputs_2d_ or callable(self.weights):
            return super().predict(X)
        distances, ids = self.kneighbors(X)
        weights, classes = _get_weights(distances, self.weights), len(self.classes_)
        winners = np.empty(len(ids), np.intp)
        for some in spans(len(ids), _TOTALS_AT_ONCE // classes):
            count = some.stop - some.start
            cells = self._y[ids[some]] + classes * np.arange(count)[:, np.newaxis]
            totals = np.bincount(
                cells.ravel(), None if weights is None else weights[some].ravel(), count * classes
            )
            winners[some] = totals.reshape(count, classes).argmax(axis=1)
        return self.classes_[winners]


class KNeighborsRegressor(_OnEngine, neighbors.KNeighborsRegressor):
    """`sklearn.neighbors.KNeighborsRegressor`, on Vicinal's engine."""


class KNeighborsTransformer(_OnEngine, neighbors.KNeighborsTransformer):
    """`sklearn.neighbors.KNeighborsTransformer`, on Vicinal's engine."""
